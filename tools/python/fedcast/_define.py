"""Jobs from functions."""

from __future__ import annotations

import dataclasses
import functools
import numbers
from collections.abc import Callable, Mapping
from typing import Any

from . import _notation
from ._exceptions import InputError
from ._infer import conform, infer, infer_sequence, placeholder
from ._job import Job
from ._library import Handle
from ._notation import Sequence, Struct, Tensor, Type, unnamed
from ._parts import Aggregate, AggregateOption, Computation, Select, Sql, Step, Typed
from ._queue import DataSet
from ._sources import Clients
from ._to_c import fields_of, to_c
from ._trial import Sample, Trial, naming

_INT32 = Tensor("int32")
_infer_fixed = functools.partial(infer, fixed=True)


def _is_computation(value: Any) -> bool:
    return callable(value) or isinstance(value, (Sql, Typed))


def _stated(type_: object) -> Type | None:
    return None if type_ is None else _notation.parse(type_)


def _of_value(name: str, value: Any, type_: object, fixed: bool) -> Sample:
    with naming(name):
        found = _stated(type_) or infer(value, fixed)
        return Sample(found, conform(value, found))


def _data(sample: Any, data_type: object) -> Sample:
    if isinstance(sample, Clients):
        with naming("sample"):
            return Sample(*sample._look(_stated(data_type)))
    if isinstance(sample, DataSet):
        sample, data_type = None, data_type or sample.type
    if sample is not None:
        return _of_value("sample", sample, data_type, fixed=False)
    if data_type is None:
        raise InputError("give sample=, which is one client's data or a Clients, or data_type=")
    type_ = _notation.parse(data_type)
    return Sample(type_, placeholder(type_))


def _always(type_: Type) -> Callable[[Any], Type]:
    return lambda _: type_


def _pair(value: Any, what: str) -> tuple[Any, Any]:
    if not isinstance(value, (tuple, list)) or len(value) != 2:
        raise InputError(f"expected {what}, but found {type(value).__name__}")
    return value[0], value[1]


def _field(of: Sample, index: int, what: str) -> Sample:
    if not isinstance(of.type, Struct) or len(of.type.fields) != 2:
        raise InputError(f"expected {what}, but found {of.type}")
    return Sample(of.type.fields[index], fields_of(of.value, of.type)[index])


def _select_parts(select: Select | None, prefix: str) -> dict[str, Any]:
    names = ("client_keys", "select_fn", "max_key", "write_back") if select else ()
    parts = {name: getattr(select, name) for name in names}
    return {prefix + name: part for name, part in parts.items() if _is_computation(part)}


def _keys_type(keys: Any) -> Type:
    found = infer(keys)
    if not isinstance(found, Tensor) or found.dims != (None,):
        raise InputError(f"expected a list of keys, but found {found}")
    return found if found.dtype in ("str", "int32") else Tensor("int64", (None,))


def _add_select(
    trial: Trial, to: dict[str, Any], prefix: str, select: Select, server: Sample, two: list[Sample]
) -> Sample:
    """Gives the slices. `two` are the first arguments of the clients' function."""
    entry: dict[str, Any] = to.setdefault("select", {})
    if (select.select_fn is None) == (select.lookup is None):
        raise InputError("a Select has either select_fn or lookup")
    type_of = _keys_type if select.lookup is not None else _always(Tensor("int32", (None,)))
    keys = trial.add(entry, f"{prefix}client_keys", two, type_of).value
    if isinstance(select.max_key, numbers.Number):
        entry["max_key"] = select.max_key
    elif select.max_key is not None:
        trial.add(entry, f"{prefix}max_key", [server], _always(_INT32))
    if select.lookup is not None:
        entry["lookup"] = dict(select.lookup)
        with naming("lookup"):
            rows = Sequence(_notation.parse(select.lookup.get("type", "")))
        return Sample(rows, placeholder(rows, len(keys)))

    name = f"{prefix}select_fn"
    first = trial.add(entry, name, [server, Sample(_INT32, [*keys, 0][0])], _infer_fixed)
    is_tried = trial.stated_type(name) is None
    slices = [
        trial.call(name, [server, Sample(_INT32, key)]) if is_tried else first.value for key in keys
    ]
    with naming(f"the results of {name} for the sample"):
        return Sample(Sequence(first.type), conform(slices, Sequence(first.type)))


def _step_parts(step: Step, prefix: str) -> dict[str, Any]:
    parts = {"prepare": step.prepare, "work": step.work, "update": step.update}
    if isinstance(step.aggregate, Aggregate):
        parts |= vars(step.aggregate)
    named = {prefix + name: part for name, part in parts.items()}
    return named | _select_parts(step.select, prefix)


def _aggregate_name(aggregate: AggregateOption) -> str | None:
    if isinstance(aggregate, Aggregate):
        return None
    return aggregate if isinstance(aggregate, str) else aggregate.get("name")


_WEIGHTED = '{"value": ..., "weight": ...}'


def _refuse_series(update: Any) -> None:
    if hasattr(update, "reindex") and update.ndim == 1:
        raise InputError(
            "a pandas Series would be aggregated by position, whatever its labels: give its "
            '.to_numpy() if all clients\' are in one order, or its .reset_index() to "sum_by_key"'
        )
    if isinstance(update, (Mapping, tuple, list)):
        for field in update.values() if isinstance(update, Mapping) else update:
            _refuse_series(field)


def _update_type(aggregate: AggregateOption, update: Any) -> Type:
    """The built-ins add element by element, so their shapes are fixed."""
    name = _aggregate_name(aggregate)
    if name == "sum_by_key":
        return infer_sequence(update)
    if name is not None:
        _refuse_series(update)
    if name != "mean":
        return infer(update, fixed=name is not None)
    if isinstance(update, Mapping) and update.keys() == {"value", "weight"}:
        update = update["value"], update["weight"]
    return Struct(("value", "weight"), tuple(map(_infer_fixed, _pair(update, _WEIGHTED))))


def _add_aggregate(
    trial: Trial, to: dict[str, Any], prefix: str, aggregate: AggregateOption, update: Sample
) -> Sample:
    """Gives the aggregate of that one update."""
    if not isinstance(aggregate, Aggregate):
        to["aggregate"] = aggregate
        return _field(update, 0, _WEIGHTED) if _aggregate_name(aggregate) == "mean" else update
    zero = trial.add(to, f"{prefix}zero", [])
    same = _always(zero.type)
    so_far = trial.add(to, f"{prefix}accumulate", [zero, update], same)
    merged = trial.add(to, f"{prefix}merge", [zero, so_far], same)
    return trial.add(to, f"{prefix}report", [merged])


def _add_step(
    trial: Trial, prefix: str, step: Step, data: Sample, state: Sample, memory: Sample | None
) -> tuple[dict[str, Any], Sample]:
    """Gives its keys of the job file, and the next state. `memory` is the client's state."""
    to: dict[str, Any] = {}
    context = state if step.prepare is None else trial.add(to, f"{prefix}prepare", [state])
    arguments = [data, context]
    if step.select:
        slices = _add_select(trial, to, prefix, step.select, state, [data, context])
        arguments.append(slices)

    if memory is None:
        type_of = functools.partial(_update_type, step.aggregate)
        update = trial.add(to, f"{prefix}work", arguments, type_of)
    else:
        both, kept = "(update, client_state)", memory.type
        update = trial.add(
            to,
            f"{prefix}work",
            [*arguments, memory],
            lambda value: unnamed(_update_type(step.aggregate, _pair(value, both)[0]), kept),
        )
        update = _field(update, 0, both)
    total = _add_aggregate(trial, to, prefix, step.aggregate, update)

    if step.select and step.select.write_back is not None:
        if not step.select.lookup or not isinstance(total.type, Sequence):
            raise InputError('write_back needs a lookup, and the aggregate "sum_by_key"')
        assert isinstance(slices.type, Sequence)
        row, element = (
            Sample(of.element, placeholder(of.element)) for of in (slices.type, total.type)
        )
        trial.add(to["select"]["lookup"], f"{prefix}write_back", [row, element], _always(row.type))

    def result_type(value: Any) -> Type:
        new_state, output = _pair(value, "(state, output)")
        with naming("the state", "give the first one its dtypes and shapes, or give state_type="):
            conform(new_state, state.type)
        with naming("the output"):
            return unnamed(state.type, infer(output))

    result = trial.add(to, f"{prefix}update", [state, total], result_type)
    if step.privacy is not None:
        to["privacy"] = step.privacy
    if step.allow_non_finite_state:
        to["allow_non_finite_state"] = True
    if trial.stated_type(f"{prefix}update") is not None:
        return to, state
    return to, _field(result, 0, "(state, output)")


def _server(sample: Sample) -> Handle | None:
    return None if sample.type == Struct() else to_c(sample.value, sample.type)


def _with_rounds(
    form: str,
    steps: list[Step],
    sample: Any,
    data_type: object,
    state: Any,
    state_type: object,
    client_state: Any,
    stop: Computation | None,
) -> Job:
    prefixes = [f"{step.name}." if form == "steps" else "" for step in steps]
    if len(set(prefixes)) < len(prefixes):
        raise InputError(f"two of the steps {[step.name for step in steps]} have one name")
    first_memory = client_state
    if client_state is not None and not _is_computation(client_state):
        constant = _of_value("client_state", client_state, None, fixed=False).value
        first_memory = lambda: constant  # noqa: E731
    parts = {"initialize": state if _is_computation(state) else None, "stop": stop}
    parts["client_state.initialize"] = first_memory
    for prefix, step in zip(prefixes, steps):
        parts |= _step_parts(step, prefix)
    trial = Trial(parts)

    job: dict[str, Any] = {"form": form}
    if "initialize" in trial:
        first = trial.add(job, "initialize", [], lambda x: _stated(state_type) or _infer_fixed(x))
    else:
        first = _of_value("state", state, state_type, fixed=True)
    memory = None
    if client_state is not None:
        memory = trial.add(job.setdefault("client_state", {}), "client_state.initialize", [])

    shared = functools.cache(lambda: _data(sample, data_type))
    now = first
    for prefix, step in zip(prefixes, steps):
        has_own = step.sample is not None or step.data_type is not None
        data = _data(step.sample, step.data_type) if has_own else shared()
        if step.uses_client_state and memory is None:
            raise InputError(f"the step {step.name} uses a client_state, but the job has none")
        keys, now = _add_step(
            trial, prefix, step, data, now, memory if step.uses_client_state else None
        )
        if form == "steps":
            keys = {"name": step.name, "every": step.every, **keys}
            if step.uses_client_state:
                keys["uses_client_state"] = True
            job.setdefault("steps", []).append(keys)
        else:
            job |= keys
    if stop is not None:
        trial.add(job, "stop", [now], _always(Tensor("bool")))
    made = trial.job(job, None if "initialize" in trial else _server(first))
    made._needing_own_clients = [step.name for step in steps if step.needs_own_clients]
    return made


def broadcast(
    client_processing: Computation,
    *,
    sample: Any = None,
    server: Any = (),
    context: Computation | None = None,
    select: Select | None = None,
    data_type: str | None = None,
    server_type: str | None = None,
) -> Job:
    """A job that gives each client a result: client_processing(context, data).

    Args:
        sample: one client's data, or a `Clients`. Each function is tried on it, to find its types.
        server: the server data, unless a run gives other.
        context: makes the context of the server data, which is otherwise the context itself.
        data_type, server_type: state what would be inferred.
    """
    parts = {"compute_server_context": context, "client_processing": client_processing}
    trial = Trial(parts | _select_parts(select, ""))
    job: dict[str, Any] = {"form": "broadcast"}
    given = _of_value("server", server, server_type, fixed=False)
    shared = given if context is None else trial.add(job, "compute_server_context", [given])
    arguments = [shared, _data(sample, data_type)]
    if select:
        if select.write_back is not None:
            raise InputError("write_back is for a job with rounds")
        arguments.append(_add_select(trial, job, "", select, given, arguments[:2]))
    trial.add(job, "client_processing", arguments)
    return trial.job(job, _server(given))


def mapreduce(
    work: Computation,
    update: Computation,
    *,
    sample: Any = None,
    state: Any = (),
    aggregate: AggregateOption = "sum",
    prepare: Computation | None = None,
    select: Select | None = None,
    client_state: Any = None,
    stop: Computation | None = None,
    privacy: Mapping[str, Any] | None = None,
    allow_non_finite_state: bool = False,
    data_type: str | None = None,
    state_type: str | None = None,
) -> Job:
    """A job of rounds: work(data, context), then update(state, aggregate) -> (state, output).

    Args:
        sample: one client's data, or a `Clients`. Each function is tried on it, to find its types.
        state: the first state, unless a run gives `server`; or a function that makes it.
        aggregate: a built-in's name or dict, as in a job file, or an `Aggregate`.
        prepare: makes the context of the state, which is otherwise the context itself.
        client_state: each client's first state, or a function that makes it. `work` then takes it
            last, and gives (update, client_state).
        stop: ends the run once it is true of the state.
        privacy: as in a job file.
        data_type, state_type: state what would be inferred.
    """
    step = Step("", work, update, aggregate, prepare, select, privacy=privacy)
    step = dataclasses.replace(
        step,
        uses_client_state=client_state is not None,
        allow_non_finite_state=allow_non_finite_state,
    )
    return _with_rounds(
        "mapreduce", [step], sample, data_type, state, state_type, client_state, stop
    )


def steps(
    steps: list[Step],
    *,
    sample: Any = None,
    state: Any = (),
    client_state: Any = None,
    stop: Computation | None = None,
    data_type: str | None = None,
    state_type: str | None = None,
) -> Job:
    """A job whose rounds have several steps, which pass one state along. See `mapreduce`."""
    return _with_rounds(
        "steps", list(steps), sample, data_type, state, state_type, client_state, stop
    )
