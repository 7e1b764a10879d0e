"""Many runs on one standing worker: what they cost, and what they do to a small one."""

import functools
import time
from collections.abc import Sequence

from . import inputs
from .answers import Expected
from .bench import Bench
from .places import FEDCAST, JOBS
from .processes import Process, Tree, Word, execute, output_of
from .results import Timing
from .scaling import MODULUS, MULTIPLIER

STEPS = 100_000  # For each client of jobs/spin.json.
SHARD = 50
FEW, MANY = 5, 50


def _submit(bench: Bench, queue: Sequence[Word], clients: int, shard: int = SHARD) -> str:
    job: list[Word] = [JOBS / "spin.json", "--server", bench.file_of(STEPS), "--shard-size", shard]
    path, _ = inputs.integers(clients, MODULUS)
    return output_of([FEDCAST, "submit", *job, "--clients", path, *queue])


def _check(bench: Bench, queue: Sequence[Word], run: str, clients: int) -> float:
    """Waits for the run, and gives the time at which its results were there."""
    out = bench.path(".jsonl")
    execute([FEDCAST, "results", run, "--wait", "--out", out, *queue])
    ended = time.perf_counter()
    _, values = inputs.integers(clients, MODULUS)
    Expected(values * pow(MULTIPLIER, STEPS, MODULUS) % MODULUS).check("fedcast", out)
    return ended


def _one_run(bench: Bench, queue: Sequence[Word], clients: int, shard: int) -> Timing:
    inputs.integers(clients, MODULUS)
    began = time.perf_counter()
    run = _submit(bench, queue, clients, shard)
    return Timing(_check(bench, queue, run, clients) - began)


def _cost(bench: Bench, queue: Sequence[Word], worker: Process, runs: int, clients: int) -> Timing:
    """The worker's CPU time. Submitting is far quicker than computing, so the runs overlap."""
    before = Tree(worker.pid).cpu_s()
    ids = [_submit(bench, queue, clients) for _ in range(runs)]
    for run in ids:
        _check(bench, queue, run, clients)
    return Timing(max(Tree(worker.pid).cpu_s() - before, 0.01))


def _small_run(bench: Bench, kind: str, queue: Sequence[Word], shard_s: float) -> None:
    small = functools.partial(_one_run, bench, queue, 3, 1)
    [alone] = bench.race({f"fedcast, {kind}, 3 clients alone": small}, bench.many_repeats)
    ids = [_submit(bench, queue, bench.scaled(20_000, 1000)) for _ in range(bench.scaled(MANY, 2))]
    label = f"fedcast, {kind}, 3 clients beside {len(ids)} long runs"
    [beside] = bench.race({label: small}, bench.many_repeats)
    for run in ids:
        execute([FEDCAST, "cancel", run, *queue])
    what = f"{kind}: a small run beside {len(ids)}, less one shard, against alone"
    bench.result.at_most(3, what, (beside.total_s - shard_s) / alone.total_s)


def neighbours(bench: Bench) -> None:
    clients = bench.scaled(20 * SHARD, SHARD)
    few, many = bench.scaled(FEW), bench.scaled(MANY, 2)
    bench.result.title = f"{many} runs on one worker"
    for kind in bench.queues:
        queue = bench.queue(kind, "standing")
        with bench.workers(queue, ["all"]) as workers:
            _one_run(bench, queue, clients, SHARD)
            costs = {
                f"fedcast, {kind}, CPU time of {runs} runs": functools.partial(
                    _cost, bench, queue, workers["all"], runs, clients
                )
                for runs in (many, few)
            }
            large, small = bench.race(costs)
            what = f"{kind}: {many} runs' CPU time against {few}"
            bench.result.at_most(11, what, large.total_s / small.total_s)
            _small_run(bench, kind, queue, small.total_s * SHARD / (few * clients))
