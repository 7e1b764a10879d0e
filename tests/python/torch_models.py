"""Models, clients and a plain PyTorch loop for the tests of fedcast.torch."""

import copy

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy


def make_cnn(dropout):
    torch.manual_seed(0)
    return nn.Sequential(
        *(nn.Conv2d(1, 4, 3, bias=False), nn.BatchNorm2d(4), nn.Tanh(), nn.AvgPool2d(2)),
        *(nn.Flatten(), nn.Dropout(dropout), nn.Linear(36, 3)),
    )


def make_clients(sizes, seed=0):
    generator = np.random.default_rng(seed)
    clients = {}
    for index, size in enumerate(sizes):
        y = generator.integers(3, size=size)
        x = generator.normal(size=(size, 1, 8, 8)) + y.reshape(-1, 1, 1, 1)
        clients[f"c{index}"] = {"x": x.astype(np.float32), "y": y}
    return clients


def descend(model, loss, rate):
    """SGD by hand, as each process takes seconds to load what torch.optim needs."""
    model.zero_grad()
    loss.backward()
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.grad is not None:
                parameter -= rate * parameter.grad


def train(model, data):
    for x, y in zip(data["x"].split(4), data["y"].split(4), strict=True):
        loss = cross_entropy(model(x), y)
        descend(model, loss, 0.1)
    return {"loss": loss}


def evaluate(model, data):
    logits = model(data["x"])
    right = logits.argmax(1) == data["y"]
    return {"loss": cross_entropy(logits, data["y"]), "accuracy": right.float().mean()}


def tensors(data):
    return {name: torch.tensor(array) for name, array in data.items()}


def weighted_mean(dicts, clients):
    sizes = [len(data["y"]) for data in clients]
    return {
        name: sum(n * each[name].detach().double() for n, each in zip(sizes, dicts, strict=True))
        / sum(sizes)
        for name in dicts[0]
    }


def train_each(model, function, clients):
    """The state_dict and the metrics of each client."""
    models = [copy.deepcopy(model).train() for _ in clients]
    metrics = [function(each, tensors(data)) for each, data in zip(models, clients, strict=True)]
    return [each.state_dict() for each in models], metrics


def plain_round(model, function, clients):
    """The clients' mean state_dict and mean metrics."""
    states, metrics = train_each(model, function, clients)
    mean = weighted_mean(states, clients)
    for name, tensor in model.state_dict().items():
        if not tensor.is_floating_point():
            mean[name] = mean[name].round()
    return mean, weighted_mean(metrics, clients)
