"""Workloads that hold fedcast against itself, or against its bare queue."""

import contextlib
import functools
import itertools
import shutil
import sqlite3
import uuid
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from . import inputs
from .answers import Expected, table_of
from .bench import EMBEDDED, KAFKA, Bench, stream_rounds
from .places import CORES, FEDCAST, FLOOR, JOBS
from .processes import Process, Tree, Word, bytes_under, execute, output_of
from .results import Timing

MODULUS, MULTIPLIER = 2**31 - 1, 48271  # Of `spin` in jobs/computations.c.
KEYS_A_CLIENT = 50  # Of jobs/keys.json.


def _timing_of_rounds(times: Sequence[float], process: Process | None = None) -> Timing:
    """Takes when each round ended. The first tenth of them count as start-up."""
    first = len(times) // 10
    peak_mb, heap_mb = (process.peak_mb, process.heap_mb) if process else (0, 0)
    return Timing(times[-1], times[first], peak_mb, heap_mb)


def _timed_rounds(count: int) -> int:
    return count - 1 - count // 10


def _follow(words: Sequence[Word], rounds: int, cohort: int) -> Timing:
    """Times the rounds of sum.json as a command prints them."""
    with Process(words) as process:
        times, records = zip(*stream_rounds(process), strict=True)
    Expected(np.arange(1, rounds + 1) * cohort).check_table("fedcast", table_of(records))
    return _timing_of_rounds(times, process)


def _empty_rounds(queue: Sequence[Word], rounds: int) -> Timing:
    job: list[Word] = [JOBS / "sum.json", "--clients", inputs.ones(1), "--rounds", rounds]
    run = output_of([FEDCAST, "submit", *job, *queue])
    timing = _follow([FEDCAST, "results", run, "--wait", *queue], rounds, 1)
    return Timing(timing.total_s, timing.startup_s)


def _laps(words: Sequence[Word]) -> Timing:
    times = np.array(output_of([FLOOR, *words]).split(), dtype=float)
    return _timing_of_rounds((times - times[0]).tolist())


def empty_round(bench: Bench) -> None:
    result, rounds = bench.result, bench.scaled(500, 20)
    result.title = f"An empty round, warm workers, {rounds} rounds"
    for kind in bench.queues:
        if kind == EMBEDDED:
            floors = {"plain sends": lambda: _laps(["embedded-hops", bench.path(), rounds])}
        else:
            ring: list[Word] = ["kafka-hops", bench.broker.address, bench.queue(KAFKA)[-1], rounds]
            floors = {
                "plain sends": functools.partial(_laps, [*ring, "plain"]),
                "one transaction": functools.partial(_laps, [*ring, "transaction"]),
            }
        queue = bench.queue(kind, "standing")
        contenders = {f"fedcast, {kind}": functools.partial(_empty_rounds, queue, rounds)}
        with bench.workers(queue, ["all"]):
            _empty_rounds(queue, 20)
            [ours] = bench.race(contenders)
        bare = bench.race({f"{kind} floor, {how}": each for how, each in floors.items()})
        result.beside(f"{kind}: one round", 1000 * ours.steady_s / _timed_rounds(rounds), " ms")
        what = f"{kind}: time against 4 bare hops"
        result.at_most(2, what, ours.steady_s / bare[0].steady_s)
        if kind == KAFKA:
            result.beside(f"{what}, one a transaction", ours.steady_s / bare[1].steady_s)


def cohort(bench: Bench) -> None:
    size, count = 100, bench.scaled(200, 10)
    populations = bench.scaled(1_000_000, 20 * size), bench.scaled(10_000, 2 * size)
    bench.result.title = f"A cohort of {size}, {count} rounds"
    for kind in bench.queues:
        words: list[Word] = [FEDCAST, "run", JOBS / "sum.json", "--cohort", size, "--rounds", count]
        words += [*bench.queue(kind), "--clients"]
        large, small = bench.race(
            {
                f"fedcast, {kind}, out of {population:,}": functools.partial(
                    _follow, [*words, inputs.ones(population)], count, size
                )
                for population in populations
            }
        )
        what = f"{kind}: a round out of {populations[0]:,} against {populations[1]:,}"
        bench.result.at_most(2, what, large.steady_s / small.steady_s)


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
    times, records = [], []
    # More rounds are asked for than are read, so that the processes are still there at the end.
    with Process([FEDCAST, "run", *_model_job(100 * late), *queue]) as process:
        tree = Tree(process.pid)
        for seconds, record in itertools.islice(stream_rounds(process), late):
            times.append(seconds)
            records.append(record)
            for end in (end for end in (early, late) if end - early // 2 < record["round"] <= end):
                for pid, now in tree.memory().items():
                    memory[end][pid] = max(memory[end][pid], now.resident_mb)
    Expected(np.arange(1, late + 1)).check_table("fedcast", table_of(records))

    result = bench.result
    result.timings[f"fedcast, {kind}"] = Timing(
        times[-1], times[0], process.peak_mb, process.heap_mb
    )
    tenth = Timing(times[late // 10 - 1], times[0])
    result.timings[f"fedcast, {kind}, the first {late // 10:,} rounds"] = tenth
    against = f"at round {late:,} against {early:,}"
    growth = max(memory[late][pid] / size for pid, size in memory[early].items() if size)
    result.at_most(1.1, f"{kind}: a process's memory {against}", growth)
    what = f"{kind}: time against a tenth of the rounds"
    result.at_most(11, what, times[-1] / tenth.total_s)


def rounds(bench: Bench) -> None:
    early, late = bench.scaled(100, 4), bench.scaled(2000, 20)
    bench.result.title = f"{late:,} rounds with a state of 0.8 MB"
    for kind in bench.queues:
        _long_run(bench, kind, early, late)
    large, small = _stored_bytes(bench, late), _stored_bytes(bench, early)
    what = f"{EMBEDDED}: the queue's size after {late:,} rounds"
    bench.result.beside(what, large / 1e6, " MB")
    bench.result.at_most(1.1, f"{what} against {early:,}", large / small)


def context(bench: Bench) -> None:
    sizes = bench.scaled(50_000_000, 100), bench.scaled(5_000_000, 10)
    labels = [f"{4 * size / 1e6:g} MB" for size in sizes]
    bench.result.title = f"A context of {labels[0]} for 100 clients"
    jobs = []
    for size in sizes:
        values = np.random.default_rng(6).random(size, dtype=np.float32)
        clients, positions = inputs.integers(100, size)
        server = inputs.npy(f"context-{size}", values)
        words: list[Word] = [JOBS / "pick.json", "--server", server, "--clients", clients]
        jobs.append((words, Expected(values[positions])))
    for kind in bench.queues:
        large, small = bench.race(
            {
                f"fedcast, {kind}, {label}": bench.fedcast(kind, *job, ".avro")
                for label, job in zip(labels, jobs, strict=True)
            }
        )
        what = f"{kind}: time against a tenth of the context"
        bench.result.against_itself(what, "at most", 11, (large, small))


def _sum_by_key(bench: Bench, kind: str, clients: int, stored: dict[int, int]) -> Timing:
    """Notes the size of the run's recording: nothing of its one round is freed."""
    path, values = inputs.integers(clients, MODULUS)
    queue, run = bench.queue(kind, "keys"), uuid.uuid4().hex
    printed, recording = bench.path(".jsonl"), bench.path()
    job: list[Word] = [JOBS / "keys.json", "--clients", path, "--shard-size", 25]
    process = execute([FEDCAST, "run", *job, "--run-id", run, *queue], printed)
    totals = [KEYS_A_CLIENT * len(np.unique(values)), KEYS_A_CLIENT * clients]
    Expected([totals]).check(f"fedcast ({kind})", printed)
    execute([FEDCAST, "record", run, "--out", recording, *queue])
    stored[clients] = bytes_under(recording)
    shutil.rmtree(recording)
    return Timing.of(process)


def keys(bench: Bench) -> None:
    many, few = bench.scaled(400_000, 100), bench.scaled(40_000, 10)
    result = bench.result
    result.title = f"A sum_by_key of {KEYS_A_CLIENT * many:,} keys"
    for kind in bench.queues:
        stored: dict[int, int] = {}
        large, small = bench.race(
            {
                f"fedcast, {kind}, {KEYS_A_CLIENT * clients:,} keys": functools.partial(
                    _sum_by_key, bench, kind, clients, stored
                )
                for clients in (many, few)
            },
            repeats=1,
        )
        against = "against a tenth of the keys"
        result.beside(f"{kind}: written to the queue", stored[many] / 1e6, " MB")
        result.at_most(11, f"{kind}: written to the queue, {against}", stored[many] / stored[few])
        result.at_most(1.25, f"{kind}: memory {against}", large.peak_mb / max(small.peak_mb, 1))
        result.against_itself(f"{kind}: time {against}", "at most", 12, (large, small))


def workers(bench: Bench) -> None:
    steps, count = 500_000, bench.scaled(2000, 4)
    bench.result.title = f"Compute-bound, {count:,} clients"
    if CORES < 2:
        bench.result.notes.append("Two workers need two cores.")
        return
    clients, values = inputs.integers(count, MODULUS)
    expected = Expected(values * pow(MULTIPLIER, steps, MODULUS) % MODULUS)
    job: list[Word] = [JOBS / "spin.json", "--server", bench.file_of(steps), "--clients", clients]
    for kind in bench.queues:
        one, two = bench.race(
            {
                f"fedcast, {kind}, {label}": bench.fedcast(kind, [*job, "--workers", n], expected)
                for n, label in ((1, "one worker"), (2, "two workers"))
            }
        )
        bench.result.against_itself(f"{kind}: two workers against one", "at least", 1.8, (one, two))
