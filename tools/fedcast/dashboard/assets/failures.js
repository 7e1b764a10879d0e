// A run's failed clients, by cause.
import { runPath, versionOf } from "./api.js";
import { html } from "./dom.js";
import { count } from "./format.js";
import { card, cell, choice, download, faint, paging, search, table, textCell, toolbar, usersText } from "./parts.js";
import { setting } from "./place.js";

const PER_PAGE = 25; // As the server has it.

function causeList({ causes }) {
  const sorted = [...causes].sort((a, b) => b.count - a.count);
  return html("div", { class: "causes" }, sorted.map(({ id, text, count: clients }) => {
    const isChosen = id === setting("cause");
    return choice(`cause ${id}`, { cause: isChosen ? "" : id, failures: "" }, isChosen, html("b", {}, count(clients)), usersText(text));
  }));
}

function shortfall(run, { listed, reading, incomplete }) {
  const share = `${count(listed)} of ${count(run.clients_failed)}`;
  if (reading) return `Reading: ${share} so far.`;
  if (listed >= run.clients_failed) return null;
  if (incomplete || !run.has_privacy) return `Only ${share} can be listed: some of the run's output is lost, hidden or too large.`;
  return `Only ${share} can be listed: a private step's failed clients are in no output, and the run's checkpoint keeps only the first few.`;
}

export async function failuresCard(answers, run) {
  if (run.freed) return card("Failed clients", faint("Their ids and causes have been freed by gc."));
  const ask = (query) => answers.get(runPath(run.run, "/failures", query), `${versionOf(run)} ${run.clients_failed}`);
  const query = { cause: setting("cause"), find: setting("client") };
  const all = await ask({}), first = query.cause || query.find ? await ask(query) : all;
  const { start, links } = paging("failures", first.matched, PER_PAGE);
  const { failures, reading } = start ? await ask({ ...query, skip: start }) : first;
  const note = shortfall(run, all);
  return card("Failed clients",
    note && html("p", { class: "toned warn" }, note),
    causeList(all),
    toolbar(search("client", "Search id or cause", "failures"),
      query.cause && choice("all causes", { cause: "", failures: "" }, false, "All causes"),
      !all.incomplete && download(runPath(run.run, "/failures.csv"), `${run.run}-failures.csv`)),
    failures.length === 0 ? faint(reading ? "Reading…" : "No failed client matches.") :
      table(["Round", "Client", "Cause"], failures.map((failure) =>
        [cell(count(failure.round)), textCell(failure.client_id), textCell(failure.error)])),
    links,
    html("p", { class: "remedy" }, "To run one again: ", html("code", {}, `fedcast debug ${run.run} --client ID`)));
}
