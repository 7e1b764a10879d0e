"""The two Fashion-MNIST examples in NumPy."""

import numpy as np
from task import Array

RIDGE = 10
RATE = 0.1
BATCH = 10
LAYERS = ((784, 200), (200, 200), (200, 10))
ONE_HOT = np.eye(10)


def fit_linear(pixels: Array, labels: Array) -> Array:
    """Gives 785 x 10 weights, whose last row is the bias."""
    x = np.column_stack([pixels / 255, np.ones(len(pixels))])
    return np.linalg.solve(x.T @ x + RIDGE * np.eye(785), x.T @ ONE_HOT[labels])


def score_linear(weights: Array, pixels: Array, labels: Array) -> Array:
    """Images seen and correct by class, and the squared error."""
    outputs = (pixels * (1 / 255)) @ weights[:-1] + weights[-1]
    seen = np.bincount(labels, minlength=10)
    correct = np.bincount(labels[outputs.argmax(axis=1) == labels], minlength=10)
    return np.concatenate([seen, correct, [((outputs - ONE_HOT[labels]) ** 2).sum()]])


def layers_of(weights: Array) -> list[tuple[Array, Array]]:
    """Views of each layer's matrix and bias."""
    views, at = [], 0
    for inputs, outputs in LAYERS:
        block = weights[at : at + (inputs + 1) * outputs].reshape(inputs + 1, outputs)
        views.append((block[:-1], block[-1]))
        at += block.size
    return views


def _forward(layers: list[tuple[Array, Array]], x: Array) -> tuple[list[Array], Array]:
    """Gives each layer's input, and the classes' probabilities."""
    inputs = [x]
    for matrix, bias in layers[:-1]:
        inputs.append(np.maximum(inputs[-1] @ matrix + bias, 0))
    logits = inputs[-1] @ layers[-1][0] + layers[-1][1]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return inputs, odds / odds.sum(axis=1, keepdims=True)


def train_network(weights: Array, pixels: Array, labels: Array) -> float:
    """One epoch of SGD, in place. Gives the mean loss."""
    layers, x, rows, loss = layers_of(weights), pixels * np.float32(1 / 255), np.arange(BATCH), 0.0
    for at in range(0, len(labels), BATCH):
        inputs, step = _forward(layers, x[at : at + BATCH])
        truth = rows, labels[at : at + BATCH]
        loss -= float(np.log(step[truth]).sum())
        step[step < 1e-20] = 0  # Their products would be denormals, which are slow.
        step[truth] -= 1
        step *= RATE / BATCH
        for depth in reversed(range(len(layers))):
            (matrix, bias), below = layers[depth], inputs[depth]
            next_step = (step @ matrix.T) * (below > 0) if depth else step
            matrix -= below.T @ step
            bias -= step.sum(axis=0)
            step = next_step
    return loss / len(labels)


class TestSet:
    def __init__(self, pixels: Array, labels: Array) -> None:
        self._x, self._labels = pixels * np.float32(1 / 255), labels

    def score(self, weights: Array) -> list[float]:
        """The network's loss and accuracy."""
        _, chances = _forward(layers_of(weights), self._x)
        loss = -np.log(chances[np.arange(len(chances)), self._labels]).mean()
        return [float(loss), float((chances.argmax(axis=1) == self._labels).mean())]
