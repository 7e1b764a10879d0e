"""examples/fedavg and examples/scaffold, against the papers' algorithms in NumPy."""

import json
import subprocess

import numpy as np
import pytest

SHAPES = [(785, 200), (201, 200), (201, 10)]
SIZE = sum(rows * columns for rows, columns in SHAPES)
RATE, BATCH = 0.01, 10
COHORTS = [[0, 1], [1, 2, 3], [0, 3], [0, 1, 2]]  # Client 4 only counts in the population.


def loss_and_gradient(weights, pixels, labels):
    """Gives the guesses too."""
    parts = np.split(weights, np.cumsum([rows * columns for rows, columns in SHAPES])[:-1])
    layers = [part.reshape(shape) for part, shape in zip(parts, SHAPES, strict=True)]
    inputs, values = [], pixels / 255
    for layer in layers:
        inputs.append(np.column_stack([np.maximum(values, 0), np.ones(len(labels))]))
        values = inputs[-1] @ layer
    odds = np.exp(values) / np.exp(values).sum(axis=1, keepdims=True)
    error, gradients = (odds - np.eye(10)[labels]) / len(labels), []
    for layer, below in zip(layers[::-1], inputs[::-1], strict=True):
        gradients.insert(0, (below.T @ error).ravel())
        error = ((error @ layer.T) * (below > 0))[:, :-1]
    loss = -np.log(odds[np.arange(len(labels)), labels]).mean()
    return loss, np.concatenate(gradients), values.argmax(axis=1)


def descend(weights, client, correction):
    """Gives the weights after an epoch, and the mean of the gradients along the way."""
    pixels, labels = client
    gradients = []
    for at in range(0, len(labels), BATCH):
        _, gradient, _ = loss_and_gradient(weights, pixels[at:][:BATCH], labels[at:][:BATCH])
        gradients.append(gradient)
        weights = weights - RATE * (gradient + correction)
    return weights, np.mean(gradients, axis=0)


def fedavg(weights, clients):
    for cohort in COHORTS:
        trained = [descend(weights, clients[i], 0)[0] for i in cohort]
        weights = np.average(trained, axis=0, weights=[len(clients[i][1]) for i in cohort])
        yield weights


def scaffold(weights, clients):
    controls = np.zeros((len(clients), SIZE))
    for cohort in COHORTS:
        mean, trained = controls.mean(axis=0), {}
        for i in cohort:
            trained[i], controls[i] = descend(weights, clients[i], mean - controls[i])
        weights = np.mean(list(trained.values()), axis=0)
        yield weights


def draw_client(random, distinct, copies):
    pixels, labels = random.integers(0, 256, (distinct, 784)), random.integers(0, 10, distinct)
    return pixels.repeat(copies, axis=0), labels.repeat(copies)


def write_lines(path, values):
    path.write_text("".join(json.dumps(value) + "\n" for value in values))


def write_clients(path, clients):
    data = (
        [{"pixels": x.tolist(), "label": int(y)} for x, y in zip(*client, strict=True)]
        for client in clients
    )
    write_lines(path, ({"client_id": i, "data": each} for i, each in enumerate(data)))


@pytest.mark.parametrize("algorithm", [fedavg, scaffold])
def test_training_and_evaluation_equal_numpy(build, tmp_path, algorithm):
    random = np.random.default_rng(1)
    # One batch, or copies of one image, so that the order of a client's images does not matter.
    clients = [draw_client(random, *each) for each in [(1, 25), (7, 1), (1, 20), (10, 1), (2, 1)]]
    held_out = [draw_client(random, 30, 1), draw_client(random, 3, 1)]
    first = random.normal(0, 0.05, SIZE).round(4)
    state = {"model": {"weights": first.tolist(), "rate": RATE, "target": 1, "accuracy": 0}}
    if algorithm is scaffold:
        state |= {"control": [0] * SIZE, "population": len(clients)}
    write_lines(tmp_path / "first.json", [state])
    write_lines(tmp_path / "cohorts.jsonl", COHORTS)
    write_clients(tmp_path / "clients.jsonl", clients)
    write_clients(tmp_path / "test.jsonl", held_out)

    options = (
        "--clients clients.jsonl --clients-of evaluate=test.jsonl --cohorts cohorts.jsonl"
        f" --rounds {len(COHORTS)} --server first.json --state-out last.json"
    )
    command = [build / "fedcast", "run", build / "examples" / algorithm.__name__, *options.split()]
    lines = subprocess.check_output(command, cwd=tmp_path, timeout=120).splitlines()

    pixels, labels = map(np.concatenate, zip(*held_out, strict=True))
    for line, weights in zip(lines, algorithm(first, clients), strict=True):
        loss, _, guesses = loss_and_gradient(weights, pixels, labels)
        expected = {"loss": loss, "accuracy": (guesses == labels).mean()}
        assert json.loads(line)["output"]["evaluate"] == pytest.approx(expected, rel=1e-5)
    last = json.loads((tmp_path / "last.json").read_text())
    np.testing.assert_allclose(last["model"]["weights"], weights, atol=1e-6)
