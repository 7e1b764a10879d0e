"""Flower's simulation on Ray, with an actor for each core. One round first warms the actors."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import models
import numpy as np
from flower_clients import make_client
from flwr.clientapp import ClientApp
from flwr.common import FitIns, ndarrays_to_parameters, parameters_to_ndarrays
from flwr.server import ServerAppComponents, ServerConfig
from flwr.server.strategy import FedAvg
from flwr.serverapp import ServerApp
from flwr.simulation import run_simulation
from task import Array, Task, main

Cohort = Sequence[dict[str, Any]]


class Planned(FedAvg):  # type: ignore[misc]
    """Sends each round's planned cohort the context, which `update` then replaces."""

    def __init__(
        self,
        task: Task,
        context: Callable[[], Array],
        cohorts: Sequence[Cohort],
        update: Callable[[Any], None],
    ) -> None:
        super().__init__(fraction_evaluate=0, initial_parameters=ndarrays_to_parameters([]))
        self._task, self._context, self._update = task, context, update
        self._cohorts = [cohorts[0][: 2 * task.cores], *cohorts]
        self._nodes = max(map(len, cohorts))
        self._started = 0.0

    def configure_fit(self, server_round: int, parameters: Any, client_manager: Any) -> Any:
        cohort = self._cohorts[server_round - 1]
        nodes = client_manager.sample(len(cohort), min_num_clients=self._nodes)
        if server_round == 2:
            self._started = time.perf_counter()
        context = ndarrays_to_parameters([self._context()])
        orders = [FitIns(context, {**self._task.settings, **member}) for member in cohort]
        return list(zip(nodes, orders, strict=True))

    def aggregate_fit(self, server_round: int, results: Any, failures: Any) -> Any:
        if failures:
            raise RuntimeError(failures[0])
        if server_round > 1:
            self._update(results)
            self._task.note_steady(time.perf_counter() - self._started)
        return None, {}

    def simulate(self) -> None:
        config = ServerConfig(num_rounds=len(self._cohorts))
        resources = {"num_cpus": 1, "num_gpus": 0}
        ray = {"num_cpus": self._task.cores, "include_dashboard": False, "log_to_driver": False}
        server = ServerApp(server_fn=lambda _: ServerAppComponents(strategy=self, config=config))
        run_simulation(
            server,
            ClientApp(make_client),
            self._nodes,
            backend_config={"client_resources": resources, "init_args": ray},
        )


def _broadcast(task: Task, name: str, clients: int, context: Callable[[], Array]) -> None:
    rows: dict[int, Array] = {}

    def collect(results: Any) -> None:
        for _, reply in results:
            rows[reply.metrics["client"]] = parameters_to_ndarrays(reply.parameters)[0]

    everyone = [{"task": name, "client": who} for who in range(clients)]
    Planned(task, context, [everyone], collect).simulate()
    task.save([rows[who] for who in range(clients)])


def tiny(task: Task) -> None:
    context = np.array([task.settings["context"]], np.float32)
    _broadcast(task, "tiny", len(task.load("values")), lambda: context)


def fashion(task: Task) -> None:
    server = task.load("test_pixels"), task.load("test_labels")
    _broadcast(task, "fashion", len(task.load("client_labels")), lambda: models.fit_linear(*server))


def fedavg(task: Task) -> None:
    test = models.TestSet(task.load("test_pixels"), task.load("test_labels"))
    plan = dict(task.load("plan"))
    weights, curve = plan["weights"], []

    def update(results: Any) -> None:
        mean, _ = FedAvg().aggregate_fit(0, results, [])
        weights[:] = parameters_to_ndarrays(mean)[0]
        curve.append(
            [np.mean([reply.metrics["loss"] for _, reply in results]), *test.score(weights)]
        )

    cohorts = [
        [
            {"task": "fedavg", "client": int(who), "order": order.tobytes()}
            for who, order in zip(members, orders, strict=True)
        ]
        for members, orders in zip(plan["members"], plan["orders"], strict=True)
    ]
    Planned(task, lambda: weights, cohorts, update).simulate()
    task.save(curve)


if __name__ == "__main__":
    main(tiny, fashion, fedavg)
