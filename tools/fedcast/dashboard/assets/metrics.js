// A run's metrics by round, with those of other runs laid over them.
import { runPath, versionOf } from "./api.js";
import { chart } from "./chart.js";
import { html } from "./dom.js";
import { count, exact, number } from "./format.js";
import { card, choice, download, faint, paging, search, toolbar, usersText } from "./parts.js";
import { numberSetting, setting } from "./place.js";

const CHARTS_PER_PAGE = 24, MOST_RUNS = 6, RUNS_REFRESH_MS = 5000;

const sorted = new WeakMap(); // An answer mostly serves many drawings.

// By name, each curve's [round, value] in order, with its extremes among them.
function pointsByName(answer) {
  if (!sorted.has(answer))
    sorted.set(answer, new Map(answer.curves.map(({ name, values, rounds = answer.rounds, extremes = [] }) =>
      [name, [...rounds.map((round, i) => [round, values[i]]), ...extremes].sort((a, b) => a[0] - b[0])])));
  return sorted.get(answer);
}

// `run` is undefined if there is none of that id.
async function load(answers, id, run, index) {
  const find = setting("metric"), round = numberSetting("round");
  const ask = (from, to) => (run ? answers.get(runPath(id, "/curves", { from, to, find }), versionOf(run)) : { curves: [] });
  const [range, single] = await Promise.all([ask(numberSetting("from"), numberSetting("to")), round && ask(round, round)]);
  return { id, run, tone: `run${index}`, range, single, points: pointsByName(range), chosen: single && pointsByName(single) };
}

// The value in the chosen round, or else the last. It always names its round.
function figure(name, { id, tone, range, single, points, chosen }, isNamed) {
  const point = (chosen ?? points).get(name)?.at(-1);
  const value = () => (point[1] === null ? "missing or not finite" : (chosen ? exact : number)(point[1]));
  const words = (single ?? range).reading ? faint("reading…") :
    point ? [html("b", {}, value()), faint(`in round ${count(point[0])}`)] : faint(`none in round ${count(numberSetting("round"))}`);
  return html("span", { class: `figure ${tone}` }, isNamed && html("span", { class: "toned" }, id), words);
}

function metricFigure(name, layers, span) {
  const having = layers.filter(({ points }) => points.has(name)), isOverlay = layers.length > 1;
  const isLog = Boolean(setting("log"));
  const lines = having.map(({ id, tone, points }) => ({ label: isOverlay && id, tone, points: points.get(name) }));
  const has = (test) => lines.some(({ points }) => points.some(([, value]) => test(value)));
  return html("figure", { "data-key": name },
    html("figcaption", {}, usersText(name), !isOverlay && figure(name, having[0], false)),
    chart(name, lines, span, { isLog, chosenRound: numberSetting("round") }),
    isOverlay && having.map((layer) => figure(name, layer, true)),
    has((value) => value === null) && faint("Red marks: missing or not finite."),
    isLog && has((value) => value !== null && value <= 0) && faint("Values of 0 or less are left out."));
}

const roundInput = (name, label) =>
  html("label", {}, label, html("input", { type: "number", name, min: 1, "data-key": name }));

function controls(run, isWhole) {
  const isLog = Boolean(setting("log"));
  return toolbar(search("metric", "Search metrics", "metrics"),
    choice("linear", { log: "" }, !isLog, "Linear"), choice("log", { log: 1 }, isLog, "Log"),
    roundInput("round", "Round"), roundInput("from", "From"), roundInput("to", "to"),
    ["round", "from", "to"].some(setting) && choice("reset", { round: "", from: "", to: "" }, false, "Reset"),
    isWhole && !run.freed && download(runPath(run.run, "/metrics.csv"), `${run.run}-metrics.csv`));
}

function comparison(layers, runs) {
  const ids = layers.map(({ id }) => id), others = ids.slice(1);
  const offered = runs.filter((run) => run.form !== "broadcast" && !run.freed && !ids.includes(run.run)).reverse();
  return (others.length > 0 || offered.length > 0) && toolbar(
    others.length > 0 && html("b", { class: "toned run0" }, ids[0]),
    layers.slice(1).map(({ id, tone }) => choice(`with ${id}`, { with: others.filter((other) => other !== id).join() }, false,
      html("span", { class: `toned ${tone}` }, id), html("span", { "aria-label": "remove" }, " ×"))),
    ids.length < MOST_RUNS && offered.length > 0 && html("select", { name: "with", "aria-label": "Compare with", "data-key": "with" },
      html("option", { value: "" }, "Compare with…"), offered.map(({ run }) => html("option", { "data-key": run }, run))));
}

function caveat({ id, run, range }) {
  if (!run) return `There is no run ${id}.`;
  if (run.freed) return `The output of ${id} has been freed by gc.`;
  if (range.incomplete) return `Some rounds of ${id} are not shown: their output is lost, hidden, or over 64 MiB.`;
  return range.left_out > 0 && `${count(range.left_out)} more metrics of ${id} are not shown: search for them, or download all.`;
}

function emptyNote(run, layers) {
  if (layers.some(({ range }) => range.reading)) return "Reading…";
  if (["metric", "from", "to"].some(setting)) return "No metric matches in these rounds.";
  return run.rounds_done ? !run.freed && "No numbers to plot: curves show the scalars of a round's output." : "No round has finished.";
}

export async function metricsCard(answers, run) {
  const ids = [...new Set([run.run, ...setting("with").split(",").filter(Boolean)])].slice(0, MOST_RUNS);
  const runs = await answers.get("api/runs", ids.length > 1 ? undefined : Math.floor(Date.now() / RUNS_REFRESH_MS));
  const layers = await Promise.all(ids.map((id, i) => load(answers, id, i ? runs.find((each) => each.run === id) : run, i)));
  const names = [...new Set(layers.flatMap(({ points }) => [...points.keys()]))];
  const ends = layers.flatMap(({ range: { rounds } }) => (rounds?.length ? [rounds[0], rounds.at(-1)] : []));
  const span = [Math.min(...ends), Math.max(...ends)];
  const { start, end, links } = paging("metrics", names.length, CHARTS_PER_PAGE);
  return card("Metrics by round",
    controls(run, !layers[0].range.incomplete),
    comparison(layers, runs),
    layers.map(caveat).filter(Boolean).map((text) => html("p", { class: "toned warn" }, text)),
    links,
    names.length === 0 ? faint(emptyNote(run, layers)) :
      html("div", { class: "curves" }, names.slice(start, end).map((name) => metricFigure(name, layers, span))),
    names.length > 0 && faint("Click a chart to read a round, or drag across it to zoom."));
}
