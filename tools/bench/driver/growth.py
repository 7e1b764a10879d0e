"""Runs each feature at a size and at ten times it, and compares time, memory and queue bytes."""

import functools
import json
import math
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import inputs, rows
from .analytics import job_on_rows
from .answers import Array, Checker, Expected, records
from .bench import EMBEDDED, KAFKA, Bench
from .changed_rows import TableTraining, cohort_options, draw_cohorts
from .contexts import scan_job
from .places import FEDCAST, JOBS, ROOT
from .privacy import PrivateCounts
from .processes import Failure, Word, bytes_under, execute
from .results import Timing
from .scaling import MODULUS, spin_job, spun

TIME, QUEUE = 12, 11  # The bounds leave room for sorting, and for longer ids.
FLAT, HELD = 2, 10  # Of memory: where nothing should grow, and where one value must be held.
ROW_FILE_MB, KEYS_MB, SLICES_MB = 17, 67, 67
KEYS_A_CLIENT = 50  # Of jobs/keys.json.


class Trial:
    """One feature at the size `n`, on an empty queue. It adds up what its commands cost."""

    def __init__(self, bench: Bench, n: int) -> None:
        self.bench, self.n = bench, n
        self.queue = bench.queue(EMBEDDED, "own")
        self.folder = Path(str(self.queue[-1]))
        self.cost = Timing(0)

    def measure(self, *words: Word) -> Path:
        """Gives the file of what the command printed."""
        printed = self.bench.path(".jsonl")
        done = execute(["env", f"FEDCAST_PYTHON={sys.executable}", FEDCAST, *words], printed)
        cost = self.cost
        self.cost = Timing(
            cost.total_s + done.total_s, cost.cpu_s + done.cpu_s, max(cost.peak_mb, done.peak_mb)
        )
        return printed

    def run(self, words: list[Word], expected: Checker | None, suffix: str = ".jsonl") -> Path:
        """With --keep, the queue is left with all that was written to it."""
        out = self.bench.path(suffix)
        self.measure("run", *words, "--keep", "--out", out, *self.queue)
        if expected:
            expected.check("fedcast", out)
        return out

    def integers(self, job: str) -> tuple[list[Word], Array]:
        path, values = inputs.integers(self.n, MODULUS)
        return [JOBS / job, "--clients", path], values

    def spin(self) -> list[Word]:
        return [*spin_job(self.bench, 1), "--clients", inputs.integers(self.n, MODULUS)[0]]

    def totals(self, *options: Word) -> None:
        self.run([JOBS / "totals.json", *options], Expected(rows.totals(self.n), 1e-8))


def _reading(suffix: str) -> Callable[[Trial], None]:
    return lambda trial: trial.totals(
        "--clients", rows.purchases(trial.n, suffix), "--client-column", "client"
    )


def _whole_clients(trial: Trial) -> None:
    trial.totals("--clients", rows.whole_clients(trial.n))


def _files(trial: Trial) -> None:
    trial.totals("--clients", rows.purchases(trial.n, "files", "adjacent"), "--client-per-file")


def _missing_values(trial: Trial) -> None:
    path, known = rows.purchases_with_gaps(trial.n)
    trial.run(job_on_rows("gaps.json", path), Expected(known, 1e-8))


def _data_set(trial: Trial) -> None:
    job = job_on_rows("totals.json", rows.purchases(trial.n, "csv"))
    trial.measure("data", "add", "shop", "--job", *job, *trial.queue)
    trial.totals("--data", "shop")


def _context(trial: Trial) -> None:
    trial.run(*scan_job(trial.n, 4))


def _topics(trial: Trial) -> None:
    broker, name = trial.bench.broker, f"own-{trial.folder.name}"
    _, values = inputs.integers(trial.n, MODULUS)
    lines = (f'{{"client_id":{i},"data":{value}}}' for i, value in enumerate(values.tolist()))
    broker.produce(f"{name}.in", lines)
    words: list[Word] = ["--clients", f"kafka:{name}.in", "--out", f"kafka:{name}.out", "--keep"]
    words += ["--topic-brokers", broker.address, *trial.queue]
    trial.measure("run", *spin_job(trial.bench, 1), *words)
    out = trial.bench.path(".jsonl")
    out.write_bytes(b"\n".join(broker.consume(f"{name}.out")))
    broker.drop(name)
    spun(trial.n, 1).check("fedcast", out)


def _writing(suffix: str) -> Callable[[Trial], object]:
    return lambda trial: trial.run(trial.spin(), spun(trial.n, 1), suffix)


def _steps(trial: Trial) -> None:
    path, values = inputs.integers(100, MODULUS)
    words: list[Word] = [JOBS / "extremes.json", "--clients", path, "--rounds", trial.n]
    trial.run(words, Expected([[values.min(), values.max()]] * trial.n))


def _extremes(trial: Trial) -> None:
    words, values = trial.integers("extremes.json")
    trial.run(words, Expected([[values.min(), values.max()]]))


def _before(trial: Trial) -> None:
    words, values = trial.integers("centred.json")
    trial.run(words, Expected(values - values.mean(), 1e-3))


def _cohort_file(trial: Trial) -> None:
    words, values = trial.integers("total.json")
    cohorts = draw_cohorts(trial.n, trial.n // 10, 10)
    trial.run(words + cohort_options(trial.bench, cohorts), Expected(values[cohorts].sum(axis=1)))


def _sample_rate(trial: Trial) -> None:
    (words, values), listed = trial.integers("total.json"), trial.bench.path(".jsonl")
    out = trial.run([*words, "--sample-rate", 0.1, "--rounds", 10, "--cohorts-out", listed], None)
    cohorts = [np.array(ids, dtype=int) for ids in records(listed)]
    Expected([values[each].sum() for each in cohorts]).check("fedcast", out)
    sizes = Expected([0.1 * trial.n] * 10, 7 * math.sqrt(0.09 * trial.n))
    sizes.check_table("the cohorts' sizes", np.array([len(each) for each in cohorts]))


def _client_states(trial: Trial) -> None:
    (words, values), saved = trial.integers("running.json"), trial.bench.path(".jsonl")
    trial.run([*words, "--rounds", 2, "--client-state-out", saved], Expected([0, values.sum()]))
    Expected(2 * values).check("the saved states", saved)


def _write_back(trial: Trial) -> None:
    bench = trial.bench
    training = TableTraining(bench, bench.scaled(1_000_000), bench.scaled(10_000, 200), trial.n)
    trial.run(training.words, training.expected)


def _text_lookup(trial: Trial) -> None:
    keys, database = np.arange(trial.n), trial.bench.path(".db")
    table = rows.stored(
        f"names-{trial.n}", "csv", lambda: {"name": [f"n{i}" for i in keys], "square": keys**2}
    )
    trial.measure("db", "import", table, "--db", database, "--table=names", "--key-column=name")
    path, values = inputs.integers(trial.n, trial.n)
    trial.run([JOBS / "names.json", "--db", database, "--clients", path], Expected(values**2))


def _sum_by_key(job: str, keys_a_client: int, *options: Word) -> Callable[[Trial], None]:
    def run(trial: Trial) -> None:
        words, values = trial.integers(job)
        totals = keys_a_client * np.array([[len(np.unique(values)), trial.n]])
        trial.run([*words, *options], Expected(totals))

    return run


def _statistics(trial: Trial) -> None:
    values = rows.amounts(2, trial.n)
    columns = [*np.percentile(values, [50, 90], axis=1), values.std(axis=1, ddof=1)]
    job = job_on_rows("statistics.json", rows.purchases(2, "csv", "adjacent", trial.n))
    trial.run(job, Expected(np.column_stack(columns), 1e-8))


def _private_sum(trial: Trial) -> None:
    words, values = trial.integers("clipped.json")
    privacy = json.loads((JOBS / "clipped.json").read_text())["privacy"]
    sigma = privacy["clip"] * privacy["noise_multiplier"]
    trial.run(words, Expected([np.minimum(values, privacy["clip"]).sum()], 7 * sigma))


def _private_keys(trial: Trial) -> None:
    job = PrivateCounts(trial.n)
    trial.run(job.words, job)


def _python(trial: Trial) -> None:
    path, values = inputs.integers(trial.n, 2**30)
    words: list[Word] = [ROOT / "tools/bench/jobs/python", "--server", trial.bench.file_of(7)]
    trial.run([*words, "--clients", path], Expected(values + 7))


def _replay(trial: Trial) -> None:
    """`replay` itself fails on any difference from the recording."""
    words, values = trial.integers("total.json")
    trial.run([*words, "--run-id", "kept", "--shard-size", 250], Expected([values.sum()]))
    trial.cost, recording = Timing(0), trial.bench.path()
    trial.measure("record", "kept", "--out", recording, *trial.queue)
    trial.measure("replay", recording)


def _with_ended_runs(trial: Trial) -> None:
    def write(folder: Path) -> None:
        job: list[Word] = [JOBS / "sum.json", "--clients", inputs.ones(1), "--queue", folder]
        for number in range(trial.n):
            execute([FEDCAST, "run", *job, "--run-id", number])

    shutil.copytree(inputs.cached(f"runs-{trial.n}", write), trial.folder)


def _check_runs(trial: Trial, printed: Path, is_freed: bool) -> None:
    [runs] = records(printed)
    found = sorted((int(run["run"]), run["state"], run["freed"]) for run in runs)
    if found != [(number, "succeeded", is_freed) for number in range(trial.n)]:
        raise Failure(f"`status` does not list the {trial.n} runs as they are")


def _status(trial: Trial) -> None:
    _with_ended_runs(trial)
    _check_runs(trial, trial.measure("status", "--json", *trial.queue), is_freed=False)


def _gc(trial: Trial) -> None:
    _with_ended_runs(trial)
    trial.measure("gc", *trial.queue)
    printed = trial.bench.path(".jsonl")
    execute([FEDCAST, "status", "--json", *trial.queue], printed)
    _check_runs(trial, printed, is_freed=True)


@dataclass(frozen=True)
class Feature:
    title: str
    size: int  # The smaller one.
    unit: str
    run: Callable[[Trial], object]
    memory: float = FLAT
    cache_mb: float = 0  # Of bounded caches that only the larger size fills.
    least: int = 2


FEATURES = [
    Feature("CSV", 200_000, "clients", _reading("csv")),
    Feature("CSV with gzip", 100_000, "clients", _reading("csv.gz")),
    Feature("CSV with zstd", 100_000, "clients", _reading("csv.zst")),
    Feature("Parquet", 200_000, "clients", _reading("parquet")),
    Feature("Avro", 100_000, "clients", _reading("avro")),
    Feature("JSON rows", 50_000, "clients", _reading("jsonl")),
    Feature("JSON clients", 50_000, "clients", _whole_clients),
    Feature("An SQLite table", 50_000, "clients", _reading("sqlite")),
    Feature("A folder with a part for each 500 rows", 50_000, "clients", _reading("folder")),
    Feature("A file for each client", 5000, "clients", _files),
    Feature("Missing values", 100_000, "clients", _missing_values),
    Feature("`data add`, and a run over it", 100_000, "clients", _data_set),
    Feature("A context from safetensors", 30, "MB", _context, HELD, least=1),
    Feature("Topics in and out", 50_000, "clients", _topics),
    Feature("Output as JSON Lines", 300_000, "clients", _writing(".jsonl")),
    Feature("Output as JSON", 100_000, "clients", _writing(".json")),
    Feature("Output as CSV", 300_000, "clients", _writing(".csv")),
    Feature("Output as Avro", 100_000, "clients", _writing(".avro")),
    Feature("Output as Parquet", 300_000, "clients", _writing(".parquet")),
    Feature("Steps", 50, "rounds", _steps),
    Feature(
        "`before` with `keeps`, as in TFF's programs",
        30_000,
        "clients",
        _before,
        cache_mb=ROW_FILE_MB,
    ),
    Feature("`min` and `max`", 300_000, "clients", _extremes),
    Feature("`--cohorts`", 100_000, "clients", _cohort_file, cache_mb=ROW_FILE_MB),
    Feature("`--sample-rate`", 100_000, "clients", _sample_rate, cache_mb=ROW_FILE_MB),
    Feature("Clients' states, saved", 30_000, "clients", _client_states, cache_mb=ROW_FILE_MB),
    Feature("`write_back`", 10, "rounds", _write_back, cache_mb=SLICES_MB),
    Feature(
        "`db import`, and lookups by text",
        30_000,
        "rows and clients",
        _text_lookup,
        cache_mb=ROW_FILE_MB,
    ),
    Feature(
        "`sum_by_key` of texts", 100_000, "keys", _sum_by_key("words.json", 1), cache_mb=KEYS_MB
    ),
    Feature(
        f"`sum_by_key` of {KEYS_A_CLIENT} keys a client",
        40_000,
        "clients",
        _sum_by_key("keys.json", KEYS_A_CLIENT, "--shard-size", 25),
    ),
    Feature("SQL statistics", 300_000, "rows a client", _statistics, HELD),
    Feature("A private sum", 300_000, "clients", _private_sum),
    Feature("Private keys", 50_000, "clients", _private_keys, least=5000),
    Feature("The Python engine", 100_000, "clients", _python),
    Feature("`record` and `replay`", 300_000, "clients", _replay),
    Feature("`status`", 300, "runs", _status, HELD),
    Feature("`gc`", 300, "runs", _gc, HELD),
]


def _compare(bench: Bench, feature: Feature) -> None:
    size, stored = bench.scaled(feature.size, feature.least), {}

    def contend(n: int) -> Timing:
        trial = Trial(bench, n)
        feature.run(trial)
        stored[n] = bytes_under(trial.folder)
        bench.tidy()
        return trial.cost

    def timed(n: int, repeats: int) -> Timing:
        label = f"{feature.title}, {n:,}"
        return bench.race({label: functools.partial(contend, n)}, repeats)[label]

    small, large = timed(size, bench.settings.repeats), timed(10 * size, 1)
    what = f"{feature.title}: {10 * size:,} {feature.unit} against a tenth"
    result = bench.result
    result.at_most(TIME, what, large.total_s / small.total_s, label="time")
    small_mb = max(small.peak_mb, 1)  # A very short run can end before it is sampled.
    memory = feature.memory + feature.cache_mb / small_mb
    result.at_most(memory, what, large.peak_mb / small_mb, label="memory")
    result.at_most(QUEUE, what, stored[10 * size] / stored[size], label="queue")


def growth(bench: Bench) -> None:
    for feature in FEATURES:
        if feature.run is not _topics or KAFKA in bench.queues:
            with bench.attempt():
                _compare(bench, feature)
