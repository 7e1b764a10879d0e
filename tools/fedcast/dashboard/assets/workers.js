// Who is at work, and what they have set aside.
import { html } from "./dom.js";
import { plural } from "./format.js";
import { card, cell, faint, table, textCell, visible } from "./parts.js";

const lines = (texts) => html("td", { class: "text" }, texts.length ? texts.map((text) => html("div", {}, visible(text))) : "–");

function processRow(workers) {
  const stages = new Map();
  for (const { stage } of workers) stages.set(stage, (stages.get(stage) ?? 0) + 1);
  const { host, pid, engines, libraries, database, versions } = workers.find((each) => each.engines) ?? workers[0];
  return [
    lines([host, `pid ${pid}`]),
    textCell([...stages].map(([stage, n]) => (n > 1 ? `${stage} × ${n}` : stage)).join(", ")),
    textCell(engines ?? "not told"),
    lines(libraries),
    textCell(database ?? "–"),
    lines(versions?.split(", ") ?? []),
  ];
}

export function workersCard({ workers }) {
  const processes = new Map();
  for (const worker of workers) {
    const key = `${worker.host} ${worker.pid}`;
    processes.set(key, [...(processes.get(key) ?? []), worker]);
  }
  const keys = [...processes.keys()].sort();
  return keys.length > 0 && card("Workers",
    table(["Process", "Stages", "Engines", "Libraries", "Database", "Versions"], keys.map((key) => processRow(processes.get(key))), keys));
}

export function setAsideCard({ set_aside: records, records_set_aside: total }) {
  return total > 0 && card("Set aside", faint(`Workers have lately passed over ${plural(total, "record")}.`),
    table(["Topic", "Partition", "Offset", "Cause"], records.map((record) =>
      [textCell(record.topic), cell(record.partition), cell(record.offset), textCell(record.cause)])));
}
