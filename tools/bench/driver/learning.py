"""examples/fedavg against its floor, and the inputs that other contenders need to train alike."""

from collections.abc import Sequence

import numpy as np

from . import inputs
from .answers import Array, Expected, read
from .bench import EMBEDDED, KAFKA, Bench
from .places import EXAMPLES, FLOOR
from .processes import Word, execute
from .results import Timing

WEIGHTS = 199_210
COHORT = 10
LOOP = "a plain C loop"
SHARES = {EMBEDDED: 0.9, KAFKA: 0.75}  # Of the floor's speed.


def _as_files(name: str, pixels: Array, labels: Array) -> dict[str, Word]:
    size = "x".join(map(str, labels.shape))
    return {
        f"{name}_pixels": inputs.npy(f"{name}-pixels-{size}", pixels),
        f"{name}_labels": inputs.npy(f"{name}-labels-{size}", labels),
    }


def _shuffle(seed: int, count: int) -> list[int]:
    """The order in which examples/fedavg/network.c takes a client's images."""
    z = np.uint64(seed) + np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> 27)) * np.uint64(0x94D049BB133111EB)
    order = list(range(count))
    for i, draw in enumerate((z ^ (z >> 31)).tolist()):
        place = draw % (i + 1)
        order[i], order[place] = order[place], i
    return order


class Training:
    """FedAvg's inputs. Every contender has the same first weights, cohorts and orders of images."""

    def __init__(self, bench: Bench, rounds: int, test: tuple[int, int] = (10, 1000)) -> None:
        """`test` is the number of held-out clients, and of images that each has."""
        self._bench, self.rounds = bench, rounds
        clients, images = (
            min(100, bench.scaled(100, COHORT)),
            20 if bench.settings.is_smoke else 600,
        )
        self.clients, self.pixels, self.labels = inputs.image_clients(clients, images)
        self.options: list[Word] = ["--cohort", COHORT, "--rounds", rounds]
        self.test_clients, _, _ = inputs.image_clients(*test, "t10k")
        self.job: list[Word] = [EXAMPLES / "fedavg", "--clients", self.clients]
        self.job += ["--clients-of", f"evaluate={self.test_clients}"]
        self.floor: list[Word] = [FLOOR, "fedavg", self.clients, rounds, COHORT, self.test_clients]

    def expect(self, curve: Array, member: Sequence[str] = ()) -> Expected:
        """Training magnifies differences in rounding, so only the first round is held tightly."""
        tolerance = np.full((self.rounds, 1), 0.03)
        tolerance[0] = 0.003
        return Expected(curve, tolerance, member)

    def files(self) -> dict[str, Word]:
        plan, arrays = self._bench.path(), self._bench.path(".npz")
        execute([FLOOR, "fedavg-plan", self.clients, self.rounds, COHORT], plan)
        members, seeds = np.fromfile(plan, "<u8", offset=4 * WEIGHTS).reshape(-1, 2).T
        orders = np.array([_shuffle(seed, self.labels.shape[1]) for seed in seeds.tolist()])
        np.savez(
            arrays,
            weights=np.fromfile(plan, "<f4", WEIGHTS),
            members=members.astype(int).reshape(self.rounds, COHORT),
            orders=orders.reshape(self.rounds, COHORT, -1),
        )
        test = _as_files("test", *inputs.fashion_mnist("t10k", 10_000))
        return {"plan": arrays, **test, **_as_files("client", self.pixels, self.labels)}


def fedavg(bench: Bench) -> None:
    training, printed = Training(bench, bench.scaled(100, 2)), bench.path(".jsonl")
    first_run = [Timing.of(execute(training.floor, printed))]  # It gives the curve, and counts too.
    expected = training.expect(read(printed))
    again = bench.command(training.floor, expected)
    job = training.job + training.options
    ours = {kind: bench.fedcast(kind, job, expected) for kind in bench.queues}
    times = bench.race({LOOP: lambda: first_run.pop() if first_run else again(), **ours})
    for kind in bench.queues:
        title = f"FedAvg in C, {training.rounds} rounds of {COHORT} clients"
        bench.result.compare(
            title if kind == EMBEDDED else f"{title}, on Kafka",
            times[kind],
            {LOOP: times[LOOP]},
            {LOOP: 1 / SHARES[kind]},
            is_headline=True,
        )
