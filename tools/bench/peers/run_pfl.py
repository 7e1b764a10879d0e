"""pfl-research's simulated backend, with NumPy models."""

import itertools
import timeit
from collections.abc import Callable, Iterable
from typing import Any

import models
import numpy as np
from pfl.aggregate.simulate import SimulatedBackend
from pfl.algorithm.base import FederatedAlgorithm, NNAlgorithmParams
from pfl.common_types import Population
from pfl.context import CentralContext
from pfl.data.dataset import Dataset
from pfl.data.federated_dataset import FederatedDataset
from pfl.hyperparam import ModelHyperParams
from pfl.internal.ops import numpy_ops
from pfl.internal.ops.selector import set_framework_module
from pfl.metrics import Metrics
from pfl.stats import MappedVectorStatistics
from task import Array, Task, main
from threadpoolctl import ThreadpoolController

Arrays = dict[str, Array]


class Rounds(FederatedAlgorithm):  # type: ignore[misc]
    """Each round runs `work` on a cohort, and gives `update` the weighted mean of its results.
    pfl's own FederatedAveraging does the same, but only for PyTorch, TensorFlow and MLX models."""

    def __init__(self, work: Callable[[Any], Arrays], update: Callable[[Any], None]) -> None:
        super().__init__()
        self._work, self._update = work, update

    def get_next_central_contexts(self, model: Any, iteration: int, params: Any, *_: Any) -> Any:
        if iteration == params.central_num_iterations:
            return None, model, Metrics()
        context = CentralContext(
            current_central_iteration=iteration,
            do_evaluation=False,
            cohort_size=params.train_cohort_size,
            population=Population.TRAIN,
            algorithm_params=params,
            model_train_params=ModelHyperParams(),
            model_eval_params=None,
            seed=0,
        )
        return (context,), model, Metrics()

    def simulate_one_user(self, _model: Any, dataset: Any, _context: Any) -> Any:
        statistics = MappedVectorStatistics(self._work(dataset))
        statistics.reweight(len(dataset))
        return statistics, Metrics()

    def process_aggregated_statistics(self, _context: Any, _: Any, model: Any, total: Any) -> Any:
        total.average()
        self._update(total)
        return model, Metrics()

    def go(self, datasets: Iterable[Any], rounds: int, cohort: int) -> None:
        set_framework_module(numpy_ops)
        remaining = iter(datasets)
        users = FederatedDataset(lambda _: next(remaining), itertools.count().__next__)
        params = NNAlgorithmParams(rounds, rounds, cohort, 0)
        backend = SimulatedBackend(users, users)
        self.run(params, backend, None, ModelHyperParams(), send_metrics_to_platform=False)


def _fastest_threads(task: Task, sample: Callable[[], object]) -> Callable[[], Any]:
    """Gives a context for BLAS to work in. Small products may be faster on one thread."""
    pools = ThreadpoolController()

    def seconds(threads: int) -> float:
        with pools.limit(limits=threads):
            return min(timeit.repeat(sample, number=1, repeat=3))

    best = min((1, task.cores), key=seconds)
    return lambda: pools.limit(limits=best)


def fashion(task: Task) -> None:
    pixels, labels = task.load("client_pixels"), task.load("client_labels")
    server = task.load("test_pixels"), task.load("test_labels")
    scores = []

    def work(dataset: Any) -> Arrays:
        scores.append(models.score_linear(weights, *dataset.raw_data))
        return {"score": scores[-1].copy()}

    with task.steady():
        weights = models.fit_linear(*server)
        datasets = map(Dataset, zip(pixels, labels, strict=True))
        Rounds(work, lambda _: None).go(datasets, 1, len(labels))
    task.save(scores)


def fedavg(task: Task) -> None:
    pixels, labels = task.load("client_pixels"), task.load("client_labels")
    test = models.TestSet(task.load("test_pixels"), task.load("test_labels"))
    plan = dict(task.load("plan"))
    weights, members, curve = plan["weights"], plan["members"], []
    sample = weights.copy(), pixels[0][:50], labels[0][:50]
    threads = _fastest_threads(task, lambda: models.train_network(*sample))

    def work(dataset: Any) -> Arrays:
        trained = weights.copy()
        with threads():
            loss = models.train_network(trained, *dataset.raw_data)
        return {"weights": trained, "loss": np.array([loss])}

    def update(mean: Any) -> None:
        weights[:] = mean["weights"]
        curve.append([mean["loss"][0], *test.score(weights)])

    turns = zip(members.ravel(), plan["orders"].reshape(members.size, -1), strict=True)
    datasets = (Dataset((pixels[who][order], labels[who][order])) for who, order in turns)
    with task.steady():
        Rounds(work, update).go(datasets, *members.shape)
    task.save(curve)


if __name__ == "__main__":
    main(fashion, fedavg)
