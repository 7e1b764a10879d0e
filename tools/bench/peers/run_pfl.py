"""pfl-research's FederatedAveraging of a PyTorchModel, distributed over a process for each core."""

import os
import subprocess
import sys
from typing import Any

from task import Task, main

FIRST_PORT = 8081  # The network namespace is this run's own.


def _train(task: Task) -> None:
    # Importing pfl's PyTorch module joins the other processes.
    import networks
    import torch
    from pfl.aggregate.simulate import SimulatedBackend
    from pfl.algorithm import FederatedAveraging, NNAlgorithmParams
    from pfl.data.dataset import Dataset
    from pfl.data.federated_dataset import FederatedDataset
    from pfl.hyperparam import NNTrainHyperParams
    from pfl.model.pytorch import PyTorchModel

    network: Any = networks.make_model(task.settings["model"])
    network.loss = lambda x, y: networks.loss_of(network, x, y)
    network.metrics = lambda x, y: {}
    model = PyTorchModel(network, torch.optim.SGD, torch.optim.SGD(network.parameters(), lr=1))
    clients, cohorts = networks.read_clients(task), task.load("plan")["members"]
    rounds, cohort = cohorts.shape
    users = FederatedDataset(
        lambda who: Dataset((clients[who]["x"], clients[who]["y"])), iter(cohorts.flat).__next__
    )
    FederatedAveraging().run(
        NNAlgorithmParams(rounds, rounds, cohort, val_cohort_size=0),
        SimulatedBackend(users, users),
        model,
        NNTrainHyperParams(
            local_num_epochs=1, local_learning_rate=networks.RATE, local_batch_size=networks.BATCH
        ),
        send_metrics_to_platform=False,
    )
    if os.environ["PFL_WORKER_RANK"] == "0":
        networks.save_score(task, network)


def fedavg(task: Task) -> None:
    others = []
    if "PFL_WORKER_RANK" not in os.environ:
        addresses = ",".join(f"127.0.0.1:{FIRST_PORT + rank}" for rank in range(task.cores))
        os.environ.update(PFL_WORKER_RANK="0", PFL_WORKER_ADDRESSES=addresses)
        os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", GLOO_SOCKET_IFNAME="lo")
        for rank in range(1, task.cores):
            environment = {**os.environ, "PFL_WORKER_RANK": str(rank)}
            others.append(subprocess.Popen([sys.executable, *sys.argv], env=environment))
    _train(task)
    if any(process.wait() for process in others):
        raise RuntimeError("another of pfl's processes failed")


if __name__ == "__main__":
    main(fedavg)
