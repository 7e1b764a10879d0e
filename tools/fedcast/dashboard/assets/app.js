// Polls the API, and shows the run that the address names after "#", or else all runs.
import { html, patchChildren } from "./dom.js";
import { detail, missing, overview } from "./views.js";

const POLL_MS = 1000, TIMEOUT_MS = 10000;
const view = document.getElementById("view"), outage = document.getElementById("outage");
let timer, latestPoll = 0;

async function get(path) {
  // Not relative to the page's whole address, which fetch refuses if it holds a password.
  const url = new URL(path, location.origin + location.pathname);
  const abort = new AbortController(), timeout = setTimeout(() => abort.abort(), TIMEOUT_MS);
  try {
    const response = await fetch(url, { signal: abort.signal });
    return { status: response.status, body: await response.json() };
  } catch {
    return { status: 0, body: { error: "the dashboard's server does not answer" } };
  } finally {
    clearTimeout(timeout);
  }
}

function showOutage(message) {
  const isStale = Boolean(message) && view.hasChildNodes();
  outage.hidden = !message;
  view.classList.toggle("stale", isStale);
  patchChildren(outage, html("div", {}, message ? [html("b", {}, "Not live:"), `${message}. Trying again.`] : [],
    isStale && " Below is the last that was known."));
}

async function poll() {
  clearTimeout(timer);
  const thisPoll = ++latestPoll, run = location.hash.slice(1), path = `api/runs/${encodeURIComponent(run)}`;
  const answers = await Promise.all((run ? [path, `${path}/curves`] : ["api/runs", "api/pipeline"]).map(get));
  if (thisPoll !== latestPoll) return;
  timer = setTimeout(poll, POLL_MS);

  const failure = answers.find(({ status }) => status !== 200);
  const isOutage = failure && failure.status !== 404;
  showOutage(isOutage ? failure.body.error : "");
  if (isOutage) return;
  const page = failure ? missing(failure.body.error) : (run ? detail : overview)(...answers.map(({ body }) => body));
  patchChildren(view, html("main", {}, page));
  document.title = run ? `${run} · fedcast` : "fedcast";
  document.getElementById("crumb").textContent = run ? `/ ${run}` : "";
}

addEventListener("hashchange", poll);
poll();
