"""Submitting over a stored data set, which should cost the same however large that is."""

import functools
from collections.abc import Sequence

from . import inputs
from .answers import Expected
from .bench import Bench
from .places import FEDCAST, JOBS
from .processes import Word, execute, output_of
from .results import Timing
from .scaling import MODULUS, MULTIPLIER

FEW, MANY = 1000, 1_000_000


def _job(bench: Bench) -> list[Word]:
    return [JOBS / "spin.json", "--server", bench.file_of(1)]


def _add(queue: Sequence[Word], name: str, clients: int) -> Timing:
    path, _ = inputs.integers(clients, MODULUS)
    words: list[Word] = [name, "--job", JOBS / "spin.json", "--clients", path]
    return Timing.of(execute([FEDCAST, "data", "add", *words, *queue]))


def _submit(bench: Bench, queue: Sequence[Word], name: str) -> Timing:
    printed = bench.path(".txt")
    process = execute([FEDCAST, "submit", *_job(bench), "--data", name, *queue], printed)
    execute([FEDCAST, "cancel", printed.read_text().strip(), *queue])
    return Timing.of(process)


def _check(bench: Bench, queue: Sequence[Word], name: str, clients: int) -> None:
    out = bench.path(".jsonl")
    output_of([FEDCAST, "run", *_job(bench), "--data", name, "--out", out, *queue])
    _, values = inputs.integers(clients, MODULUS)
    Expected(values * MULTIPLIER % MODULUS).check("fedcast", out)


def data_sets(bench: Bench) -> None:
    sizes = {"many": bench.scaled(MANY, 2 * FEW), "few": FEW}
    bench.result.title = f"Submitting over a data set of {sizes['many']:,} clients"
    for kind in bench.queues:
        queue = bench.queue(kind, "stored")
        for name, clients in sizes.items():
            label = f"fedcast, {kind}, adding {clients:,} clients"
            bench.race({label: functools.partial(_add, queue, name, clients)}, 1)
        submissions = {
            f"fedcast, {kind}, submitting over {clients:,}": functools.partial(
                _submit, bench, queue, name
            )
            for name, clients in sizes.items()
        }
        large, small = bench.race(submissions, bench.many_repeats)
        what = f"{kind}: submitting over {sizes['many']:,} clients against {FEW:,}"
        bench.result.at_most(2, what, large.total_s / small.total_s)
        for name, clients in sizes.items():
            _check(bench, queue, name, clients)
