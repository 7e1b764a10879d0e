"""Many runs on one standing worker: what they cost, and what they do to a small one."""

import functools
import time
from collections.abc import Sequence

from . import inputs
from .bench import Bench
from .places import FEDCAST
from .processes import Process, Tree, Word, execute, output_of
from .results import Timing
from .scaling import MODULUS, spin_job, spun

STEPS = 100_000  # For each client of jobs/spin.json.
SHARD = 50
FEW, MANY = 5, 50


def _submit(bench: Bench, queue: Sequence[Word], clients: int, shard: int = SHARD) -> str:
    job = [*spin_job(bench, STEPS), "--shard-size", shard]
    path, _ = inputs.integers(clients, MODULUS)
    return output_of([FEDCAST, "submit", *job, "--clients", path, *queue])


def _check(bench: Bench, queue: Sequence[Word], run: str, clients: int) -> float:
    """Waits for the run, and gives the time at which its results were there."""
    out = bench.path(".jsonl")
    execute([FEDCAST, "results", run, "--wait", "--out", out, *queue])
    ended = time.perf_counter()
    spun(clients, STEPS).check("fedcast", out)
    return ended


def _one_run(bench: Bench, queue: Sequence[Word], clients: int, shard: int) -> Timing:
    inputs.integers(clients, MODULUS)
    began = time.perf_counter()
    run = _submit(bench, queue, clients, shard)
    return Timing(_check(bench, queue, run, clients) - began)


def _cpu_s(bench: Bench, queue: Sequence[Word], worker: Process, runs: int, clients: int) -> float:
    """The worker's CPU time. Submitting is far quicker than computing, so the runs overlap."""
    before = Tree(worker.pid).cpu_s()
    ids = [_submit(bench, queue, clients) for _ in range(runs)]
    for run in ids:
        _check(bench, queue, run, clients)
    return max(Tree(worker.pid).cpu_s() - before, 0.01)


def _small_run(bench: Bench, kind: str, queue: Sequence[Word], shard_s: float) -> None:
    small, repeats = functools.partial(_one_run, bench, queue, 3, 1), 3 * bench.settings.repeats - 2
    [alone] = bench.race({f"{kind}, alone": small}, repeats).values()
    ids = [_submit(bench, queue, bench.scaled(20_000, 1000)) for _ in range(bench.scaled(MANY, 2))]
    [beside] = bench.race({f"{kind}, beside long runs": small}, repeats).values()
    for run in ids:
        execute([FEDCAST, "cancel", run, *queue])
    what = f"3 clients on one worker: time beside {len(ids)} long runs, less a shard, against alone"
    bench.result.at_most(3, what, (beside.total_s - shard_s) / alone.total_s, label=kind)


def neighbours(bench: Bench) -> None:
    clients = bench.scaled(10 * SHARD, SHARD)
    few, many = bench.scaled(FEW), bench.scaled(MANY, 2)
    for kind in bench.queues:
        queue = bench.queue(kind, "standing")
        with bench.workers(queue, ["all"]) as workers:
            _one_run(bench, queue, clients, SHARD)
            large, small = (_cpu_s(bench, queue, workers["all"], n, clients) for n in (many, few))
            what = f"One worker: CPU time of {many} runs at once against {few}"
            bench.result.at_most(11, what, large / small, label=kind)
            _small_run(bench, kind, queue, small * SHARD / (few * clients))
