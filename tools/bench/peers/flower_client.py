"""Flower's client. It is in a module so that each of Ray's actors reads the data only once."""

import functools
from pathlib import Path
from typing import Any

import networks
from flwr.app import ArrayRecord, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from task import Task

app = ClientApp()


@functools.cache
def _open(folder: str) -> tuple[Any, list[networks.Data]]:
    task = Task(Path(folder))
    return networks.make_model(task.settings["model"]), networks.read_clients(task)


def train(message: Any, _context: Any) -> Any:
    """As the client that the message names."""
    config = message.content["config"]
    model, clients = _open(config["folder"])
    data = clients[config["client"]]
    model.load_state_dict(message.content["arrays"].to_torch_state_dict())
    networks.train(model, data)
    metrics = MetricRecord({"num-examples": len(data["y"])})
    content = RecordDict({"arrays": ArrayRecord(model.state_dict()), "metrics": metrics})
    return Message(content, reply_to=message)


app.train()(train)
