"""Workloads whose computations are those of a framework."""

from collections.abc import Callable

from . import inputs, peers
from .answers import read
from .bench import EMBEDDED, Bench
from .learning import COHORT, Training
from .peers import TFF, Peer
from .places import TENSORFLOW_ENGINE
from .processes import Word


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


PEERS: tuple[Peer, ...] = ()
WORKLOADS: dict[str, Callable[[Bench], None]] = {"exported": exported}
