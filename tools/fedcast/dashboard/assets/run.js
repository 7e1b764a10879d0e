// The page of one run.
import { runPath } from "./api.js";
import { html } from "./dom.js";
import { failuresCard } from "./failures.js";
import { brief, bytes, count, date, duration, plural } from "./format.js";
import { jobCard, stepsOf } from "./job.js";
import { metricsCard } from "./metrics.js";
import { card, cell, faint, notice, remedy, table, textCell, visible } from "./parts.js";
import { pipeline } from "./pipeline.js";
import { badge, clientsTotal, hasRounds, isMoving } from "./runs.js";
import { slowestCard, timesCard } from "./times.js";
import { setAsideCard, workersCard } from "./workers.js";

const tile = (name, value, note) =>
  html("div", { class: "tile", "data-key": name }, faint(name), html("b", {}, value), note && faint(note));

function roundsNote(run) {
  const start = run.first_round > 1 ? `, from round ${count(run.first_round)}` : "";
  return `of ${count(run.rounds_total)}${start}${run.stopped ? `, ended by ${run.stopped_by}` : ""}`;
}

function epsilonTile(run, { definition }) {
  const privacy = stepsOf(definition).map((step) => step.privacy).filter(Boolean);
  const most = Math.min(...privacy.map((each) => each.max_epsilon ?? Infinity));
  return tile("Epsilon spent", String(run.epsilon ?? "–"),
    privacy.length > 0 && `${most < Infinity ? `of ${most}, ` : ""}at delta ${privacy[0].delta.toExponential()}`);
}

function tiles(run, job) {
  return html("div", { class: "tiles" },
    tile("Clients done", count(run.clients_done), `of ${clientsTotal(run)}`),
    tile("Clients failed", count(run.clients_failed)),
    hasRounds(run) && tile("Rounds", count(run.rounds_done), roundsNote(run)),
    run.has_privacy && epsilonTile(run, job),
    run.step !== null && tile("Step", html("bdi", {}, visible(run.step)), `in round ${count(run.round)}`),
    tile("Clients a second", brief(run.clients_per_second)),
    tile("Time", duration(run.elapsed_ms),
      run.left_ms !== null && !run.waiting && `${duration(run.left_ms)} left`),
    run.stages.some(({ stage }) => stage === "select") && tile("Moved by select", bytes(run.slice_bytes)));
}

function stepsCard({ steps }) {
  const clients = ({ own_clients: own, data_set: set }) =>
    own === null ? "the cohort" : `${count(own)} of its own${set ? `, from the data set ${set}` : ""}`;
  return steps.length > 0 && card("Steps", table(["Step", "Every", "Done", "Clients"], steps.map((step) =>
    [textCell(step.name), cell(plural(step.every, "round")), cell(`${count(step.done)} of ${count(step.total)}`),
      textCell(clients(step))])));
}

export async function runPage(answers, id) {
  const run = await answers.get(runPath(id));
  const [job, metrics, failures] = await Promise.all([
    answers.get(runPath(id, "/job"), [run.created_ms, run.freed, run.state, run.rounds_total].join()),
    hasRounds(run) && metricsCard(answers, run),
    run.clients_failed > 0 && failuresCard(answers, run),
  ]);
  const picture = { hasRounds: run.rounds_total > 1 || run.steps.length > 1, isFlowing: isMoving(run), missed: () => Boolean(run.waiting) };
  return [
    html("div", { class: "title" }, html("h1", {}, run.run), badge(run),
      faint(`${run.form}${run.data_set ? ` over the data set ${run.data_set}` : ""}, submitted ${date(run.created_ms)}`,
        run.freed && ", freed by gc")),
    run.waiting && notice("warn", "Waiting:", run.waiting, remedy(run.remedy)),
    run.error && notice("bad", "Failed:", run.error),
    run.delivery_error && notice("warn", "Results held:", run.delivery_error),
    tiles(run, job),
    metrics,
    failures,
    card("Pipeline", pipeline(run.stages, picture)),
    timesCard(run),
    slowestCard(run),
    stepsCard(run),
    jobCard(run, job),
    workersCard(run),
    setAsideCard(run),
  ];
}
