// What a run was submitted with.
import { html } from "./dom.js";
import { count } from "./format.js";
import { card, cell, choice, faint, table, textCell, toolbar, usersText, visible } from "./parts.js";
import { setting } from "./place.js";

// In their order. A job of one of TFF's forms is its own only step.
export const stepsOf = (definition) =>
  (definition ? (definition.steps ?? [definition]).flatMap((step) => [...(step.before ?? []), step]) : []);

// As [name, computation], wherever they lie in `object`.
function computationsIn(object, path) {
  if (typeof object?.engine === "string") return [[path.join("."), object]];
  return Object.entries(object ?? {}).flatMap(([key, value]) => {
    if (typeof value !== "object" || key === "default") return [];
    return computationsIn(value, Array.isArray(value) ? path : [...path, Array.isArray(object) ? value.name : key]);
  });
}

const code = (text) => text.trimEnd().split(/\r?\n/).map((line) => html("div", {}, visible(line.replaceAll("\t", "    "))));

function source({ query, library, digest, symbol, file, function: name }) {
  if (typeof query === "string") return code(query);
  if (query) return Object.entries(query).map(([field, text]) => [html("div", { class: "faint" }, visible(`${field}:`)), code(text)]);
  if (library) return visible(`${symbol} in ${library} (digest ${digest})`);
  return name ? visible(`${name} in ${file}`) : "a graph";
}

const facts = (pairs) => html("dl", {}, pairs.map(([name, value]) =>
  html("div", {}, html("dt", {}, visible(name)), html("dd", {}, usersText(value)))));

const spelled = (value) => (typeof value === "string" ? value : JSON.stringify(value));

function stepFacts({ name, aggregate, select, privacy }) {
  const pairs = Object.entries({ aggregate, max_key: select?.max_key, lookup: select?.lookup?.query ?? select?.lookup?.table, ...privacy });
  return pairs.filter(([, value]) => value !== undefined).map(([key, value]) => [name ? `${name}: ${key}` : key, spelled(value)]);
}

function computations(definition) {
  const showsCode = Boolean(setting("code"));
  return [
    toolbar(choice("types", { code: "" }, !showsCode, "Types"), choice("code", { code: 1 }, showsCode, "Code")),
    table(["Computation", "Engine", showsCode ? "Code" : "Type"], computationsIn(definition, []).map(([name, each]) =>
      [textCell(name), cell(each.engine), showsCode ? html("td", { class: "text" }, source(each)) : textCell(each.type)])),
  ];
}

export function jobCard(run, { population, options, versions, definition }) {
  return card("Job",
    facts([
      ["clients", count(population)],
      ...Object.entries(options).map(([flag, value]) => [flag, value === true ? "yes" : spelled(value)]),
      ...(run.out_topic ? [["--out", `kafka:${run.out_topic}`]] : []),
      ...stepsOf(definition).flatMap(stepFacts),
    ]),
    versions && faint("Computed with ", visible(versions), "."),
    definition ? computations(definition) : faint(run.freed ? "The job has been freed by gc." : "The job cannot be read."));
}
