"""fedcast itself, as a Python program that is timed like the peers."""

import os

import fedcast
import fedcast.torch
import networks
from task import Task, main


def fedavg(task: Task) -> None:
    os.environ["FEDCAST_LIBRARY"] = task.settings["library"]
    model, clients = networks.make_model(task.settings["model"]), networks.read_clients(task)
    rounds, cohort = task.load("plan")["members"].shape
    job = fedcast.torch.fedavg(model, networks.train, sample=clients[0])
    results = fedcast.run(job, clients, rounds=rounds, cohort=cohort)
    model.load_state_dict(fedcast.torch.state_dict(model, results.state))
    networks.save_score(task, model)


if __name__ == "__main__":
    main(fedavg)
