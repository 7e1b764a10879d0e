"""Workloads of many light clients, against DuckDB and Polars."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import inputs, rows
from .answers import Array, Checker, Expected, records
from .bench import EMBEDDED, Bench, Contender
from .peers import DUCKDB, POLARS
from .places import FEDCAST, JOBS
from .processes import Word, execute
from .results import Timing

FEDCAST_LABEL = "fedcast"
EVENTS_PER_CLIENT = 25


def job_on_rows(job: str, path: Word) -> list[Word]:
    return [JOBS / job, "--client-column", "client", "--clients", path]


def _race(
    bench: Bench, ours: Contender, task: str, files: Mapping[str, Word], expected: Checker
) -> tuple[Timing, dict[str, Timing]]:
    theirs = bench.peer(DUCKDB, task, files, expected) | bench.peer(POLARS, task, files, expected)
    timings = bench.race({FEDCAST_LABEL: ours, **theirs})
    return timings.pop(FEDCAST_LABEL), timings


def totals(bench: Bench) -> None:
    clients, result = bench.scaled(1_000_000, 10), bench.result
    title = f"Count and sum, {clients:,} clients of 10 rows"
    expected, memory = Expected(rows.totals(clients), 1e-8), f"{title}: memory"
    for name, suffix, targets in (
        ("CSV", "csv", {DUCKDB.title: 0.8, POLARS.title: 1.0}),
        ("Parquet", "parquet", {DUCKDB.title: 1.0}),
    ):
        for order in ("scattered", "adjacent"):
            path = rows.purchases(clients, suffix, order)
            run = bench.fedcast(EMBEDDED, job_on_rows("totals.json", path), expected)
            ours, theirs = _race(bench, run, "totals", {"rows": path}, expected)
            result.compare(f"{title}, {order} in {name}", ours, theirs, targets, is_headline=True)
            result.at_most(64, memory, ours.peak_mb, " MB", f"{order} {name}")

    # A data set has its rows grouped, so its peers are those that read adjacent rows.
    queue = bench.queue(EMBEDDED, "stored")
    execute([FEDCAST, "data", "add", "shop", "--job", *job_on_rows("totals.json", path), *queue])
    run = bench.fedcast(EMBEDDED, [JOBS / "totals.json", "--data", "shop", *queue], expected)
    [ours] = bench.race({FEDCAST_LABEL: run}).values()
    result.compare(f"{title}, a data set against Parquet", ours, theirs, {DUCKDB.title: 0.7})
    result.at_most(64, memory, ours.peak_mb, " MB", "data set")


@dataclass
class Counts:
    """A count for each key that has one: as rows in any order, or as one round's output."""

    counts: Array

    def check(self, who: str, path: Path) -> None:
        lines = list(records(path))
        found = np.array([list(row.values()) for row in lines[0].get("output", lines)])
        keys = np.flatnonzero(self.counts)
        expected = Expected(np.column_stack([keys, self.counts[keys]]))
        expected.check_table(who, found[np.argsort(found[:, 0])])


def users(bench: Bench) -> None:
    clients = bench.scaled(200_000, 10)
    path, counts = rows.visits(clients, EVENTS_PER_CLIENT)
    run = bench.fedcast(EMBEDDED, job_on_rows("users.json", path), Counts(counts))
    ours, theirs = _race(bench, run, "users", {"rows": path}, Counts(counts))
    title = f"Users for each key, {clients:,} clients of {EVENTS_PER_CLIENT} Zipf keys"
    bench.result.compare(title, ours, theirs, {DUCKDB.title: 1}, is_headline=True)


def sessions(bench: Bench) -> None:
    clients = bench.scaled(200_000, 10)
    path, counts = rows.events(clients, EVENTS_PER_CLIENT)
    expected = Expected(np.column_stack([np.full(clients, EVENTS_PER_CLIENT), counts]))
    run = bench.fedcast(EMBEDDED, job_on_rows("sessions.json", path), expected)
    ours, theirs = _race(bench, run, "sessions", {"rows": path}, expected)
    title = f"Sessions with `lag()`, {clients:,} clients of {EVENTS_PER_CLIENT} events"
    bench.result.compare(title, ours, theirs, {DUCKDB.title: 1.25}, is_headline=True)


def select_job(clients: int, table_rows: int) -> tuple[list[Word], Array, Expected]:
    """Gives each client's keys too."""
    path, keys = inputs.zipf_keys(clients, table_rows)
    parts = np.array_split(keys, -(-clients // 1000))
    sums = np.concatenate([inputs.embedding_rows(part).sum(axis=1) for part in parts])
    database = inputs.embedding_database(table_rows)
    return [JOBS / "embed.json", "--db", database, "--clients", path], keys, Expected(sums)


def select(bench: Bench) -> None:
    clients, table_rows = bench.scaled(100_000), bench.scaled(1_000_000)
    words, keys, expected = select_job(clients, table_rows)
    files = {"keys": rows.keys(keys, table_rows), "table": rows.embeddings(table_rows)}
    run = bench.fedcast(EMBEDDED, words, expected, ".avro")
    ours, theirs = _race(bench, run, "select", files, expected)
    title = f"Select against a join, {clients:,} clients of 32 keys, {table_rows:,} rows"
    bench.result.compare(title, ours, theirs, {DUCKDB.title: 1}, is_headline=True)
