"""Workloads of many light clients."""

from . import inputs
from .answers import Expected
from .bench import EMBEDDED, Bench
from .places import JOBS
from .processes import Word


def totals_job(clients: int) -> tuple[list[Word], Expected]:
    csv, totals = inputs.purchases(clients)
    words: list[Word] = [JOBS / "totals.json", "--client-column", "client", "--clients", csv]
    return words, Expected(totals, 1e-8)


def totals(bench: Bench) -> None:
    job = totals_job(bench.scaled(1_000_000, 10))
    [ours] = bench.race({"fedcast": bench.fedcast(EMBEDDED, *job)}).values()
    bench.result.at_most(64, "Count and sum: memory", ours.peak_mb, " MB")


def select(bench: Bench) -> None:
    clients, rows = bench.scaled(100_000), bench.scaled(1_000_000)
    path, _, sums = inputs.zipf_keys(clients, rows)
    words: list[Word] = [JOBS / "embed.json", "--db", inputs.embedding_database(rows)]
    ours = bench.fedcast(EMBEDDED, [*words, "--clients", path], Expected(sums), ".avro")
    bench.race({"fedcast": ours})
