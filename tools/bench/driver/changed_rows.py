"""Runs that change rows: of a table in the database, or the clients' states."""

import functools
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from . import inputs
from .answers import Array, Expected, table_of
from .bench import EMBEDDED, Bench, stream_rounds
from .places import FEDCAST, JOBS
from .processes import Process, Word, bytes_under
from .results import Timing
from .scaling import MODULUS

COHORT = 100
ROW_BYTES = 4 * inputs.EMBEDDING_WIDTH
STATE_NUMBERS = 25_000  # Of jobs/states.json.
HEAP_MB = 256


def _draw_cohorts(clients: int, size: int, rounds: int) -> Array:
    random = np.random.default_rng(7)
    return np.array([random.choice(clients, size, replace=False) for _ in range(rounds)])


def _cohort_options(bench: Bench, cohorts: Array) -> list[Word]:
    path = bench.path(".jsonl")
    path.write_text("".join(f"{json.dumps(each)}\n" for each in cohorts.astype(str).tolist()))
    return ["--cohorts", path, "--rounds", len(cohorts)]


def _run(words: Sequence[Word], expected: Expected) -> Timing:
    """All up to the end of the first round counts as start-up."""
    with Process([FEDCAST, "run", *words]) as process:
        times, records = zip(*stream_rounds(process), strict=True)
    expected.check_table("fedcast", table_of(records))
    return Timing(times[-1], times[0], process.peak_mb, process.heap_mb)


class TableTraining:
    """The arguments of jobs/table.json, and what NumPy makes of the same training."""

    def __init__(self, bench: Bench, rows: int, clients: int, rounds: int) -> None:
        path, keys, _ = inputs.zipf_keys(clients, rows)
        cohorts = _draw_cohorts(clients, COHORT, rounds)
        self.words: list[Word] = [JOBS / "table.json", "--db", inputs.embedding_database(rows)]
        self.words += ["--clients", path, *_cohort_options(bench, cohorts)]

        changed = np.unique(keys[cohorts])
        table, outputs, touched = (64 * inputs.embedding_rows(changed)).astype(np.int64), [], []
        for cohort in cohorts:
            places, uses = np.unique(np.searchsorted(changed, keys[cohort]), return_counts=True)
            totals = table[places] * uses[:, None]
            table[places] = (2 * table[places] + totals + 1) % 251
            outputs.append(totals.sum() / 64)
            touched.append(len(places))
        self.expected = Expected(outputs)
        self.changed_bytes = len(changed) * ROW_BYTES
        self.rows_a_round = float(np.mean(touched))

    def stored_bytes(self, bench: Bench) -> int:
        """What a run leaves in the embedded queue."""
        queue = bench.queue(EMBEDDED, "stored")
        _run([*self.words, *queue], self.expected)
        return bytes_under(Path(str(queue[-1])))


def table(bench: Bench) -> None:
    result, rounds = bench.result, bench.scaled(200, 3)
    many, few = bench.scaled(10_000_000, 10_000), bench.scaled(10_000, 1000)
    result.title = f"Training a table of {many:,} rows, {rounds} rounds of {COHORT} clients"
    clients = bench.scaled(10_000, 2 * COHORT)
    trainings = {rows: TableTraining(bench, rows, clients, rounds) for rows in (many, few)}
    for rows, training in trainings.items():
        result.beside(f"rows changed in a round, of {rows:,}", training.rows_a_round, "")
    for kind in bench.queues:
        large, small = bench.race(
            {
                f"fedcast, {kind}, {rows:,} rows": functools.partial(
                    _run, [*training.words, *bench.queue(kind)], training.expected
                )
                for rows, training in trainings.items()
            }
        )
        result.at_most(HEAP_MB, f"{kind}: the largest heap", large.heap_mb, " MB")
        result.beside(f"{kind}: one round", 1000 * large.steady_s / (rounds - 1), " ms")
        what = f"{kind}: a round on {many:,} rows against {few:,}"
        result.at_most(2, what, large.steady_s / small.steady_s)

    what = f"{EMBEDDED}: the queue's size"
    stored = trainings[many].stored_bytes(bench)
    result.beside(f"{what} against the rows changed", stored / trainings[many].changed_bytes)
    counts = rounds, bench.scaled(20, 2)
    long, short = (TableTraining(bench, few, COHORT, each).stored_bytes(bench) for each in counts)
    against = f"after {counts[0]:,} rounds against {counts[1]}"
    result.at_most(1.1, f"{what} {against}, changing the same rows", long / short)


def _remembered(values: Array, cohorts: Array) -> Expected:
    """The outputs of jobs/states.json, whose clients add value * (1, 2, ...) to their states."""
    visits, outputs = np.zeros_like(values), []
    for cohort in cohorts:
        visits[cohort] += 1
        step = values[cohort] * (STATE_NUMBERS * (STATE_NUMBERS + 1) // 2) % 2**32
        outputs.append((visits[cohort] * step % 2**32 ^ values[cohort]).sum())
    return Expected(outputs)


def client_state(bench: Bench) -> None:
    clients = bench.scaled(20_000, 20)
    bench.result.title = f"{clients:,} clients with {4 * STATE_NUMBERS // 1000} kB of state each"
    path, values = inputs.integers(clients, MODULUS)
    everyone, some = np.tile(np.arange(clients), (3, 1)), _draw_cohorts(clients, clients // 10, 20)
    plans: dict[str, tuple[Array, list[Word]]] = {
        "3 rounds of all": (everyone, ["--rounds", 3]),
        "20 rounds of a tenth": (some, _cohort_options(bench, some)),
    }
    for kind in bench.queues:
        for plan, (cohorts, options) in plans.items():
            words: list[Word] = [JOBS / "states.json", "--clients", path, *options]
            run = functools.partial(_run, words + bench.queue(kind), _remembered(values, cohorts))
            [ours] = bench.race({f"fedcast, {kind}, {plan}": run}, repeats=1)
            bench.result.at_most(HEAP_MB, f"{kind}, {plan}: the largest heap", ours.heap_mb, " MB")
