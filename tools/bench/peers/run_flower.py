"""Flower's FedAvg in its simulation on Ray, with an actor for each core."""

from typing import Any

import flower_client
import networks
from flwr.app import ArrayRecord, ConfigRecord, RecordDict
from flwr.serverapp import ServerApp
from flwr.serverapp.strategy import FedAvg
from flwr.simulation import run_simulation
from task import Task, main


class Planned(FedAvg):  # type: ignore[misc]
    """There is a node for each place in the cohort, which is told what client it is."""

    def __init__(self, task: Task) -> None:
        self._folder, self.cohorts = str(task.folder), task.load("plan")["members"].tolist()
        nodes = len(self.cohorts[0])
        super().__init__(fraction_evaluate=0, min_train_nodes=nodes, min_available_nodes=nodes)

    def configure_train(self, server_round: int, arrays: Any, config: Any, grid: Any) -> Any:
        messages = list(super().configure_train(server_round, arrays, config, grid))
        for message, who in zip(messages, self.cohorts[server_round - 1], strict=True):
            own = ConfigRecord({"folder": self._folder, "client": who})
            message.content = RecordDict({"arrays": arrays, "config": own})
        return messages


def fedavg(task: Task) -> None:
    server, strategy = ServerApp(), Planned(task)

    def serve(grid: Any, _context: Any) -> None:
        model = networks.make_model(task.settings["model"])
        result = strategy.start(grid, ArrayRecord(model.state_dict()), len(strategy.cohorts))
        model.load_state_dict(result.arrays.to_torch_state_dict())
        networks.save_score(task, model)

    server.main()(serve)
    ray = {"num_cpus": task.cores, "include_dashboard": False, "log_to_driver": False}
    backend = {"client_resources": {"num_cpus": 1, "num_gpus": 0}, "init_args": ray}
    run_simulation(server, flower_client.app, len(strategy.cohorts[0]), backend_config=backend)


if __name__ == "__main__":
    main(fedavg)
