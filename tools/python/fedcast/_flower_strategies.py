"""The strategies of Flower's two packages, behind one interface.

A strategy's own code makes the new arrays, from a single reply that holds the clients' weighted
mean. What it keeps between rounds is moved into the server's state, so each call uses a fresh copy.
"""

from __future__ import annotations

import copy
import random
from collections.abc import Callable
from typing import Any, NoReturn

import flwr.server.strategy
import flwr.serverapp.strategy
import numpy as np
from flwr.app import (
    DEFAULT_TTL,
    Array,
    ArrayRecord,
    ConfigRecord,
    Message,
    Metadata,
    MetricRecord,
    RecordDict,
)
from flwr.common import Code, EvaluateIns, FitIns, FitRes, Parameters, Status
from flwr.compat.common import recorddict_compat as compat
from flwr.serverapp.strategy.strategy_utils import (
    aggregate_metricrecords,
    validate_message_reply_consistency,
)
from flwr.supercore.date import now

from ._exceptions import InputError

SERVER_NODE = 1
RUN_ID = 1

_NAMES = ("FedAvg", "FedProx", "FedAvgM", "FedAdam", "FedYogi", "FedAdagrad")
_MOMENTS = ("momentum_vector", "m_t", "v_t")
_HARMLESS_OVERRIDES = {"__init__", "__repr__", "__str__", "summary"}


def message(content: RecordDict, kind: str, node: int, group: str = "") -> Message:
    metadata = Metadata(
        RUN_ID, "", SERVER_NODE, node, "", group, now().timestamp(), DEFAULT_TTL, kind
    )
    return Message(content=content, metadata=metadata)


def _check_supported(strategy: Any) -> None:
    classes = type(strategy).__mro__
    name = classes[0].__name__
    supported = [
        getattr(package, each)
        for package in (flwr.serverapp.strategy, flwr.server.strategy)
        for each in _NAMES
    ]
    own = next((each for each in classes if each.__module__.startswith("flwr.")), classes[0])
    if isinstance(strategy, type):
        raise InputError(f"the strategy must be an object, such as {strategy.__name__}()")
    if own not in supported:
        raise InputError(
            f"the strategy {own.__name__} is not supported: fedcast gives the server only the "
            f"clients' weighted mean, which serves {', '.join(_NAMES)}"
        )
    for method in dir(own):
        original = getattr(own, method)
        if not hasattr(original, "__code__") or method in _HARMLESS_OVERRIDES:
            continue
        if getattr(getattr(strategy, method), "__func__", None) is not original:
            raise InputError(
                f"the strategy {name} overrides {own.__name__}.{method}, which is not supported"
            )


def _sample_size(nodes: int, fraction: float, least: int, least_available: int) -> int:
    size = max(int(nodes * fraction), least)
    if max(size, least_available) > nodes:
        raise InputError(
            f"the strategy waits for {max(size, least_available)} nodes, but there are {nodes}"
        )
    return size


def _moments_of(strategy: Any) -> dict[str, ArrayRecord]:
    records = {}
    for name in _MOMENTS:
        if moment := getattr(strategy, name, None):
            items = moment.items() if isinstance(moment, dict) else enumerate(moment)
            records[name] = ArrayRecord({str(key): Array(np.asarray(each)) for key, each in items})
    return records


class _AbsentArrays(ArrayRecord):  # type: ignore[misc]
    """Stands for a client's arrays before a callback, which must not mistake them for empty."""

    def _refuse(self, *_: Any) -> NoReturn:
        raise InputError(
            "train_metrics_aggr_fn reads a client's arrays, but only their mean is kept"
        )

    __getitem__ = __iter__ = __len__ = __contains__ = keys = values = items = _refuse


class MessageStrategy:
    """A strategy of flwr.serverapp.strategy, with the arguments of its `start`."""

    def __init__(
        self,
        strategy: Any,
        initial_arrays: ArrayRecord | None,
        train_config: ConfigRecord | None,
        evaluate_config: ConfigRecord | None,
        evaluate_fn: Callable[[int, ArrayRecord], MetricRecord | None] | None,
    ) -> None:
        _check_supported(strategy)
        if not isinstance(initial_arrays, ArrayRecord):
            raise InputError(f"{type(strategy).__name__} needs initial_arrays, an ArrayRecord")
        self.strategy = copy.copy(strategy)
        self.configs = {"train": dict(train_config or {}), "evaluate": dict(evaluate_config or {})}
        self.evaluate_fn = evaluate_fn

    def first_state(self, arrays: ArrayRecord) -> RecordDict:
        return RecordDict({"arrays": arrays, **_moments_of(self.strategy)})

    def sample_size(self, kind: str, nodes: int) -> int:
        fraction = getattr(self.strategy, f"fraction_{kind}")
        least = getattr(self.strategy, f"min_{kind}_nodes")
        available = self.strategy.min_available_nodes
        return _sample_size(nodes, fraction, least, available) if fraction else 0

    def instruction(self, kind: str, round: int, arrays: ArrayRecord) -> RecordDict:
        config = ConfigRecord(self.configs[kind])
        if kind == "train" and isinstance(self.strategy, flwr.serverapp.strategy.FedProx):
            config["proximal-mu"] = self.strategy.proximal_mu
        config["server-round"] = round
        return RecordDict(
            {self.strategy.arrayrecord_key: arrays, self.strategy.configrecord_key: config}
        )

    def take_arrays(self, kind: str, reply: RecordDict) -> tuple[ArrayRecord, float] | None:
        """Removes from a reply what is averaged, and gives it with its weight."""
        key = self.strategy.weighted_by_key
        validate_message_reply_consistency([reply], key, check_arrayrecord=kind == "train")
        arrays = ArrayRecord()
        if kind == "train":
            ((name, arrays),) = reply.array_records.items()
            reply[name] = ArrayRecord()
        return arrays, next(iter(reply.metric_records.values()))[key]

    def step(self, round: int, state: RecordDict, mean: ArrayRecord) -> RecordDict:
        strategy = copy.copy(self.strategy)
        strategy.train_metrics_aggr_fn = aggregate_metricrecords
        arrays = state["arrays"]
        if isinstance(strategy, flwr.serverapp.strategy.FedAvgM):
            strategy.current_arrays = arrays
            if "momentum_vector" in state:
                strategy.momentum_vector = state["momentum_vector"].to_numpy_ndarrays()
        else:
            for name, key in (("current_arrays", "arrays"), ("m_t", "m_t"), ("v_t", "v_t")):
                if key in state and hasattr(strategy, name):
                    setattr(strategy, name, {k: each.numpy() for k, each in state[key].items()})
        reply = RecordDict({"arrays": mean, "metrics": MetricRecord({strategy.weighted_by_key: 1})})
        arrays, _ = strategy.aggregate_train(round, [message(reply, "train", SERVER_NODE)])
        return RecordDict({"arrays": arrays, **_moments_of(strategy)})

    def accepts(self, failures: int) -> bool:
        return True

    def metrics(self, kind: str, replies: list[RecordDict]) -> Any:
        key = self.strategy.weighted_by_key
        validate_message_reply_consistency(replies, key, check_arrayrecord=False)
        if kind == "train":
            for reply in replies:
                reply[next(iter(reply.array_records))] = _AbsentArrays()
        metrics = getattr(self.strategy, f"{kind}_metrics_aggr_fn")(replies, key)
        return None if metrics is None else dict(metrics)

    def evaluate(self, round: int, arrays: ArrayRecord) -> Any:
        metrics = self.evaluate_fn and self.evaluate_fn(round, copy.deepcopy(arrays))
        return None if metrics is None else dict(metrics)


def parameters_of(arrays: ArrayRecord) -> Parameters:
    return compat.arrayrecord_to_parameters(arrays, keep_input=True)


def arrays_of(parameters: Parameters) -> ArrayRecord:
    return ArrayRecord(flwr.common.parameters_to_ndarrays(parameters))


class LegacyStrategy:
    """A strategy of flwr.server.strategy."""

    def __init__(self, strategy: Any) -> None:
        _check_supported(strategy)
        self.strategy = copy.copy(strategy)
        # The arrays are in the state, and would only swell the job.
        self.strategy.initial_parameters = self.strategy.current_weights = None
        for name in ("on_fit_config_fn", "on_evaluate_config_fn"):
            _check_stateless(name, getattr(strategy, name))

    def first_state(self, arrays: ArrayRecord) -> RecordDict:
        return RecordDict({"arrays": arrays, **_moments_of(self.strategy)})

    def sample_size(self, kind: str, nodes: int) -> int:
        strategy, available = self.strategy, self.strategy.min_available_clients
        if kind == "train":
            return _sample_size(nodes, strategy.fraction_fit, strategy.min_fit_clients, available)
        fraction, least = strategy.fraction_evaluate, strategy.min_evaluate_clients
        return _sample_size(nodes, fraction, least, available) if fraction else 0

    def instruction(self, kind: str, round: int, arrays: ArrayRecord) -> RecordDict:
        strategy, parameters = self.strategy, parameters_of(arrays)
        if kind == "evaluate":
            config = strategy.on_evaluate_config_fn(round) if strategy.on_evaluate_config_fn else {}
            return compat.evaluateins_to_recorddict(EvaluateIns(parameters, config), True)
        config = strategy.on_fit_config_fn(round) if strategy.on_fit_config_fn else {}
        if isinstance(strategy, flwr.server.strategy.FedProx):
            config = {**config, "proximal_mu": strategy.proximal_mu}
        return compat.fitins_to_recorddict(FitIns(parameters, config), True)

    def take_arrays(self, kind: str, reply: RecordDict) -> tuple[ArrayRecord, float] | None:
        """As MessageStrategy's. None is for a client that has no `evaluate`."""
        if kind == "train":
            result = compat.recorddict_to_fitres(reply, keep_input=False)
        else:
            result = compat.recorddict_to_evaluateres(reply)
        if result.status.code == Code.EVALUATE_NOT_IMPLEMENTED:
            return None
        if result.status.code != Code.OK:
            raise RuntimeError(f"{result.status.code.name}: {result.status.message}")
        arrays = arrays_of(result.parameters) if kind == "train" else ArrayRecord()
        return arrays, result.num_examples

    def step(self, round: int, state: RecordDict, mean: ArrayRecord) -> RecordDict:
        strategy = copy.copy(self.strategy)
        strategy.fit_metrics_aggregation_fn = lambda _: {}
        strategy.initial_parameters = parameters_of(state["arrays"])
        strategy.current_weights = state["arrays"].to_numpy_ndarrays()
        for name in _MOMENTS:
            if name in state:
                setattr(strategy, name, state[name].to_numpy_ndarrays())
        result = FitRes(Status(Code.OK, ""), parameters_of(mean), 1, {})
        parameters, _ = strategy.aggregate_fit(round, [(None, result)], [])
        return RecordDict({"arrays": arrays_of(parameters), **_moments_of(strategy)})

    def accepts(self, failures: int) -> bool:
        return bool(self.strategy.accept_failures or not failures)

    def metrics(self, kind: str, replies: list[RecordDict]) -> Any:
        if kind == "evaluate":
            results = [(None, compat.recorddict_to_evaluateres(each)) for each in replies]
            return self.strategy.aggregate_evaluate(0, results, [])
        aggregate = self.strategy.fit_metrics_aggregation_fn
        fits = [compat.recorddict_to_fitres(each, keep_input=True) for each in replies]
        return aggregate([(each.num_examples, each.metrics) for each in fits]) if aggregate else {}

    def evaluate(self, round: int, arrays: ArrayRecord) -> Any:
        return self.strategy.evaluate(round, parameters_of(arrays))


def _check_stateless(name: str, configure: Callable[[int], Any] | None) -> None:
    """What a callback remembers would be lost in a crash, and differ among workers."""
    if configure is None:
        return
    python_state, numpy_state = random.getstate(), np.random.get_state()
    configs = []
    for round in (1, 2, 1):
        configs.append(repr(configure(round)))
        random.setstate(python_state)
        np.random.set_state(numpy_state)
    if configs[0] != configs[2]:
        raise InputError(
            f"{name} gave {configs[0]} and then {configs[2]} for round 1; it may depend only on "
            "the round and on the global generators of `random` and NumPy"
        )
