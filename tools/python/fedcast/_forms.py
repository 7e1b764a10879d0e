"""Jobs whose parts are given one by one: TFF's forms, and select rounds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

from . import _types
from ._errors import ExportError
from ._part import Part, part_of
from ._tff import Computation, Type, tff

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


def broadcast_job(form: Any) -> dict[str, Any]:
    labels = {key: getattr(form, key) for key in ("server_data_label", "client_data_label")}
    parts = {name: part_of(name, getattr(form, name)) for name in _BROADCAST_PARTS}
    return {"form": "broadcast", **{key: label for key, label in labels.items() if label}, **parts}


def mapreduce_job(form: Any) -> dict[str, Any]:
    parts = {name: part_of(name, getattr(form, name)) for name in _MAPREDUCE_PARTS}
    return {"form": "mapreduce", **parts}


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


def select_job(round_: SelectRound) -> dict[str, Any]:
    if (round_.aggregate is None) != (round_.update is None):
        raise ExportError("give both `aggregate` and `update`, or neither")
    select_fn = part_of("select_fn", round_.select_fn)
    if not isinstance(select_fn.type.parameter, tff.StructType):
        raise ExportError(f"select_fn must take (server data, key), but is {select_fn.type}")
    context = round_.context
    if context is None:
        context = tff.tensorflow.computation(lambda _: (), select_fn.type.parameter[0])

    job: dict[str, Any] = {"form": "broadcast"}
    if round_.aggregate:
        update = part_of("update", round_.update)
        job = {"form": "mapreduce", "aggregate": round_.aggregate, "update": update}
    server_name, client_name, *_ = _MAPREDUCE_PARTS if round_.aggregate else _BROADCAST_PARTS
    job[server_name] = part_of("context", context)
    job[client_name] = _client_part("client_fn", round_, takes_slices=True)
    bound = round_.max_key
    job["select"] = {
        "client_keys": _client_part("client_keys", round_, takes_slices=False),
        "max_key": int(bound) if hasattr(bound, "__index__") else part_of("max_key", bound),
        "select_fn": select_fn,
    }
    return job
