"""Python and NumPy values to and from fedcast's JSON files."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from . import _types
from ._files import write_whole
from ._tff import Type, tf, tff


def _named_fields(value: Any) -> Mapping[str, Any] | None:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tff.structure.Struct):
        names = tff.structure.name_list(value)
        return {name: value[name] for name in names} if len(names) == len(value) else None
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "__attrs_attrs__"):
        return {field.name: getattr(value, field.name) for field in value.__attrs_attrs__}
    return dict(value._asdict()) if hasattr(value, "_asdict") else None


def _to_json(value: Any) -> Any:
    if (named := _named_fields(value)) is not None:
        return {name: _to_json(field) for name, field in named.items()}
    if isinstance(value, (list, tuple, tff.structure.Struct, tf.data.Dataset)):
        return [_to_json(element) for element in value]
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, complex):
        return [value.real, value.imag]
    if isinstance(value, (str, int, float)):
        return value
    if not hasattr(value, "__array__"):
        raise TypeError(f"cannot write a value of the type {type(value).__name__}")
    array = np.asarray(value.numpy() if tf.is_tensor(value) else value)
    if 0 in array.shape[:-1]:
        return {"shape": list(array.shape)}
    return array.tolist() if array.dtype.kind in "biuf" else _to_json(array.tolist())


def _line(value: Any) -> bytes:
    return (json.dumps(_to_json(value), separators=(",", ":")) + "\n").encode()


def write_value(path: str | os.PathLike[str], value: Any) -> None:
    """Writes server data or a state as JSON, for --server."""
    write_whole(path, [_line(value)])


def write_clients(path: str | os.PathLike[str], clients: Any) -> None:
    """Writes clients as JSON Lines, for --clients.

    `clients` is a ClientData, a mapping from ids to values, or an iterable of values, whose ids are
    then their positions. A sequence is a tf.data.Dataset or a list.
    """
    pairs: Iterable[tuple[Any, Any]]
    if isinstance(clients, tff.simulation.datasets.ClientData):
        pairs = ((id_, clients.create_tf_dataset_for_client(id_)) for id_ in clients.client_ids)
    else:
        pairs = clients.items() if isinstance(clients, Mapping) else enumerate(clients)
    write_whole(path, (_line({"client_id": id_, "data": data}) for id_, data in pairs))


def _tensor_from_json(value: Any, type_: Type) -> Any:
    dtype = np.dtype(type_.dtype)
    if isinstance(value, dict):
        return np.zeros(value["shape"], object if dtype.kind == "U" else dtype)
    if dtype.kind == "U":
        encode = np.frompyfunc(lambda text: text.encode(errors="surrogateescape"), 1, 1)
        array = np.array(encode(np.array(value, object)), object)
    elif dtype.kind == "c":
        pairs = np.array(value, np.float64)
        array = (pairs.view(np.complex128)[..., 0] if pairs.size else pairs).astype(dtype)
    else:
        array = np.array(value, dtype if dtype.kind in "biu" else np.float64).astype(dtype)
    if array.size == 0 and type_.shape is not None:
        array = array.reshape(array.shape + tuple(n or 0 for n in type_.shape[array.ndim :]))
    return array[()]


def _from_json(value: Any, type_: Type | None) -> Any:
    if type_ is None:
        return value
    if isinstance(type_, tff.FederatedType):
        return _from_json(value, type_.member)
    if isinstance(type_, tff.SequenceType):
        return [_from_json(element, type_.element) for element in value]
    if isinstance(type_, tff.TensorType):
        return _tensor_from_json(value, type_)

    fields, container = _types.fields(type_), type_.python_container
    if len(value) != len(fields):
        raise ValueError(f"found {len(value)} fields for {type_}")
    keys = [name if isinstance(value, dict) else i for i, (name, _) in enumerate(fields)]
    items = [_from_json(value[keys[i]], field) for i, (_, field) in enumerate(fields)]
    if container in (list, tuple) or not all(name for name, _ in fields):
        return tuple(items) if container is tuple else items
    return (container or dict)(**{str(name): items[i] for i, (name, _) in enumerate(fields)})


def _records(path: str | os.PathLike[str]) -> Iterator[Any]:
    with open(path, encoding="utf-8") as file:
        yield from map(json.loads, file)


def read_value(path: str | os.PathLike[str], type_: Type | None = None) -> Any:
    """Reads the JSON of --state-out.

    With a TFF type, tensors become NumPy values, strings bytes, and structs the type's Python
    containers. Without one, the value is plain JSON.
    """
    with open(path, encoding="utf-8") as file:
        return _from_json(json.load(file), type_)


def read_results(path: str | os.PathLike[str], type_: Type | None = None) -> dict[str, Any]:
    """Reads each client's result by id, as read_value does. A skipped one is a RuntimeError."""
    return {
        record["client_id"]: RuntimeError(record["error"])
        if "error" in record
        else _from_json(record["result"], type_)
        for record in _records(path)
    }


def read_rounds(path: str | os.PathLike[str], type_: Type | None = None) -> list[Any]:
    """Reads each round's output, as read_value does."""
    return [_from_json(record["output"], type_) for record in _records(path)]
