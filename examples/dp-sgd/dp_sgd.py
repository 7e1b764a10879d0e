"""The computations of job.json. The state is the network's weights, as one vector."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

RATE = 0.25
MEAN, DEVIATION = 0.1307, 0.3081  # Of MNIST's pixels; taken as public, as Opacus does.


def new_network() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 16, 8, stride=2, padding=3),
        nn.ReLU(),
        nn.MaxPool2d(2, stride=1),
        nn.Conv2d(16, 32, 4, stride=2),
        nn.ReLU(),
        nn.MaxPool2d(2, stride=1),
        nn.Flatten(),
        nn.Linear(512, 32),
        nn.ReLU(),
        nn.Linear(32, 10),
    )


NETWORK = new_network()


def layers_of(weights: Any) -> dict[str, Tensor]:
    shapes = dict(NETWORK.named_parameters())
    pieces = torch.as_tensor(weights).split([each.numel() for each in shapes.values()])
    return {name: piece.view_as(shapes[name]) for name, piece in zip(shapes, pieces, strict=True)}


def logits(layers: dict[str, Tensor], pixels: Tensor) -> Any:
    images = (pixels.view(-1, 1, 28, 28) / 255 - MEAN) / DEVIATION
    return torch.func.functional_call(NETWORK, layers, images)


def loss(layers: dict[str, Tensor], pixels: Tensor, labels: Tensor) -> Any:
    return functional.cross_entropy(logits(layers, pixels), labels.long())


def initialize() -> Any:
    return nn.utils.parameters_to_vector(new_network().parameters())


def gradients(clients: list[Any], weights: Any) -> list[Any]:
    """Every client's own gradient, in one pass."""
    pixels = torch.stack([torch.as_tensor(client["pixels"]) for client in clients])
    labels = torch.stack([torch.as_tensor(client["label"]) for client in clients])
    each = torch.vmap(torch.func.grad(loss), (None, 0, 0))(layers_of(weights), pixels, labels)
    rows = torch.cat([layer.flatten(1) for layer in each.values()], dim=1)
    return [(row, 1.0) for row in rows.numpy()]


def gradient(client: Any, weights: Any) -> Any:
    return gradients([client], weights)[0]


def descend(weights: Any, mean_gradient: Any) -> Any:
    return weights - RATE * mean_gradient, ()


def score(client: Any, weights: Any) -> Any:
    guesses = logits(layers_of(weights), torch.as_tensor(client["pixels"])).argmax(dim=1)
    return (guesses.numpy() == client["label"]).mean(), float(len(guesses))


def report(weights: Any, accuracy: Any) -> Any:
    return weights, {"accuracy": accuracy}
