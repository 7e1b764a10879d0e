// Where the reader is. The address holds the run and the settings, as "#RUN?NAME=VALUE", and each
// entry of the browser's history its scroll position and focus.

const SAVE_MS = 150;
let isArriving = true, shownRun, saveTimer;

export const currentRun = () => location.hash.slice(1).split("?")[0];
const settings = () => new URLSearchParams(location.hash.replace(/^[^?]*/, ""));
export const setting = (name) => settings().get(name) ?? "";

// Null unless it is a whole number from 1.
export const numberSetting = (name) => (/^0*[1-9]\d{0,14}$/.test(setting(name)) ? Number(setting(name)) : null);

// The present address with some settings changed. An empty one is dropped.
export function address(changes) {
  const changed = settings();
  for (const [name, value] of Object.entries(changes))
    if (value) changed.set(name, value);
    else changed.delete(name);
  return `#${currentRun()}?${changed}`;
}

export function go(changes) {
  save();
  location.hash = address(changes);
}

// For typing, which should not fill the history.
export const amend = (changes) => history.replaceState(history.state, "", address(changes));

function save() {
  clearTimeout(saveTimer);
  if (!isArriving) history.replaceState({ y: scrollY, focus: document.activeElement?.dataset.key }, "");
}

// Call it after each drawing of the page.
export function arrive() {
  if (!isArriving) return;
  const { y, focus } = history.state ?? {};
  if (focus) document.querySelector(`:is(a, input, select)[data-key="${CSS.escape(focus)}"]`)?.focus({ preventScroll: true });
  if (y !== undefined || shownRun !== currentRun()) scrollTo(0, y ?? 0);
  shownRun = currentRun();
  isArriving = false;
}

history.scrollRestoration = "manual";
addEventListener("popstate", () => (isArriving = true));
addEventListener("click", save);
addEventListener("beforeunload", save);
for (const event of ["scroll", "focusin"])
  addEventListener(event, () => {
    clearTimeout(saveTimer);
    saveTimer = setTimeout(save, SAVE_MS);
  });
