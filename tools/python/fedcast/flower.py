"""Runs an unchanged Flower ClientApp or NumPyClient with one of the mean-based strategies."""

from __future__ import annotations

import copy
import functools
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import flwr.server
import flwr.serverapp.strategy
import numpy as np
from flwr.app import ArrayRecord, ConfigRecord, Context, MetricRecord, RecordDict
from flwr.client import Client, NumPyClient
from flwr.clientapp import ClientApp
from flwr.common import Code, GetParametersIns, Parameters
from flwr.compat.common import recorddict_compat as compat

from . import Aggregate, Results, Run, Step, call, returns, run, steps, submit
from . import _flower_records as records
from ._exceptions import InputError
from ._flower_records import BYTES, TOTAL, Bytes, Total, decode, encode
from ._flower_strategies import (
    RUN_ID,
    SERVER_NODE,
    LegacyStrategy,
    MessageStrategy,
    arrays_of,
    message,
    parameters_of,
)

__all__ = ["History", "Simulation"]

# `partitions` lists who takes part, unless all of the step's clients do.
_INSTRUCTION = f"<content={BYTES},is_for_all=bool,partitions=int64[?]>"


class History(flwr.server.History):  # type: ignore[misc]
    """Flower's History, with the final parameters."""

    parameters: Parameters


class Simulation:
    """A Flower app as a job, with its clients.

    `app` is a ClientApp, a `client_fn` or a NumPyClient. `initial_arrays`, the two configs and
    `evaluate_fn` are the arguments of `Strategy.start`, and so only for a strategy of
    flwr.serverapp.strategy. `run_config` is that of each Context.
    """

    def __init__(
        self,
        app: Any,
        strategy: Any,
        *,
        num_supernodes: int,
        initial_arrays: ArrayRecord | None = None,
        train_config: ConfigRecord | None = None,
        evaluate_config: ConfigRecord | None = None,
        evaluate_fn: Callable[[int, ArrayRecord], MetricRecord | None] | None = None,
        run_config: Mapping[str, Any] | None = None,
    ) -> None:
        if num_supernodes < 1:
            raise InputError(f"num_supernodes is {num_supernodes}, not a number from 1 up")
        app = _client_app(app)
        arguments = (initial_arrays, train_config, evaluate_config, evaluate_fn)
        self._is_legacy = isinstance(strategy, flwr.server.strategy.Strategy)
        server: LegacyStrategy | MessageStrategy
        if self._is_legacy:
            server = LegacyStrategy(strategy)
            if any(each is not None for each in arguments):
                raise InputError(
                    "a strategy of flwr.server.strategy holds its own initial_parameters, config "
                    "functions and evaluate_fn"
                )
            if strategy.initial_parameters is not None:
                initial_arrays = arrays_of(strategy.initial_parameters)
        else:
            server = MessageStrategy(strategy, *arguments)
            if app._call is not None:
                raise InputError(
                    "a client_fn or NumPyClient needs a strategy of flwr.server.strategy, as in "
                    "Flower, not one of flwr.serverapp.strategy"
                )

        self._nodes = num_supernodes
        self._sizes = {"train": server.sample_size("train", num_supernodes)}
        can_evaluate = app._call is not None or "evaluate.default" in app._registered_funcs
        if can_evaluate and (size := server.sample_size("evaluate", num_supernodes)):
            self._sizes["evaluate"] = size
        parts = _Parts(app, server, num_supernodes, self._sizes, dict(run_config or {}))
        self.job = steps(
            [parts.step(kind) for kind in self._sizes],
            sample=np.int64(0),
            data_type="int64",
            state=returns(BYTES, parts.ask_for_first_state)
            if initial_arrays is None
            else encode(server.first_state(initial_arrays)),
            state_type=BYTES,
            client_state=returns(BYTES, _empty_state),
        )

    def run(self, rounds: int, **options: Any) -> flwr.serverapp.strategy.Result | History:
        """Runs it here, with the options of `fedcast.run`, and gives what Flower would."""
        return self.result(run(self.job, rounds=rounds, **self._options(options)))

    def submit(self, rounds: int, **options: Any) -> Run:
        """Hands it to standing workers. `result` reads the run's results."""
        return submit(self.job, rounds=rounds, **self._options(options))

    def result(self, results: Results) -> flwr.serverapp.strategy.Result | History:
        arrays = decode(results.state)["arrays"]
        reports = [
            (step, place, round, metrics)
            for output in results.outputs
            for step, text in output.items()
            if text is not None
            for place, round, metrics in json.loads(text)
        ]
        return _history(arrays, reports) if self._is_legacy else _result(arrays, reports)

    def _options(self, options: dict[str, Any]) -> dict[str, Any]:
        for name in ("clients", "data", "clients_of", "cohort", "cohorts", "sample_rate"):
            if name in options:
                raise InputError(
                    f"`{name}` is not taken: the strategy's fractions pick the clients"
                )
        clients = {str(partition): np.int64(partition) for partition in range(self._nodes)}
        options = {**options, "clients": clients}
        if self._sizes["train"] < self._nodes:
            options["cohort"] = max(self._sizes["train"], 1)
            if "evaluate" in self._sizes:
                # Sharing the cohort would evaluate only on those who have just trained.
                options["clients_of"] = {"evaluate": clients}
        return options


def _client_app(app: Any) -> ClientApp:
    if isinstance(app, ClientApp):
        return app
    if isinstance(app, (Client, NumPyClient)):
        return ClientApp(lambda context: copy.deepcopy(app).to_client())
    if callable(app) and not isinstance(app, type):
        return ClientApp(app)
    raise InputError(f"the app must be a ClientApp, a client_fn or a NumPyClient, not {app!r}")


def _empty_state() -> Bytes:
    return encode(RecordDict())


def _same(total: Total) -> Total:
    return total


@dataclass(frozen=True)
class _Parts:
    """The job's functions. A step's output is JSON: a list of [place, round, metrics]."""

    app: ClientApp
    server: LegacyStrategy | MessageStrategy
    nodes: int
    sizes: Mapping[str, int]
    run_config: Mapping[str, Any]

    def step(self, kind: str) -> Step:
        add = returns(TOTAL, records.add)
        return Step(
            kind,
            returns(f"<{TOTAL},{BYTES}>", functools.partial(self.work, kind)),
            returns(f"<{BYTES},str>", functools.partial(self.update, kind)),
            aggregate=Aggregate(returns(TOTAL, records.zero), add, add, returns(TOTAL, _same)),
            prepare=returns(_INSTRUCTION, functools.partial(self.prepare, kind)),
            uses_client_state=True,
        )

    def ask_for_first_state(self) -> Bytes:
        content = compat.getparametersins_to_recorddict(GetParametersIns({}))
        reply, _ = self.send(content, "get_parameters", 0, RecordDict())
        result = compat.recorddict_to_getparametersres(reply, keep_input=False)
        arrays = arrays_of(result.parameters) if result.status.code == Code.OK else ArrayRecord()
        return encode(self.server.first_state(arrays))

    def prepare(self, kind: str, state: Bytes) -> dict[str, Any]:
        now, size = call(), self.sizes[kind]
        is_for_all = size == self.nodes or kind == "train" and size > 0
        generator = np.random.default_rng([now.seed, now.round])
        return {
            "content": encode(self.server.instruction(kind, now.round, decode(state)["arrays"])),
            "is_for_all": is_for_all,
            "partitions": generator.choice(self.nodes, 0 if is_for_all else size, replace=False),
        }

    def work(
        self, kind: str, partition: int, instruction: Mapping[str, Any], state: Bytes
    ) -> tuple[Total, Bytes]:
        if not instruction["is_for_all"] and partition not in instruction["partitions"]:
            return records.zero(), state
        reply, kept = self.send(decode(instruction["content"]), kind, int(partition), decode(state))
        state = encode(kept)  # First, as the reply may share records with it.
        taken = self.server.take_arrays(kind, reply)
        return records.zero() if taken is None else records.total_of(*taken, reply), state

    def send(
        self, content: RecordDict, kind: str, partition: int, state: RecordDict
    ) -> tuple[RecordDict, RecordDict]:
        node = SERVER_NODE + 1 + partition
        node_config = {"partition-id": partition, "num-partitions": self.nodes}
        context = Context(RUN_ID, node, node_config, state, dict(self.run_config))
        group = str(call().round) if isinstance(self.server, LegacyStrategy) else ""
        reply = self.app(message(content, kind, node, group), context)
        if reply.has_error():
            raise RuntimeError(f"the app replied with an error: {reply.error.reason}")
        return reply.content, context.state

    def update(self, kind: str, state: Bytes, total: Total) -> tuple[Bytes, str]:
        round, reports = call().round, []
        replies = list(records.replies_of(total))
        is_accepted = replies and self.server.accepts(self.sizes[kind] - len(replies))
        if is_accepted:
            reports.append(("clients", round, self.server.metrics(kind, replies)))
        if kind == "train":
            kept = decode(state)
            if round == 1:
                reports.append(("server", 0, self.server.evaluate(0, kept["arrays"])))
            if is_accepted:
                kept = self.server.step(round, kept, records.mean_of(total))
                state = encode(kept)
            reports.append(("server", round, self.server.evaluate(round, kept["arrays"])))
        reports = [report for report in reports if report[2] is not None]
        return state, json.dumps(reports, default=_plain)


def _plain(metric: Any) -> Any:
    if not hasattr(metric, "tolist"):
        raise InputError(f"an aggregated metric must be a number, text or list, not {metric!r}")
    return metric.tolist()


_Report = tuple[str, str, int, Any]


def _result(arrays: ArrayRecord, reports: list[_Report]) -> flwr.serverapp.strategy.Result:
    result = flwr.serverapp.strategy.Result(arrays)
    tables = {
        ("train", "clients"): result.train_metrics_clientapp,
        ("train", "server"): result.evaluate_metrics_serverapp,
        ("evaluate", "clients"): result.evaluate_metrics_clientapp,
    }
    for step, place, round, metrics in reports:
        tables[step, place][round] = MetricRecord(metrics)
    return result


def _history(arrays: ArrayRecord, reports: list[_Report]) -> History:
    history = History()
    history.parameters = parameters_of(arrays)
    for step, place, round, metrics in reports:
        if place == "server":
            history.add_loss_centralized(round, metrics[0])
            history.add_metrics_centralized(round, metrics[1])
        elif step == "train":
            history.add_metrics_distributed_fit(round, metrics)
        else:
            history.add_loss_distributed(round, metrics[0])
            history.add_metrics_distributed(round, metrics[1])
    return history
