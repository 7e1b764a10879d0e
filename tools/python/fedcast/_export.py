"""Turns TFF's forms, processes and select rounds into job folders."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from . import _types
from ._errors import ExportError
from ._files import write_whole
from ._graph_file import compile_part
from ._order import Orders, Rule
from ._part import Part, part_of
from ._tff import Computation, Type, tf, tff

_BROADCAST_PARTS = ("compute_server_context", "client_processing")
_MAPREDUCE_PARTS = (
    "prepare",
    "work",
    "zero",
    "accumulate",
    "merge",
    "report",
    "secure_sum_bitwidth",
    "secure_sum_max_input",
    "secure_modular_sum_modulus",
    "update",
)
_SELECT_PARTS = ("client_keys", "max_key", "select_fn")


@dataclass(frozen=True)
class SelectRound:
    """The pieces of a round with tff.federated_select, each a tff.tensorflow.computation.

    S is the server's data, D a client's, and V a slice of S.

    Attributes:
        client_keys: (D -> int32[N]).
        max_key: a number, or (S -> int32).
        select_fn: (<S,int32> -> V).
        client_fn: (<D,V*> -> U).
        context: (S -> C), broadcast to all. With it, client_keys takes <D,C> and client_fn takes
            <D,C,V*>.
        aggregate: combines the clients' U into R. Without it, each client's U is the output.
        update: (<S,R> -> <S,X>), given together with `aggregate`.
    """

    client_keys: Computation
    max_key: int | Computation
    select_fn: Computation
    client_fn: Computation
    context: Computation | None = None
    aggregate: Literal["sum", "mean", "sum_by_key"] | None = None
    update: Computation | None = None


@dataclass
class _Job:
    settings: dict[str, Any]
    parts: dict[str, Part] = field(default_factory=dict)
    source: Type | None = None  # The round's type, which still has its Python containers.


def _broadcast_job(form: Any) -> _Job:
    labels = {key: getattr(form, key) for key in ("server_data_label", "client_data_label")}
    settings = {"form": "broadcast", **{key: label for key, label in labels.items() if label}}
    return _Job(settings, {name: part_of(name, getattr(form, name)) for name in _BROADCAST_PARTS})


def _mapreduce_job(form: Any) -> _Job:
    parts = {name: part_of(name, getattr(form, name)) for name in _MAPREDUCE_PARTS}
    return _Job({"form": "mapreduce"}, parts, form.type_signature)


def _client_part(name: str, round_: SelectRound, takes_slices: bool) -> Part:
    """Arranges a client's parameter as the job's form has it."""
    part = part_of(name, getattr(round_, name))
    roles = ["data", *["context"] * (round_.context is not None), *["slices"] * takes_slices]
    given = part.type.parameter
    is_struct = isinstance(given, tff.StructType)
    if given is None or len(roles) > 1 and not (is_struct and len(given) == len(roles)):
        raise ExportError(f"{name} must take ({', '.join(roles)}), but has the type {part.type}")

    tensors = iter(part.parameters)
    arguments: dict[str, tuple[Type, list[str]]] = {"context": (tff.StructType([]), [])}
    for index, role in enumerate(roles):
        type_ = given[index] if len(roles) > 1 else given
        arguments[role] = type_, [next(tensors) for _ in _types.leaves(type_)]
    order = ["data", "context"] if round_.aggregate else ["context", "data"]
    order += ["slices"] * takes_slices
    parameter = tff.StructType([(role, arguments[role][0]) for role in order])
    return replace(
        part,
        type=tff.FunctionType(parameter, part.type.result),
        parameters=[tensor for role in order for tensor in arguments[role][1]],
    )


def _select_job(round_: SelectRound) -> _Job:
    if (round_.aggregate is None) != (round_.update is None):
        raise ExportError("give both `aggregate` and `update`, or neither")
    select_fn = part_of("select_fn", round_.select_fn)
    if not isinstance(select_fn.type.parameter, tff.StructType):
        raise ExportError(f"select_fn must take (server data, key), but is {select_fn.type}")
    context = round_.context
    if context is None:
        context = tff.tensorflow.computation(lambda _: (), select_fn.type.parameter[0])

    if round_.aggregate:
        job = _Job({"form": "mapreduce", "aggregate": round_.aggregate, "select": {}})
        job.parts["update"] = part_of("update", round_.update)
    else:
        job = _Job({"form": "broadcast", "select": {}})
    server_name, client_name, *_ = _MAPREDUCE_PARTS if round_.aggregate else _BROADCAST_PARTS
    job.parts[server_name] = part_of("context", context)
    job.parts[client_name] = _client_part("client_fn", round_, takes_slices=True)
    job.parts["client_keys"] = _client_part("client_keys", round_, takes_slices=False)
    job.parts["select_fn"] = select_fn
    if hasattr(round_.max_key, "__index__"):
        job.settings["select"]["max_key"] = int(round_.max_key)
    else:
        job.parts["max_key"] = part_of("max_key", round_.max_key)
    return job


def _job_of(form: Any) -> _Job:
    forms = tff.backends.mapreduce
    if isinstance(form, forms.BroadcastForm):
        return _broadcast_job(form)
    if isinstance(form, forms.MapReduceForm):
        return _mapreduce_job(form)
    if isinstance(form, SelectRound):
        return _select_job(form)
    if isinstance(form, tff.templates.IterativeProcess):
        try:
            compiled = forms.get_map_reduce_form_for_computation(form.next)
        except (TypeError, ValueError) as error:
            raise ExportError(f"TFF cannot make a MapReduceForm of `next`: {error}") from error
        return _mapreduce_job(compiled)
    raise ExportError(
        "expected a BroadcastForm, a MapReduceForm, a tff.learning process or a "
        f"fedcast.SelectRound, but got {type(form).__name__}"
    )


def _constants(value: Any, type_: Type) -> list[Any]:
    """A value's tensors, in the order of its type."""
    if isinstance(type_, tff.TensorType):
        spec = _types.spec(type_)
        return [tf.ensure_shape(tf.constant(_types.convert(value, type_), spec.dtype), spec.shape)]
    if not isinstance(type_, tff.StructType):
        raise ValueError("it holds a sequence; use fedcast.write_value and --server")
    given = tff.structure.from_container(value)
    if len(given) != len(type_):
        raise ValueError(f"found {len(given)} fields for {type_}")
    by_name = bool(tff.structure.name_list(given))
    return [
        tensor
        for index, (name, inner) in enumerate(_types.fields(type_))
        for tensor in _constants(given[name if name and by_name else index], inner)
    ]


def _initialize_part(state: Any, state_type: Type) -> Part:
    if isinstance(state, tff.Computation):
        if isinstance(state.type_signature.result, tff.FederatedType):
            state = tff.backends.mapreduce.get_state_initialization_computation(state)
        return part_of("state", state)
    try:
        constants = tff.tensorflow.computation(lambda: _constants(state, state_type))
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise ExportError(f"`state` does not fit {state_type}: {error}") from error
    return replace(part_of("state", constants), type=tff.FunctionType(None, state_type))


def _compile(job: _Job, dataset_order: Rule | None, timestamp: float | None) -> dict[str, bytes]:
    """The content of each file, with job.json last."""
    orders = Orders(job.parts.values(), job.source, dataset_order)
    definition = {"format": 1, **job.settings}
    files = {}
    for name, part in job.parts.items():
        try:
            files[f"{name}.fcgraph"] = compile_part(name, part, orders, timestamp)
        except ExportError as error:
            raise ExportError(f"{name}: {error}") from None
        (job.settings["select"] if name in _SELECT_PARTS else definition)[name] = {
            "type": part.type.compact_representation(),
            "engine": "tensorflow",
            "graph": f"{name}.fcgraph",
        }
    files["job.json"] = (json.dumps(definition, indent=2) + "\n").encode()
    return files


def export(
    form: Any,
    folder: str | os.PathLike[str],
    *,
    state: Any = None,
    dataset_order: Rule | None = None,
    timestamp: float | None = None,
) -> None:
    """Writes a job folder that `fedcast run` and `fedcast submit` accept.

    Args:
        form: a BroadcastForm, a MapReduceForm, a tff.learning or other iterative process, or a
            SelectRound.
        folder: made if it is missing. An earlier export in it is replaced.
        state: the first state of a job with rounds, as a value or as a computation that makes it.
            For a process, the default is its `initialize`. `--server` overrides it.
        dataset_order: how the datasets' fields were traced, where the form does not show it:
            "sorted" for dicts and plain tff.StructTypes, "declared" for namedtuples and attrs.
        timestamp: the seconds since 1970 that tf.timestamp gives, where it is read as a time.

    Raises:
        ExportError: it cannot be exported faithfully. Nothing has been written.
    """
    if dataset_order not in (None, "sorted", "declared"):
        raise ExportError(f'dataset_order must be "sorted" or "declared", not {dataset_order!r}')
    job = _job_of(form)
    if state is None and isinstance(form, tff.templates.IterativeProcess):
        state = form.initialize
    if state is not None:
        if "update" not in job.parts:
            raise ExportError("a job without rounds has no state; give its data with --server")
        job.parts["initialize"] = _initialize_part(state, job.parts["update"].type.parameter[0])
    files = _compile(job, dataset_order, timestamp)

    target = Path(folder)
    target.mkdir(parents=True, exist_ok=True)
    (target / "job.json").unlink(missing_ok=True)  # A mix of old and new graphs must not run.
    for name, content in files.items():
        write_whole(target / name, [content])
