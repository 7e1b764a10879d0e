"""Workloads that hold fedcast against itself."""

import contextlib
import functools
import itertools
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from . import inputs
from .answers import Expected, table_of
from .bench import EMBEDDED, Bench, stream_rounds
from .places import CORES, FEDCAST, JOBS
from .processes import Process, Tree, Word, bytes_under, execute
from .results import Timing

MODULUS, MULTIPLIER = 2**31 - 1, 48271  # Of `spin` in jobs/computations.c.


def spin_job(bench: Bench, steps: int) -> list[Word]:
    return [JOBS / "spin.json", "--server", bench.file_of(steps)]


def spun(clients: int, steps: int) -> Expected:
    _, values = inputs.integers(clients, MODULUS)
    return Expected(values * pow(MULTIPLIER, steps, MODULUS) % MODULUS)


def later_rounds(words: Sequence[Word], expected: Expected) -> Timing:
    """Times the rounds of a run after the first, which waits for the input to be read."""
    with Process([FEDCAST, "run", *words]) as process:
        times, records = zip(*stream_rounds(process), strict=True)
    expected.check_table("fedcast", table_of(records))
    return Timing(times[-1] - times[0], process.cpu_s, process.peak_mb, process.heap_mb)


def cohort(bench: Bench) -> None:
    size = 100
    many, few = bench.scaled(1_000_000, 20 * size), bench.scaled(10_000, 2 * size)
    for kind in bench.queues:
        count = bench.scaled(600 if kind == EMBEDDED else 200, 10)
        expected = Expected(np.arange(1, count + 1) * size)
        words: list[Word] = [JOBS / "sum.json", "--cohort", size, "--rounds", count]
        words += [*bench.queue(kind), "--clients"]
        large, small = bench.race(
            {
                f"{kind}, out of {population:,}": functools.partial(
                    later_rounds, [*words, inputs.ones(population)], expected
                )
                for population in (many, few)
            }
        ).values()
        what = f"A round of {size} clients: time out of {many:,} against {few:,}"
        bench.result.at_most(2, what, large.total_s / small.total_s, label=kind)


def _model_job(rounds: int) -> list[Word]:
    return [JOBS / "model.json", "--clients", inputs.ones(1000), "--cohort", 2, "--rounds", rounds]


def _stored_bytes(bench: Bench, rounds: int) -> int:
    """What a run leaves in the embedded queue, less the keys and values of its outputs."""
    queue = bench.queue(EMBEDDED, "stored")
    folder, printed = Path(str(queue[-1])), bench.path(".jsonl")
    execute([FEDCAST, "run", *_model_job(rounds), *queue], printed)
    Expected(np.arange(1, rounds + 1)).check("fedcast", printed)
    stored = bytes_under(folder)
    with contextlib.closing(sqlite3.connect(folder / "fedcast/index.db")) as index:
        query = "SELECT sum(length(key) + size) FROM records WHERE instr(key, ?)"
        return stored - int(index.execute(query, [b"/Output/"]).fetchone()[0])


def _long_run(bench: Bench, kind: str, early: int, late: int) -> None:
    """Memory swells and shrinks, so its peaks over some rounds are compared."""
    queue = bench.queue(kind, "long" if kind == EMBEDDED else "")
    memory: dict[int, dict[int, float]] = {early: defaultdict(float), late: defaultdict(float)}
    records = []
    # More rounds are asked for than are read, so that the processes are still there at the end.
    with Process([FEDCAST, "run", *_model_job(100 * late), *queue]) as process:
        tree = Tree(process.pid)
        for _, record in itertools.islice(stream_rounds(process), late):
            records.append(record)
            for end in (end for end in (early, late) if end - early // 2 < record["round"] <= end):
                for pid, now in tree.memory().items():
                    memory[end][pid] = max(memory[end][pid], now.resident_mb)
    Expected(np.arange(1, late + 1)).check_table("fedcast", table_of(records))

    what = f"A state of 0.8 MB: a process's memory at round {late:,} against {early:,}"
    growth = max(memory[late][pid] / size for pid, size in memory[early].items() if size)
    bench.result.at_most(1.1, what, growth, label=kind)


def rounds(bench: Bench) -> None:
    early, late = bench.scaled(100, 4), bench.scaled(1000, 20)
    for kind in bench.queues:
        _long_run(bench, kind, early, late)
    what = f"A state of 0.8 MB: queue bytes after {late:,} rounds against {early:,}"
    bench.result.at_most(1.1, what, _stored_bytes(bench, late) / _stored_bytes(bench, early))


def _submit_over(bench: Bench, queue: Sequence[Word], name: str) -> Timing:
    printed = bench.path(".txt")
    process = execute([FEDCAST, "submit", *spin_job(bench, 1), "--data", name, *queue], printed)
    execute([FEDCAST, "cancel", printed.read_text().strip(), *queue])
    return Timing.of(process)


def data_sets(bench: Bench) -> None:
    sizes = {"many": bench.scaled(1_000_000, 2000), "few": 1000}
    for kind in bench.queues:
        queue = bench.queue(kind, "stored")
        for name, clients in sizes.items():
            path, _ = inputs.integers(clients, MODULUS)
            execute([FEDCAST, "data", "add", name, "--type", "int32", "--clients", path, *queue])
            run: list[Word] = [FEDCAST, "run", *spin_job(bench, 1), "--data", name, *queue]
            bench.command(run, spun(clients, 1))()
        large, small = bench.race(
            {
                f"{kind}, {name}": functools.partial(_submit_over, bench, queue, name)
                for name in sizes
            }
        ).values()
        what = f"`submit --data`: time over {sizes['many']:,} clients against {sizes['few']:,}"
        bench.result.at_most(2, what, large.total_s / small.total_s, label=kind)


def workers(bench: Bench) -> None:
    steps, count = 500_000, bench.scaled(2000, 4)
    if CORES < 2:
        bench.result.notes.append("Two workers need two cores.")
        return
    job = [*spin_job(bench, steps), "--clients", inputs.integers(count, MODULUS)[0]]
    for kind in bench.queues:
        one, two = bench.race(
            {
                f"{kind}, {n}": bench.fedcast(kind, [*job, "--workers", n], spun(count, steps))
                for n in (1, 2)
            },
            repeats=1,
        ).values()
        what = "Pure arithmetic: time with two workers against one"
        bench.result.at_most(1 / 1.8, what, two.total_s / one.total_s, label=kind)
