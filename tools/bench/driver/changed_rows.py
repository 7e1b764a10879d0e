"""Runs that change rows: of a table in the database, or the clients' states."""

import functools
import json
from pathlib import Path

import numpy as np

from . import inputs
from .answers import Array, Expected
from .bench import EMBEDDED, Bench
from .contexts import HEAP_MB
from .places import JOBS
from .processes import Word, bytes_under
from .scaling import MODULUS, later_rounds

COHORT = 100
STATE_NUMBERS = 25_000  # Of jobs/states.json.


def draw_cohorts(clients: int, size: int, rounds: int) -> Array:
    random = np.random.default_rng(7)
    return np.array([random.choice(clients, size, replace=False) for _ in range(rounds)])


def cohort_options(bench: Bench, cohorts: Array) -> list[Word]:
    path = bench.path(".jsonl")
    path.write_text("".join(f"{json.dumps(each)}\n" for each in cohorts.astype(str).tolist()))
    return ["--cohorts", path, "--rounds", len(cohorts)]


class TableTraining:
    """The arguments of jobs/table.json, and what NumPy makes of the same training."""

    def __init__(self, bench: Bench, rows: int, clients: int, rounds: int) -> None:
        path, keys = inputs.zipf_keys(clients, rows)
        cohorts = draw_cohorts(clients, COHORT, rounds)
        self.words: list[Word] = [JOBS / "table.json", "--db", inputs.embedding_database(rows)]
        self.words += ["--clients", path, *cohort_options(bench, cohorts)]

        changed = np.unique(keys[cohorts])
        table, outputs = (64 * inputs.embedding_rows(changed)).astype(np.int64), []
        for cohort in cohorts:
            places, uses = np.unique(np.searchsorted(changed, keys[cohort]), return_counts=True)
            totals = table[places] * uses[:, None]
            table[places] = (2 * table[places] + totals + 1) % 251
            outputs.append(totals.sum() / 64)
        self.expected = Expected(outputs)

    def stored_bytes(self, bench: Bench) -> int:
        """What a run leaves in the embedded queue."""
        queue = bench.queue(EMBEDDED, "stored")
        later_rounds([*self.words, *queue], self.expected)
        return bytes_under(Path(str(queue[-1])))


def table(bench: Bench) -> None:
    result, rounds = bench.result, bench.scaled(100, 3)
    many, few = bench.scaled(10_000_000, 10_000), bench.scaled(10_000, 1000)
    clients = bench.scaled(10_000, 2 * COHORT)
    trainings = {rows: TableTraining(bench, rows, clients, rounds) for rows in (many, few)}
    what = f"Training a table of {many:,} rows"
    for kind in bench.queues:
        large, small = bench.race(
            {
                f"{kind}, {rows:,} rows": functools.partial(
                    later_rounds, [*training.words, *bench.queue(kind)], training.expected
                )
                for rows, training in trainings.items()
            },
            repeats=1,
        ).values()
        result.at_most(HEAP_MB, f"{what}: heap", large.heap_mb, " MB", kind)
        against = f"{what}: a round's time against {few:,} rows"
        result.at_most(2, against, large.total_s / small.total_s, label=kind)

    counts = bench.scaled(200, 3), bench.scaled(20, 2)
    long, short = (TableTraining(bench, few, COHORT, each).stored_bytes(bench) for each in counts)
    what = f"Training the same rows: queue bytes after {counts[0]} rounds against {counts[1]}"
    result.at_most(1.1, what, long / short)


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
    path, values = inputs.integers(clients, MODULUS)
    words: list[Word] = [JOBS / "states.json", "--clients", path, "--rounds", 2]
    expected = _remembered(values, np.tile(np.arange(clients), (2, 1)))
    what = f"{clients:,} clients with {4 * STATE_NUMBERS // 1000} kB of state each: heap"
    for kind in bench.queues:
        [ours] = bench.race({kind: bench.fedcast(kind, words, expected)}, repeats=1).values()
        bench.result.at_most(HEAP_MB, what, ours.heap_mb, " MB", kind)
