"""Workloads on Fashion-MNIST."""

from collections.abc import Sequence

import numpy as np

from . import inputs
from .answers import Array, Expected, read
from .bench import EMBEDDED, Bench, Contender
from .peers import FLOWER, PFL, TFF
from .places import EXAMPLES, FLOOR, TENSORFLOW_ENGINE
from .processes import Word, execute
from .results import Timing

RIDGE = 10
WEIGHTS = 199_210
COHORT = 10


def _race_the_floor(bench: Bench, job: list[Word], floor: Contender, expected: Expected) -> Timing:
    """Gives the timing on the embedded queue."""
    ours = {f"fedcast, {kind}": bench.fedcast(kind, job, expected) for kind in bench.queues}
    least, *timings = bench.race({"floor": floor, **ours}, bench.many_repeats)
    for kind, timing in zip(bench.queues, timings, strict=True):
        what = f"{kind}: share of the floor's speed"
        target = 85 if kind == EMBEDDED else 70
        bench.result.at_least(target, what, 100 * least.total_s / timing.steady_s, "%")
        bench.result.beside(f"{what}, with start-up", 100 * least.total_s / timing.total_s, "%")
    return timings[0]


def _race_the_peers(
    bench: Bench, task: str, files: dict[str, Word], expected: Expected, ours: Timing
) -> None:
    for peer in filter(bench.has, (PFL, FLOWER, TFF)):
        repeats = bench.settings.repeats if peer is PFL else 1
        theirs = bench.peer(peer, task, files, expected, repeats=repeats)
        bench.result.at_least(3, f"speed against {peer.title}", theirs.steady_s / ours.total_s)


def _as_files(name: str, pixels: Array, labels: Array) -> dict[str, Word]:
    size = "x".join(map(str, labels.shape))
    return {
        f"{name}_pixels": inputs.npy(f"{name}-pixels-{size}", pixels),
        f"{name}_labels": inputs.npy(f"{name}-labels-{size}", labels),
    }


def _scores(server: tuple[Array, Array], pixels: Array, labels: Array) -> Array:
    """For each client: images seen and correct by class, and the squared error."""

    def features(images: Array) -> Array:
        return np.concatenate([images / 255, np.ones((*images.shape[:-1], 1))], axis=-1)

    x, one_hot = features(server[0]), np.eye(10)
    weights = np.linalg.solve(x.T @ x + RIDGE * np.eye(785), x.T @ one_hot[server[1]])
    outputs, truth = np.array([features(each) @ weights for each in pixels]), one_hot[labels]
    correct = truth * (outputs.argmax(axis=-1) == labels)[..., None]
    errors = ((outputs - truth) ** 2).sum(axis=(1, 2))
    return np.column_stack([truth.sum(axis=1), correct.sum(axis=1), errors])


def evaluated_clients(bench: Bench) -> int:
    return min(1000, bench.scaled(1000, 2))


def evaluation_job(bench: Bench) -> tuple[list[Word], dict[str, Word], Expected]:
    """Gives fedcast's arguments, the peers' files and the answer."""
    clients, pixels, labels = inputs.image_clients(evaluated_clients(bench), 60)
    test = inputs.fashion_mnist("t10k", min(10_000, bench.scaled(10_000, 100)))
    server = inputs.byte_tensors(f"test-{len(test[1])}", pixels=test[0], labels=test[1])
    job: list[Word] = [EXAMPLES / "fashion-eval", "--server", server, "--clients", clients]
    files = _as_files("client", pixels, labels) | _as_files("test", *test)
    return job, files, Expected(_scores(test, pixels, labels), 1e-6)


def fashion(bench: Bench) -> None:
    clients = evaluated_clients(bench)
    bench.result.title = f"Fashion-MNIST evaluation, {clients:,} clients"
    job, files, expected = evaluation_job(bench)
    floor = bench.command([FLOOR, "fashion", job[2], job[4]], expected)
    ours = _race_the_floor(bench, job, floor, expected)
    _race_the_peers(bench, "fashion", files, expected, ours)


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
    training = Training(bench, bench.scaled(100, 2))
    bench.result.title = f"FedAvg, {training.rounds} rounds of {COHORT} clients"
    printed = bench.path(".jsonl")
    first_run = [Timing.of(execute(training.floor, printed))]  # It gives the curve, and counts too.
    expected = training.expect(read(printed))
    again = bench.command(training.floor, expected)
    job = training.job + training.options
    ours = _race_the_floor(bench, job, lambda: first_run.pop() if first_run else again(), expected)
    _race_the_peers(bench, "fedavg", training.files(), expected, ours)


def exported(bench: Bench) -> None:
    training = Training(bench, bench.scaled(100, 2))
    bench.result.title = f"Exported TFF FedAvg, {training.rounds} rounds of {COHORT} clients"
    if not bench.has(TFF):
        bench.result.notes.append("`exported` was left out: it needs the peer `tff`.")
        return
    if not TENSORFLOW_ENGINE.exists():
        bench.result.notes.append("`exported` needs the engine: run `ops/setup tensorflow`.")
        return
    files = training.files()
    tff, folder = bench.run_peer(TFF, "export_and_train", files)
    bench.result.timings[TFF.title] = tff
    expected = training.expect(read(folder / "results.npy"), ("client_work", "train", "loss"))
    clients = inputs.batched_clients(training.pixels, training.labels)
    job: list[Word] = [folder / "job", "--clients", clients, *training.options]
    [ours] = bench.race({"fedcast, embedded": bench.fedcast(EMBEDDED, job, expected)}, 1)
    bench.result.at_least(3, f"speed against {TFF.title}", tff.steady_s / ours.total_s)
