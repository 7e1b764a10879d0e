// The page of all runs, and what it shares with the page of one.
import { html, svg } from "./dom.js";
import { count, date, duration } from "./format.js";
import { card, cell, choice, faint, notice, paging, remedy, search, table, toolbar, visible } from "./parts.js";
import { pipeline } from "./pipeline.js";
import { setting } from "./place.js";
import { setAsideCard, workersCard } from "./workers.js";

const RUNS_PER_PAGE = 25, MOST_ERROR_CHARACTERS = 120;
const STATES = ["pending", "running", "waiting", "succeeded", "failed", "cancelled"];

const isLive = (run) => run.state === "pending" || run.state === "running";
const isIn = (run, state) => !state || run.state === state || (state === "waiting" && Boolean(run.waiting));
const tone = (run) => (run.waiting ? "waiting" : run.state);

export const isMoving = (run) => run.state === "running" && !run.waiting;
export const hasRounds = (run) => run.form !== "broadcast";
export const clientsTotal = (run) => `${run.clients_total_is_estimate ? "about " : ""}${count(run.clients_total)}`;
export const badge = (run) => html("span", { class: `badge ${tone(run)}` }, run.state);

function bar(run) {
  const share = run.clients_total ? (run.clients_done + run.clients_failed) / run.clients_total : 0;
  return svg("svg", { class: `bar ${tone(run)}`, "aria-hidden": true },
    svg("rect", { width: "100%", height: 6, rx: 3, class: "track" }),
    svg("rect", { width: `${100 * share}%`, height: 6, rx: 3, class: "fill" }));
}

function shortened(text) {
  const characters = [...text];
  return characters.length > MOST_ERROR_CHARACTERS ? `${characters.slice(0, MOST_ERROR_CHARACTERS).join("")}…` : text;
}

function runRow(run) {
  const note = run.waiting ?? (run.error && shortened(run.error));
  return [
    cell(html("a", { href: `#${run.run}`, "data-key": `run ${run.run}` }, run.run),
      note && html("small", { class: `toned ${tone(run)}` }, visible(note))),
    cell(badge(run)),
    cell(bar(run), `${count(run.clients_done)} of ${clientsTotal(run)}`),
    cell(html("span", { class: run.clients_failed ? "toned bad" : "faint" }, count(run.clients_failed))),
    cell(hasRounds(run) ? `${count(run.rounds_done)} of ${count(run.rounds_total)}` : "–"),
    cell(duration(run.elapsed_ms)),
    cell(date(run.created_ms)),
  ];
}

function stateChoices(found) {
  return ["", ...STATES].map((state) => {
    const total = found.filter((run) => isIn(run, state)).length, isChosen = state === setting("state");
    return (total > 0 || isChosen || !state) &&
      choice(`state ${state}`, { state, page: "" }, isChosen, `${state || "all"} ${count(total)}`);
  });
}

function runsCard(runs) {
  if (runs.length === 0)
    return card("Runs", faint("None yet. Start one with ", html("code", {}, "fedcast submit"), "."));
  const words = setting("find").toLowerCase().split(/\s+/);
  const found = runs.filter((run) => {
    const text = [run.run, run.data_set, run.error, run.waiting].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const listed = found.filter((run) => isIn(run, setting("state"))).reverse().sort((a, b) => isLive(b) - isLive(a));
  const { start, end, links } = paging("page", listed.length, RUNS_PER_PAGE), shown = listed.slice(start, end);
  return card("Runs",
    toolbar(search("find", "Search id, data set or cause", "page"), stateChoices(found)),
    shown.length === 0 ? faint("No run matches.") :
      table(["Run", "State", "Clients", "Failed", "Rounds", "Time", "Submitted"], shown.map(runRow), shown.map(({ run }) => run)),
    links);
}

export async function runsPage(answers) {
  const [runs, namespace] = await Promise.all([answers.get("api/runs"), answers.get("api/pipeline")]);
  const shared = runs.filter((run) => !run.private);
  const missed = (stage) =>
    shared.some(({ waiting }) => waiting?.startsWith("no worker") && waiting.includes(stage));
  return [
    namespace.waiting && notice("warn", "Waiting:", namespace.waiting, remedy(namespace.remedy)),
    runsCard(runs),
    card("Standing workers", pipeline(namespace.stages, { isFlowing: shared.some(isMoving), missed })),
    workersCard(namespace),
    setAsideCard(namespace),
  ];
}
