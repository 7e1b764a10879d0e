// Where a round's time goes, and the slowest clients.
import { count, duration } from "./format.js";
import { card, cell, faint, table, textCell } from "./parts.js";

const time = (ms) => (!ms ? "–" : ms < 999.5 ? `${Number(ms.toPrecision(3))} ms` : duration(ms));

export function timesCard({ round_ms: round, stage_times: stages }) {
  const row = (each) => [cell(each.stage), cell(count(each.workers)),
    ...[each.busy_ms, each.code_ms, each.slices_ms, each.other_ms, each.loading_ms].map((ms) => cell(time(ms)))];
  return stages.length > 0 && card("Time in a round",
    faint(`${time(round)} on average. Each stage's time is summed over its workers.`),
    table(["Stage", "Workers", "Busy", "The job's code", "Waiting for slices", "Other", "Loading, in all"], stages.map(row)));
}

export function slowestCard({ slowest_clients: clients }) {
  const row = (each) => [each.client_id === null ? cell("not named, for privacy") : textCell(each.client_id),
    cell(count(each.round)), textCell(each.part), cell(time(each.time_ms), each.first_call && ", as a new process's first call")];
  return clients.length > 0 && card("Slowest clients", table(["Slow client", "Round", "Part", "Time"], clients.map(row)));
}
