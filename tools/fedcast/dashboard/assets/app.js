// Polls the API, and shows the run that the address names, or else all runs.
import { Answers, Refusal } from "./api.js";
import { html, patchChildren } from "./dom.js";
import { notice } from "./parts.js";
import { amend, arrive, currentRun, go, setting } from "./place.js";
import { runPage } from "./run.js";
import { runsPage } from "./runs.js";

const POLL_MS = 1000, READING_POLL_MS = 50, TYPING_MS = 150;
const [view, outage, crumb] = ["main", ".outage", ".crumb"].map((selector) => document.querySelector(selector));
let timer, latestPoll = 0;

function showOutage(message) {
  const isStale = Boolean(message) && view.hasChildNodes();
  outage.hidden = !message;
  view.classList.toggle("stale", isStale);
  patchChildren(outage, html("div", {}, message && [html("b", {}, "Not live:"), `${message}. Trying again.`],
    isStale && " Below is the last that was known."));
}

function show(run, page) {
  patchChildren(view, html("main", {}, page));
  for (const input of view.querySelectorAll("input[name]"))
    if (input.value !== setting(input.name)) input.value = setting(input.name);
  document.title = run ? `${run} · fedcast` : "fedcast";
  crumb.textContent = run ? `/ ${run}` : "";
  arrive();
}

function pollIn(delayMs) {
  latestPoll++;
  clearTimeout(timer);
  timer = setTimeout(poll, delayMs);
}

async function poll() {
  const thisPoll = latestPoll, run = currentRun(), answers = new Answers();
  let page, trouble = "";
  try {
    page = await (run ? runPage(answers, run) : runsPage(answers));
  } catch (error) {
    if (!(error instanceof Refusal)) reportError(error);
    if (error.status === 404) page = [notice("warn", "Not found:", error.message), html("a", { href: "#?" }, "All runs")];
    else trouble = error.message;
  }
  if (thisPoll !== latestPoll) return;
  answers.remember();
  pollIn(answers.isReading && !trouble ? READING_POLL_MS : POLL_MS);
  showOutage(trouble);
  if (page) show(run, page);
}

// An input sets the setting of its name, and a select adds its choice to the list in its own.
view.addEventListener("input", ({ target }) => {
  const { name, value, dataset: { clears } } = target;
  if (target.matches("select")) {
    target.value = "";
    go({ [name]: [setting(name), value].filter(Boolean).join() });
    return;
  }
  amend({ [name]: value, ...(clears && { [clears]: "" }) });
  pollIn(TYPING_MS);
});
addEventListener("popstate", () => pollIn(0));
poll();
