"""A Flower app in both of Flower's styles, which knows nothing of fedcast, and its strategies.

Each client fits a linear model to data of its own size, with a momentum that it keeps in
Context.state from round to round. Every setting that a strategy sends changes the result.
"""

import flwr.server.strategy as legacy
import flwr.serverapp.strategy as current
import numpy as np
from flwr.app import Array, ArrayRecord, ConfigRecord, Context, Message, MetricRecord, RecordDict
from flwr.client import NumPyClient
from flwr.clientapp import ClientApp
from flwr.common import ndarrays_to_parameters

NODES = 5
ROUNDS = 3
SETTINGS = {
    "FedAvg": {},
    "FedProx": {"proximal_mu": 0.5},
    "FedAvgM": {"server_learning_rate": 0.7, "server_momentum": 0.6},
    "FedAdam": {"eta": 0.05, "tau": 1e-2},
    "FedYogi": {"eta": 0.05, "tau": 1e-2},
    "FedAdagrad": {"eta": 0.05, "tau": 1e-2},
}


def first_weights():
    generator = np.random.default_rng(99)
    return [generator.normal(size=(4, 2)).astype(np.float32), np.zeros(2, np.float32)]


def load(partition, partitions):
    generator = np.random.default_rng([partition, partitions])
    x = generator.normal(size=(5 + 7 * partition, 4)).astype(np.float32)
    return x, x[:, :2] - x[:, 2:] + np.float32(partition / partitions)


def load_own(context):
    return load(context.node_config["partition-id"], context.node_config["num-partitions"])


def loss_of(weights, x, y):
    return float(np.mean((x @ weights[0] + weights[1] - y) ** 2))


def fit(start, context, round, rate, mu):
    x, y = load_own(context)
    if round == 1:  # One simulation of Flower's serves all the strategies in turn.
        context.state["momentum"] = ArrayRecord([np.zeros_like(each) for each in start])
        context.state["counts"] = ConfigRecord({"calls": 0})
    momentum = context.state["momentum"].to_numpy_ndarrays()
    weights = list(start)
    for _ in range(3):
        error = (x @ weights[0] + weights[1] - y) / len(x)
        for i, gradient in enumerate([x.T @ error, error.sum(0)]):
            momentum[i] = 0.5 * momentum[i] + gradient + mu * (weights[i] - start[i])
            weights[i] = weights[i] - rate / round * momentum[i]
    context.state["momentum"] = ArrayRecord(momentum)
    return weights, len(x), {"loss": loss_of(weights, x, y), "calls": count_call(context)}


def count_call(context):
    context.state["counts"]["calls"] += 1
    return context.state["counts"]["calls"]


message_app = ClientApp()


@message_app.train()
def train(message: Message, context: Context):
    config, arrays = message.content["settings"], message.content["arrays"]
    start = [arrays["w.kernel"].numpy(), arrays["bias"].numpy()]
    mu = config.get("proximal-mu", 0.0)
    weights, count, metrics = fit(start, context, config["server-round"], config["rate"], mu)
    arrays = ArrayRecord({"w.kernel": Array(weights[0]), "bias": Array(weights[1])})
    metrics = MetricRecord({**metrics, "rows": count, "bias": weights[1].tolist()})
    return Message(RecordDict({"model": arrays, "metrics": metrics}), reply_to=message)


@message_app.evaluate()
def evaluate(message: Message, context: Context):
    x, y = load_own(context)
    config = message.content["settings"]
    loss = loss_of(message.content["arrays"].to_numpy_ndarrays(), x, y) * config["scale"]
    metrics = {"loss": loss + config["server-round"], "rows": len(x), "calls": count_call(context)}
    return Message(RecordDict({"metrics": MetricRecord(metrics)}), reply_to=message)


def worst_loss(replies, _):
    losses = [reply["metrics"]["loss"] for reply in replies]
    return MetricRecord({"worst": max(losses), "median": float(np.median(losses))})


def message_strategy(name):
    """The strategy, and the arguments of its `start`."""
    strategy = getattr(current, name)(
        weighted_by_key="rows",
        configrecord_key="settings",
        evaluate_metrics_aggr_fn=worst_loss if name == "FedAvg" else None,
        **SETTINGS[name],
    )
    kernel, bias = first_weights()
    return strategy, {
        "initial_arrays": ArrayRecord({"w.kernel": Array(kernel), "bias": Array(bias)}),
        "train_config": ConfigRecord({"rate": 0.1}),
        "evaluate_config": ConfigRecord({"scale": 2.0}),
        "evaluate_fn": lambda round, arrays: MetricRecord(
            {"loss": round + loss_of(arrays.to_numpy_ndarrays(), *load(9, 9))}
        ),
    }


class LinearClient(NumPyClient):
    def __init__(self, context):
        self.own_context = context

    def get_parameters(self, config):
        return first_weights()

    def fit(self, parameters, config):
        mu = config.get("proximal_mu", 0.0)
        return fit(parameters, self.own_context, config["round"], config["rate"], mu)

    def evaluate(self, parameters, config):
        x, y = load_own(self.own_context)
        loss = loss_of(parameters, x, y) * config["scale"]
        return loss, len(x), {"loss": loss, "calls": count_call(self.own_context), "text": "a"}


def client_fn(context: Context):
    return LinearClient(context).to_client()


legacy_app = ClientApp(client_fn=client_fn)


def summarize(results):
    return {
        "loss": sum(n * each["loss"] for n, each in results) / sum(n for n, _ in results),
        "worst": max(each["loss"] for _, each in results),
        "calls": sum(each["calls"] for _, each in results),
    }


def evaluate_centrally(round, weights, config):
    """Also reports the weights, which Flower's History lacks."""
    flat = np.concatenate([each.ravel() for each in weights])
    return loss_of(weights, *load(9, 9)), {f"w{i}": each for i, each in enumerate(flat)}


def legacy_strategy(name):
    return getattr(legacy, name)(
        # Without them, a client is asked.
        initial_parameters=None if name == "FedAvg" else ndarrays_to_parameters(first_weights()),
        min_available_clients=NODES,
        min_fit_clients=NODES,
        on_fit_config_fn=lambda round: {"round": round, "rate": 0.1},
        on_evaluate_config_fn=lambda round: {"scale": 1.0 + round},
        fit_metrics_aggregation_fn=summarize,
        evaluate_metrics_aggregation_fn=summarize,
        evaluate_fn=evaluate_centrally,
        **SETTINGS[name],
    )
