"""A plain PyTorch loop, forked into a process for each core. They add up in shared memory."""

import multiprocessing
import os

# torch.set_num_threads would not outlast the fork, and OpenMP's threads would then spin.
os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"

import networks
import torch
from task import Task, main


def fedavg(task: Task) -> None:
    model, clients = networks.make_model(task.settings["model"]), networks.read_clients(task)
    cohorts = task.load("plan")["members"]
    weights = [parameter.detach() for parameter in model.parameters()]
    sums = [torch.zeros(task.cores, *each.shape).share_memory_() for each in weights]
    forking = multiprocessing.get_context("fork")
    barrier = forking.Barrier(task.cores, timeout=120)

    def work(rank: int) -> list[torch.Tensor]:
        mean = [each.clone() for each in weights]
        for cohort in cohorts:
            for total in sums:
                total[rank].zero_()
            for who in cohort[rank :: task.cores]:
                torch._foreach_copy_(weights, mean)
                networks.train(model, clients[who])
                torch._foreach_add_([total[rank] for total in sums], weights)
            barrier.wait()
            mean = [total.sum(0) / len(cohort) for total in sums]
            barrier.wait()
        return mean

    others = [forking.Process(target=work, args=[rank]) for rank in range(1, task.cores)]
    for process in others:
        process.start()
    torch._foreach_copy_(weights, work(0))
    networks.save_score(task, model)


if __name__ == "__main__":
    main(fedavg)
