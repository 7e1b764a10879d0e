// The two pages, as lists of elements made from the API's answers.
import { chart } from "./chart.js";
import { html, svg } from "./dom.js";
import { brief, bytes, count, date, duration, plural } from "./format.js";
import { pipeline } from "./pipeline.js";

const LISTED_RUNS = 200;

const isLive = (run) => run.state === "pending" || run.state === "running";
const isMoving = (run) => run.state === "running" && !run.waiting;
const hasRounds = (run) => run.form !== "broadcast";
const clientsTotal = (run) => `${run.clients_total_is_estimate ? "about " : ""}${count(run.clients_total)}`;
const tone = (run) => (run.waiting ? "waiting" : run.state);

const faint = (...children) => html("p", { class: "faint" }, ...children);
const card = (title, ...children) => html("section", { class: "card" }, html("h2", {}, title), ...children);
const cell = (...children) => html("td", {}, ...children);
const textCell = (text) => html("td", { class: "text" }, text);
const badge = (run) => html("span", { class: `badge ${tone(run)}` }, run.state);

const notice = (kind, title, text) =>
  html("div", { class: `notice ${kind}` }, html("b", {}, title), html("bdi", {}, text));

const tile = (name, value, note) =>
  html("div", { class: "tile" }, faint(name), html("b", {}, value), note && faint(note));

function table(headings, rows) {
  return html("table", {},
    html("thead", {}, html("tr", {}, headings.map((heading) => html("th", { scope: "col" }, heading)))),
    html("tbody", {}, rows.map((cells) => html("tr", {}, cells))));
}

function bar(run) {
  const share = run.clients_total ? (run.clients_done + run.clients_failed) / run.clients_total : 0;
  return svg("svg", { class: `bar ${tone(run)}`, "aria-hidden": true },
    svg("rect", { width: "100%", height: 6, rx: 3, class: "track" }),
    svg("rect", { width: `${100 * share}%`, height: 6, rx: 3, class: "fill" }));
}

function runRow(run) {
  return [
    cell(html("a", { href: `#${encodeURIComponent(run.run)}` }, run.run),
      run.waiting && html("small", { class: "toned waiting" }, run.waiting)),
    cell(badge(run)),
    cell(bar(run), `${count(run.clients_done)} of ${clientsTotal(run)}`),
    cell(html("span", { class: run.clients_failed ? "toned bad" : "faint" }, count(run.clients_failed))),
    cell(hasRounds(run) ? `${count(run.rounds_done)} of ${count(run.rounds_total)}` : "–"),
    cell(duration(run.elapsed_ms)),
    cell(date(run.created_ms)),
  ];
}

function runsCard(runs) {
  if (runs.length === 0)
    return card("Runs", faint("None yet. Start one with ", html("code", {}, "fedcast submit"), "."));
  const listed = [...runs].reverse().sort((a, b) => isLive(b) - isLive(a)).slice(0, LISTED_RUNS);
  return card("Runs",
    table(["Run", "State", "Clients", "Failed", "Rounds", "Time", "Submitted"], listed.map(runRow)),
    runs.length > listed.length &&
      faint(`${plural(runs.length - listed.length, "older run")} not shown. Add #RUN to this page's address to open one.`));
}

function setAsideCard({ set_aside: records, records_set_aside: total }) {
  return total > 0 && card(`${plural(total, "record")} lately set aside`,
    table(["Topic", "Partition", "Offset", "Cause"], records.map((record) =>
      [textCell(record.topic), cell(record.partition), cell(record.offset), textCell(record.cause)])));
}

function workersCard({ workers }) {
  const processes = new Map();
  for (const { host, pid, stage } of workers) {
    const key = `${pid} ${host}`;
    if (!processes.has(key)) processes.set(key, { host, pid, stages: new Map() });
    const { stages } = processes.get(key);
    stages.set(stage, (stages.get(stage) ?? 0) + 1);
  }
  const rows = [...processes.values()].map(({ host, pid, stages }) => [textCell(host), cell(pid),
    cell([...stages].map(([stage, n]) => (n > 1 ? `${stage} × ${n}` : stage)).join(", "))]);
  return rows.length > 0 && card("Workers", table(["Host", "Process", "Stages"], rows));
}

export function overview(runs, namespace) {
  const shared = runs.filter((run) => !run.private);
  const missed = (stage) =>
    shared.some(({ waiting }) => waiting?.startsWith("no worker") && waiting.includes(stage));
  return [
    card("Standing workers", pipeline(namespace.stages, { isFlowing: shared.some(isMoving), missed })),
    runsCard(runs),
    workersCard(namespace),
    setAsideCard(namespace),
  ];
}

function roundsNote(run) {
  const start = run.first_round > 1 ? `, from round ${count(run.first_round)}` : "";
  return `of ${count(run.rounds_total)}${start}${run.stopped ? ", ended by stop" : ""}`;
}

function stepsCard({ steps }) {
  const clients = ({ own_clients: own, data_set: set }) =>
    own === null ? "the cohort" : `${count(own)} of its own${set ? `, from the data set ${set}` : ""}`;
  return steps.length > 0 && card("Steps", table(["Step", "Every", "Done", "Clients"], steps.map((step) =>
    [textCell(step.name), cell(plural(step.every, "round")), cell(`${count(step.done)} of ${count(step.total)}`),
      textCell(clients(step))])));
}

function tiles(run) {
  return html("div", { class: "tiles" },
    tile("Clients done", count(run.clients_done), `of ${clientsTotal(run)}`),
    tile("Clients failed", count(run.clients_failed)),
    hasRounds(run) && tile("Rounds", count(run.rounds_done), roundsNote(run)),
    run.step !== null && tile("Step", html("bdi", {}, run.step), `in round ${count(run.round)}`),
    tile("Clients a second", brief(run.clients_per_second)),
    tile("Time", duration(run.elapsed_ms),
      run.left_ms !== null && !run.waiting && `${duration(run.left_ms)} left`),
    run.stages.some(({ stage }) => stage === "select") && tile("Moved by select", bytes(run.slice_bytes)));
}

function curvesCard(run, { rounds, curves }) {
  if (!hasRounds(run)) return null;
  if (curves.length > 0)
    return card("Metrics by round", html("div", { class: "curves" }, curves.map((curve) => chart(rounds, curve))));
  if (run.freed) return card("Metrics by round", faint("The run's output has been freed by gc."));
  return card("Metrics by round", faint(run.rounds_done
    ? "No numbers to plot: curves show the scalars of an output that fits one record."
    : "No round has finished."));
}

function failuresCard(run) {
  const more = run.clients_failed - run.failures.length;
  return run.failures.length > 0 && card("Failed clients",
    table(["Round", "Client", "Cause"], run.failures.map((failure) =>
      [cell(count(failure.round)), textCell(failure.client_id), textCell(failure.error)])),
    more > 0 && faint(`And ${count(more)} more, which `, html("code", {}, `fedcast status ${run.run} --failures`), " lists."));
}

export function detail(run, history) {
  const picture = { hasRounds: run.rounds_total > 1 || run.steps.length > 1, isFlowing: isMoving(run), missed: () => Boolean(run.waiting) };
  return [
    html("div", { class: "title" }, html("h1", {}, run.run), badge(run),
      faint(`${run.form}, submitted ${date(run.created_ms)}${run.freed ? ", freed by gc" : ""}`)),
    run.waiting && notice("warn", "Waiting:", run.waiting),
    run.error && notice("bad", "Failed:", run.error),
    tiles(run),
    card("Pipeline", pipeline(run.stages, picture)),
    stepsCard(run),
    curvesCard(run, history),
    failuresCard(run),
    workersCard(run),
    setAsideCard(run),
  ];
}

export const missing = (message) => [notice("warn", "Not found:", message), html("a", { href: "#" }, "All runs")];
