"""Turns TFF's computations, processes and forms into job folders."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from . import _exchanges, _forms, _programs
from ._errors import ExportError
from ._files import write_whole
from ._forms import SelectRound as SelectRound
from ._graph_file import compile_part
from ._interpreter import Interpreter, decodes_iblt
from ._order import Orders, Rule
from ._part import Part
from ._tff import tff

Job = dict[str, Any]  # As its file has it, but with a Part for each computation.


def _parts(piece: Any) -> Iterator[Part]:
    if isinstance(piece, Part):
        yield piece
    elif isinstance(piece, dict):
        for inner in piece.values():
            yield from _parts(inner)


def _form_job(flow: Interpreter, form: Any, state: Any, rule: Rule | None) -> tuple[Job, Orders]:
    sources = []
    if isinstance(form, SelectRound):
        job = _forms.select_job(form)
    elif isinstance(form, tff.backends.mapreduce.BroadcastForm):
        job = _forms.broadcast_job(form)
    else:
        job, sources = _forms.mapreduce_job(form), [form.type_signature]
    if state is None:
        return job, Orders(_parts(job), sources, rule)
    if "update" not in job:
        raise ExportError("a job without rounds has no state; give its data with --server")
    first = _programs.first_value(flow, "state", state, job["update"].type.parameter[0])
    orders = Orders([*_parts(job), *flow.parts], [*sources, *flow.signatures], rule)
    return {**job, "initialize": _exchanges.part(None, first, orders)}, orders


def _plain_job(
    flow: Interpreter, computation: Any, database: str | Mapping[str, str] | None, rule: Rule | None
) -> tuple[Job, Orders]:
    round_ = _programs.plain_round(flow, computation, database)
    orders = Orders(flow.parts, flow.signatures, rule)
    form = "broadcast" if round_.new_state is None else "mapreduce"
    return {"form": form, **_exchanges.spell(round_, "", orders)}, orders


def _process_job(
    flow: Interpreter,
    process: Any,
    state: Any,
    client_state: Any,
    evaluation: Any,
    evaluate_every: int,
    database: str | Mapping[str, str] | None,
    rule: Rule | None,
) -> tuple[Job, Orders]:
    if isinstance(process, tff.templates.IterativeProcess):
        next_, state_type = process.next, process.state_type
        state = process.initialize if state is None else state
    else:
        next_, state_type = process, _programs.state_type_of(process)
    training = _programs.process_round(flow, next_, state_type, database, client_state is not None)
    first = _programs.first_value(flow, "state", state, training.state.type)
    first_of_clients = testing = None
    if training.client_state and client_state is not None:
        type_ = training.client_state.type
        first_of_clients = _programs.first_value(flow, "client_state", client_state, type_)
    if evaluation is not None:
        testing = _programs.evaluation_round(flow, evaluation, process, training.state)

    orders = Orders(flow.parts, flow.signatures, rule)
    job: Job = {"form": "mapreduce", "initialize": _exchanges.part(None, first, orders)}
    if training.client_state:
        job["client_state"] = {}
    if first_of_clients:
        job["client_state"]["initialize"] = _exchanges.part(None, first_of_clients, orders)
    if testing is None:
        return {**job, **_exchanges.spell(training, "", orders)}, orders
    uses = {"uses_client_state": True} if training.client_state else {}
    steps = [
        {"name": "train", **uses, **_exchanges.spell(training, "train", orders)},
        {
            "name": "evaluate",
            "every": evaluate_every,
            **_exchanges.spell(testing, "evaluate", orders),
        },
    ]
    return {**job, "form": "steps", "steps": steps}, orders


def _compile(job: Job, orders: Orders, timestamp: float | None) -> dict[str, bytes]:
    """The content of each file, with job.json last."""
    _exchanges.check_count(sum(1 + len(step.get("before", [])) for step in job.get("steps", [job])))
    files = {}

    def spelled(piece: Any, key: str, prefix: str) -> Any:
        if isinstance(piece, list):
            return [spelled(step, key, f"{step['name']}.") for step in piece]
        if isinstance(piece, dict):
            prefix += "client_state." if key == "client_state" else ""
            return {name: spelled(inner, name, prefix) for name, inner in piece.items()}
        if not isinstance(piece, Part):
            return piece
        file = f"{prefix}{key}.fcgraph"
        try:
            files[file] = compile_part(key, piece, orders, timestamp)
        except ExportError as error:
            raise ExportError(f"{prefix}{key}: {error}") from None
        return {"type": piece.type.compact_representation(), "engine": "tensorflow", "graph": file}

    definition = spelled({"format": 1, **job}, "", "")
    return {**files, "job.json": (json.dumps(definition, indent=2) + "\n").encode()}


def export(
    form: Any,
    folder: str | os.PathLike[str],
    *,
    state: Any = None,
    client_state: Any = None,
    evaluation: Any = None,
    evaluate_every: int = 1,
    database: str | Mapping[str, str] | None = None,
    dataset_order: Rule | None = None,
    timestamp: float | None = None,
) -> None:
    """Writes a job folder that `fedcast run` and `fedcast submit` accept.

    Args:
        form: a federated computation, a tff.learning or other iterative process, a BroadcastForm,
            a MapReduceForm or a SelectRound.
        folder: made if it is missing. An earlier export in it is replaced.
        state: the first state of a job with rounds, as a value or as a computation that makes it.
            For a process, the default is its `initialize`. `--server` overrides it. With it, a
            federated computation is the `next` of a process.
        client_state: the first state of a client that `--client-state` does not list, likewise.
        evaluation: a tff.learning evaluation process, or a federated computation of the state or
            the model's weights and of the clients' data. It runs after training.
        evaluate_every: the evaluation runs in the rounds that this divides.
        database: the table of `--db` that stands for the argument from which federated_select
            reads, or a table for each of several arguments' names.
        dataset_order: how the datasets' fields were traced, where the program does not show it:
            "sorted" for dicts and plain tff.StructTypes, "declared" for namedtuples and attrs.
        timestamp: the seconds since 1970 that tf.timestamp gives, where it is read as a time.

    Raises:
        ExportError: it cannot be exported faithfully. Nothing has been written.
    """
    if dataset_order not in (None, "sorted", "declared"):
        raise ExportError(f'dataset_order must be "sorted" or "declared", not {dataset_order!r}')
    if not hasattr(evaluate_every, "__index__") or evaluate_every < 1:
        raise ExportError(f"evaluate_every must be a number of rounds, not {evaluate_every!r}")
    if evaluation is None and evaluate_every != 1:
        raise ExportError("evaluate_every needs an `evaluation`")
    forms = tff.backends.mapreduce
    flow = Interpreter()
    is_computation = isinstance(form, tff.framework.ConcreteComputation)
    if isinstance(form, tff.templates.IterativeProcess) or (is_computation and state is not None):
        every = int(evaluate_every)
        made = _process_job(
            flow, form, state, client_state, evaluation, every, database, dataset_order
        )
    elif client_state is not None or evaluation is not None:
        raise ExportError(
            "`client_state` and `evaluation` go with a process, or with a federated computation "
            "and its first `state`"
        )
    elif is_computation:
        made = _plain_job(flow, form, database, dataset_order)
    elif not isinstance(form, (forms.BroadcastForm, forms.MapReduceForm, SelectRound)):
        raise ExportError(
            "expected a federated computation with declared types, a process, a BroadcastForm, a "
            f"MapReduceForm or a fedcast.SelectRound, but got {type(form).__name__}"
        )
    elif database is not None:
        raise ExportError("`database` goes with a computation that calls tff.federated_select")
    else:
        made = _form_job(flow, form, state, dataset_order)
    if timestamp is None and any(decodes_iblt(part.graph) for part in flow.parts):
        timestamp = time.time()  # It only labels its result, which is no reason to refuse it.
    files = _compile(*made, timestamp)

    target = Path(folder)
    target.mkdir(parents=True, exist_ok=True)
    (target / "job.json").unlink(missing_ok=True)  # A mix of old and new graphs must not run.
    for name, content in files.items():
        write_whole(target / name, [content])
