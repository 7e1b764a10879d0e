"""FedAvg of a CNN with dropout and BatchNorm, on several workers, across kills and in replay."""

import os
import subprocess
import time
from pathlib import Path

import fedcast
import fedcast.torch
import pytest
import torch
import torch_models as models

PROGRAM = Path(__file__).parents[2] / "build" / "fedcast"
CLIENTS = models.make_clients([6, 11, 18, 7, 24, 10, 15, 8])


def train(model, data):
    """Where GATE names a file, the first client of round 2 makes it and waits to be killed."""
    gate = os.environ.get("GATE")
    if gate and fedcast.call().round == 2 and not os.path.exists(gate):
        Path(gate).touch()
        time.sleep(600)
    order = torch.randperm(len(data["y"]))
    return models.train(model, {name: each[order] for name, each in data.items()})


def bytes_of(results):
    state = {name: array.tobytes() for name, array in results.state["model"].items()}
    return state, [output["train"]["loss"].tobytes() for output in results.outputs]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("same-bytes")


@pytest.fixture(scope="module")
def job():
    return fedcast.torch.fedavg(models.make_cnn(dropout=0.5), train, sample=CLIENTS["c0"])


@pytest.fixture(scope="module")
def options(folder):
    return {"rounds": 3, "cohort": 6, "shard_size": 2, "key_file": folder / "key"}


@pytest.fixture(scope="module")
def expected(job, options, folder):
    return bytes_of(fedcast.run(job, CLIENTS, workers=1, record=folder / "recording", **options))


def test_three_workers(job, options, expected):
    assert bytes_of(fedcast.run(job, CLIENTS, workers=3, **options)) == expected


def test_another_key_draws_other_masks(job, options, expected, tmp_path):
    results = fedcast.run(job, CLIENTS, workers=1, **{**options, "key_file": tmp_path / "key"})
    assert bytes_of(results)[1][0] != expected[1][0]


@pytest.mark.parametrize("kind", ["embedded", "kafka"])
def test_across_a_kill(kind, job, options, expected, tmp_path, brokers, namespace):
    if kind == "kafka":
        queue = fedcast.Queue(brokers=brokers, namespace=namespace)
        flags = ["--brokers", brokers, "--namespace", namespace]
    else:
        queue = fedcast.Queue(tmp_path / "queue")
        flags = ["--queue", tmp_path / "queue"]
    gate = tmp_path / "gate"

    def start_worker():
        command = [PROGRAM, "worker", "--stage", "all", "--workers", "1", "--allow-python", *flags]
        return subprocess.Popen(command, env={**os.environ, "GATE": str(gate)})

    run = fedcast.submit(job, CLIENTS, queue=queue, **options)
    worker = start_worker()
    try:
        deadline = time.monotonic() + 120
        while not gate.exists():
            assert worker.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)
        worker.kill()
        worker.wait()
        worker = start_worker()
        assert bytes_of(run.results()) == expected
    finally:
        worker.kill()
        worker.wait()


def test_replay(job, expected, folder):
    fedcast.replay(folder / "recording")

    def train_twice(model, data):
        train(model, data)
        return train(model, data)

    changed = fedcast.torch.fedavg(models.make_cnn(dropout=0.5), train_twice, sample=CLIENTS["c0"])
    with pytest.raises(fedcast.ReplayDiffers):
        fedcast.replay(folder / "recording", job=changed, stage="map")
