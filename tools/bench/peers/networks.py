"""What the contenders on PyTorch share: the models, a client's training, and the final test."""

from typing import Any

import torch
from task import Task
from torch import nn
from torch.nn.functional import cross_entropy

RATE = 0.1
BATCH = 10

Data = dict[str, torch.Tensor]


def make_model(name: str) -> nn.Module:
    """With the same first weights every time."""
    torch.manual_seed(0)
    if name == "MLP":
        return nn.Sequential(
            *(nn.Flatten(), nn.Linear(784, 200), nn.ReLU()),
            *(nn.Linear(200, 200), nn.ReLU(), nn.Linear(200, 10)),
        )
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(512, 10)),
    )


def _data(pixels: Any, labels: Any) -> Data:
    return {"x": torch.as_tensor(pixels).view(-1, 1, 28, 28), "y": torch.as_tensor(labels).long()}


def read_clients(task: Task) -> list[Data]:
    return list(map(_data, task.load("client_pixels"), task.load("client_labels")))


def loss_of(model: nn.Module, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return cross_entropy(model(x / 255), y)


def train(model: nn.Module, data: Data) -> None:
    """One epoch of SGD."""
    optimizer = torch.optim.SGD(model.parameters(), lr=RATE)
    for x, y in zip(data["x"].split(BATCH), data["y"].split(BATCH), strict=True):
        optimizer.zero_grad()
        loss_of(model, x, y).backward()
        optimizer.step()


def save_score(task: Task, model: nn.Module) -> None:
    """The loss and the accuracy on the first test images."""
    test = _data(task.load("test_pixels")[:1000], task.load("test_labels")[:1000])
    with torch.no_grad():
        outputs = model(test["x"] / 255)
    accuracy = (outputs.argmax(1) == test["y"]).float().mean()
    task.save([[cross_entropy(outputs, test["y"]).item(), accuracy.item()]])
