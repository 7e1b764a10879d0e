"""Flower's clients. They are in a module so that each of Ray's actors opens the data only once."""

import functools
from typing import Any

import models
import numpy as np
from flwr.client import NumPyClient
from task import Array


@functools.cache
def _mapped(path: str) -> Array:
    return np.asarray(np.load(path, mmap_mode="r"))


class Client(NumPyClient):  # type: ignore[misc]
    """Does the task that `config` names, as the client that it names."""

    def fit(self, parameters: list[Array], config: Any) -> tuple[list[Array], int, dict[str, Any]]:
        who = config["client"]
        if config["task"] == "tiny":
            return [parameters[0] + _mapped(config["values"])[who]], 1, {"client": who}
        pixels, labels = (_mapped(config[name])[who] for name in ("client_pixels", "client_labels"))
        if config["task"] == "fashion":
            return [models.score_linear(parameters[0], pixels, labels)], 1, {"client": who}
        weights, order = parameters[0].copy(), np.frombuffer(config["order"], np.int64)
        loss = models.train_network(weights, pixels[order], labels[order])
        return [weights], len(order), {"loss": loss}


def make_client(context: Any) -> Any:
    return Client().to_client()
