"""Workloads whose computations are those of a framework."""

import functools
import os
import sys
from collections.abc import Callable

from . import inputs, peers
from .answers import Expected, read
from .bench import EMBEDDED, Bench
from .learning import COHORT, Training
from .peers import TFF, Peer
from .places import BUILD, FEDCAST, ROOT, TENSORFLOW_ENGINE
from .processes import Word, execute
from .results import Timing

LOOP = Peer("torch", "a plain PyTorch loop", setup="ops/setup-python")
PFL = Peer("pfl", "pfl 0.6.0", setup="tools/bench/peers/setup-pfl")
FLOWER = Peer("flower", "Flower 1.42.0", setup="ops/setup-python")
FEDCAST_TORCH = Peer("fedcast", "fedcast", setup="ops/setup-python")

TORCH_TARGETS = {LOOP.title: 1 / 0.9, PFL.title: 1, FLOWER.title: 1 / 2}
TORCH_ROUNDS = {"MLP": 60, "CNN": 15}
TORCH_TOLERANCE = 0.02  # For the last test's loss and accuracy; training magnifies rounding.


def pytorch(model: str, bench: Bench) -> None:
    if not bench.has(LOOP):
        return
    training, folder = Training(bench, bench.scaled(TORCH_ROUNDS[model], 2)), bench.path()
    settings = {**training.files(), "model": model, "library": BUILD / "libfedcast.so"}
    first_run = [peers.run(LOOP, "fedavg", settings, folder)]  # It gives the score, and counts too.
    expected = Expected(read(folder / "results.npy"), TORCH_TOLERANCE)
    again = bench.peer(LOOP, "fedavg", settings, expected)[LOOP.title]
    loop = {LOOP.title: lambda: first_run.pop() if first_run else again()}
    ours = bench.peer(FEDCAST_TORCH, "fedavg", settings, expected)
    times = bench.race(loop | ours, min(2, bench.settings.repeats))
    for peer in (PFL, FLOWER):
        with bench.attempt():
            times |= bench.race(bench.peer(peer, "fedavg", settings, expected), 1)
    title = f"FedAvg in PyTorch, {model}, {training.rounds} rounds of {COHORT} clients"
    own = times.pop(FEDCAST_TORCH.title)
    bench.result.compare(title, own, times, TORCH_TARGETS, is_headline=True)


def python(bench: Bench) -> None:
    count, out = bench.scaled(1_000_000), bench.path(".jsonl")
    clients, values = inputs.integers(count, 2**30)
    job: list[Word] = [ROOT / "tools/bench/jobs/python", "--server", bench.file_of(7)]
    expected = Expected(values + 7)

    def contend() -> Timing:
        out.unlink(missing_ok=True)
        words: list[Word] = [FEDCAST, "run", *job, "--clients", clients, "--out", out]
        process = execute(words, env={**os.environ, "FEDCAST_PYTHON": sys.executable})
        expected.check("fedcast", out)
        return Timing.of(process)

    [ours] = bench.race({"fedcast": contend}).values()
    what = f"A trivial Python function, {count:,} clients: CPU time a client"
    bench.result.at_most(10, what, 1e6 * ours.cpu_s / count, " µs")


def exported(bench: Bench) -> None:
    if not bench.has(TFF):
        return
    if not TENSORFLOW_ENGINE.exists():
        bench.result.notes.append("`exported` needs the engine: run `ops/setup tensorflow`.")
        return
    training, folder = Training(bench, bench.scaled(100, 2)), bench.path()
    files = training.files()
    peers.run(TFF, "export", files, folder)
    tff = peers.run(TFF, "train", files, folder)
    expected = training.expect(read(folder / "results.npy"), ("client_work", "train", "loss"))
    clients = inputs.batched_clients(training.pixels, training.labels)
    job: list[Word] = [folder / "job", "--clients", clients, *training.options]
    [ours] = bench.race({"fedcast": bench.fedcast(EMBEDDED, job, expected)}, 1).values()
    title = f"Exported TFF FedAvg, {training.rounds} rounds of {COHORT} clients"
    bench.result.compare(title, ours, {TFF.title: tff}, {TFF.title: 1 / 2.5}, is_headline=True)


PEERS = (LOOP, PFL, FLOWER)
WORKLOADS: dict[str, Callable[[Bench], None]] = {
    "torch-mlp": functools.partial(pytorch, "MLP"),
    "torch-cnn": functools.partial(pytorch, "CNN"),
    "exported": exported,
    "python": python,
}
