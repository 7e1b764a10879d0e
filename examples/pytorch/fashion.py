"""Trains a small CNN on Fashion-MNIST with FedAvg or FedAdam, over 100 clients."""

import argparse
import gzip
from pathlib import Path
from typing import Any

import fedcast
import fedcast.torch
import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

Data = dict[str, Any]


def make_model() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 5), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 5), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Dropout(0.25), nn.Linear(512, 10)),
    )


def train(model: nn.Module, data: Data) -> Data:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    total = 0.0
    for batch in torch.randperm(len(data["label"])).split(20):
        loss = cross_entropy(model(data["image"][batch] / 255), data["label"][batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.item() * len(batch)
    return {"loss": total / len(data["label"])}


def evaluate(model: nn.Module, data: Data) -> Data:
    guesses = model(data["image"] / 255).argmax(1)
    return {"accuracy": (guesses == data["label"]).float().mean()}


def read_clients(folder: Path, split: str, count: int) -> list[Data]:
    def read(name: str, header: int) -> Any:
        data = gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(data, np.uint8, offset=header)

    images = read("images-idx3", 16).reshape(-1, 1, 28, 28)
    labels = read("labels-idx1", 8).astype(np.int64)
    return [{"image": images[i::count], "label": labels[i::count]} for i in range(count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--cohort", type=int, default=10)
    parser.add_argument("--evaluate-every", type=int, default=5)
    parser.add_argument("--adam", type=float, metavar="RATE", help="FedAdam, at this rate")
    parser.add_argument("--save", type=Path, help="write the trained state_dict here")
    options = parser.parse_args()

    torch.manual_seed(0)
    model = make_model()
    clients = read_clients(options.data, "train", 100)
    job = fedcast.torch.fedavg(
        model,
        train,
        sample=clients[0],
        evaluate=evaluate,
        evaluate_every=options.evaluate_every,
        server_optimizer=fedcast.torch.adam(options.adam) if options.adam else None,
    )
    rounds = fedcast.stream(
        job,
        clients,
        clients_of={"evaluate": read_clients(options.data, "t10k", 20)},
        rounds=options.rounds,
        cohort=options.cohort,
        seed=1,
    )
    for outcome in rounds:
        metrics = {**outcome.value["train"], **(outcome.value.get("evaluate") or {})}
        print(f"round {outcome.round}", *(f"{name} {each:.4f}" for name, each in metrics.items()))
    if options.save:
        torch.save(fedcast.torch.state_dict(model, rounds.state), options.save)


if __name__ == "__main__":
    main()
