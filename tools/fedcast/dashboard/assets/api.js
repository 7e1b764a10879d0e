// The server's JSON, for one drawing of the page at a time.

const TIMEOUT_MS = 10000;
let remembered = new Map();

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// Not relative to the page's whole address, which fetch refuses if it holds a password.
export const urlOf = (path) => new URL(path, location.origin + location.pathname);

export function runPath(run, ending = "", query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return `api/runs/${encodeURIComponent(run)}${ending}${given.toString() && `?${given}`}`;
}

async function request(path) {
  let response, body;
  try {
    response = await fetch(urlOf(path), { signal: AbortSignal.timeout(TIMEOUT_MS) });
    body = await response.json();
  } catch {
    throw new Refusal(0, "the dashboard's server does not answer");
  }
  if (!response.ok) throw new Refusal(response.status, body.error);
  return body;
}

export class Answers {
  isReading = false; // The server has more to read for one of them.
  #kept = new Map();

  // With a `version`, a whole answer from the last drawing serves until that changes.
  async get(path, version) {
    const known = remembered.get(path);
    const body = known && known.version === version ? known.body : await request(path);
    if (version !== undefined && !body.reading && !body.incomplete) this.#kept.set(path, { version, body });
    this.isReading ||= Boolean(body.reading);
    return body;
  }

  remember() {
    remembered = this.#kept;
  }
}

// It changes whenever the run's output may have.
export const versionOf = (run) =>
  [run.created_ms, run.state, run.freed, run.rounds_total, run.rounds_done].join();
