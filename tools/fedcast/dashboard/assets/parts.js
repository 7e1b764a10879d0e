// What the pages are built from.
import { urlOf } from "./api.js";
import { html } from "./dom.js";
import { count } from "./format.js";
import { address, numberSetting } from "./place.js";

const UNSEEN = /([\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\p{Cf}\u00a0])/u;
const ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

// The API spells a byte that is not UTF-8 as one of \udc80 to \udcff.
function escapeOf(character) {
  const code = character.codePointAt(0), isByte = code < 0x80 || (code >= 0xdc80 && code <= 0xdcff);
  return ESCAPES[character] ??
    (isByte ? `\\x${(code & 0xff).toString(16).padStart(2, "0")}` : `\\u{${code.toString(16)}}`);
}

// Users' text, with each character that cannot be seen marked and spelled out.
export const visible = (text) => text.split(UNSEEN).map((part, i) =>
  (i % 2 ? [html("mark", {}, escapeOf(part)), part === "\n" && html("br")] : part));

export const usersText = (text) => html("span", { class: "text" }, visible(text));
export const faint = (...children) => html("p", { class: "faint" }, ...children);
export const cell = (...children) => html("td", {}, ...children);
export const textCell = (text) => html("td", { class: "text" }, visible(text));
export const toolbar = (...children) => html("div", { class: "toolbar" }, ...children);

export const card = (title, ...children) =>
  html("section", { class: "card", "data-key": title }, html("h2", {}, title), ...children);

export const notice = (kind, title, text, ...more) =>
  html("div", { class: `notice ${kind}`, "data-key": title }, html("b", {}, title), html("bdi", {}, visible(text)), more);

// What the API says to do, with its commands in backquotes.
export const remedy = (text) =>
  html("p", { class: "remedy" }, "To mend it: ", text.split("`").map((part, i) => (i % 2 ? html("code", {}, part) : part)));

// On a narrow screen each row is a block, whose cells are labelled by their headings.
export function table(headings, rows, keys = []) {
  for (const cells of rows) cells.forEach((each, i) => each.setAttribute("data-label", headings[i]));
  return html("table", {},
    html("thead", {}, html("tr", {}, headings.map((heading) => html("th", { scope: "col" }, heading)))),
    html("tbody", {}, rows.map((cells, i) => html("tr", { "data-key": keys[i] }, cells))));
}

// A link that changes settings. `key` keeps the focus on it.
export const choice = (key, changes, isChosen, ...children) =>
  html("a", { class: "choice", href: address(changes), "data-key": key, "aria-current": isChosen }, ...children);

// `clears` names the setting, such as a page, that typing here makes void.
export const search = (name, label, clears) =>
  html("input", { type: "search", name, placeholder: label, "aria-label": label, "data-key": name, "data-clears": clears });

export const download = (path, file) =>
  html("a", { class: "end", href: urlOf(path), download: file, "data-key": file }, "Download CSV");

// The page that the setting `name` asks for, of `total` items: where it begins, and its links.
export function paging(name, total, size) {
  const last = Math.max(1, Math.ceil(total / size)), page = Math.min(numberSetting(name) ?? 1, last);
  const step = (label, to) => html("a", { class: "choice", "data-key": `${name} ${label}`,
    href: to !== page && to >= 1 && to <= last && address({ [name]: to }) }, label);
  const start = (page - 1) * size, end = Math.min(start + size, total);
  const links = last > 1 && html("nav", { class: "toolbar pager", "aria-label": "Pages" },
    step("First", 1), step("Previous", page - 1), step("Next", page + 1), step("Last", last),
    faint(`${count(start + 1)}–${count(end)} of ${count(total)}`));
  return { start, end, links };
}
