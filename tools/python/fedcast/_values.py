"""Python and NumPy values to and from fedcast's JSON files."""

from __future__ import annotations

import dataclasses
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from . import _types
from ._files import check_names_json, write_whole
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
    """Writes server data or a state as JSON, for --server.

    Raises:
        ValueError: the name promises another format.
    """
    check_names_json(path, "write_value writes only JSON: name the file .json")
    write_whole(path, [_line(value)])


def write_clients(path: str | os.PathLike[str], clients: Any) -> None:
    """Writes clients as JSON Lines, for --clients.

    `clients` is a ClientData, a mapping from ids to values, or an iterable of values, whose ids are
    then their positions. A sequence is a tf.data.Dataset or a list.

    Raises:
        ValueError: the name promises another format.
    """
    check_names_json(path, "write_clients writes only JSON Lines: name the file .jsonl")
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
        array = _types.convert(value, type_)
    if array.size == 0 and type_.shape is not None:
        array = array.reshape(array.shape + tuple(n or 0 for n in type_.shape[array.ndim :]))
    if not _types.spec(type_).shape.is_compatible_with(array.shape):
        raise ValueError(f"found the shape {list(array.shape)} for {type_}")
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
    if isinstance(value, dict) and value.keys() != set(keys):
        raise ValueError(f"found the fields {', '.join(value)} for {type_}")
    items = [_from_json(value[keys[i]], field) for i, (_, field) in enumerate(fields)]
    if container in (list, tuple) or not all(name for name, _ in fields):
        return tuple(items) if container is tuple else items
    return (container or dict)(**{str(name): items[i] for i, (name, _) in enumerate(fields)})


def _documents(path: str | os.PathLike[str], by_line: bool) -> Iterator[Any]:
    """The file's one JSON value or, with `by_line`, its lines or the elements of its array."""
    check_names_json(path, "this reads only JSON: have fedcast write .json or .jsonl")
    lines_before = 0
    try:
        with open(path, encoding="utf-8-sig") as file:
            first = file.readline()
            if not by_line:
                yield json.loads(first + file.read())
            elif first.startswith("["):
                yield from json.loads(first + file.read())
            else:
                for line in itertools.chain([first], file):
                    yield from [json.loads(line.rstrip())] if line.strip() else []
                    lines_before += 1
    except UnicodeDecodeError as error:
        raise ValueError(f"{os.fspath(path)}: not JSON, nor any text in UTF-8") from error
    except json.JSONDecodeError as error:
        place = f"{os.fspath(path)}: line {lines_before + error.lineno}"
        raise ValueError(f"{place}: not JSON, or cut short: {error.msg}") from error


def _records(path: str | os.PathLike[str], key: str, advice: str) -> Iterator[Any]:
    for record in _documents(path, by_line=True):
        if not isinstance(record, dict) or key not in record or "data" in record:
            raise ValueError(f"{os.fspath(path)}: not the output of {advice}")
        yield record


def read_value(path: str | os.PathLike[str], type_: Type | None = None) -> Any:
    """Reads the JSON of --state-out.

    With a TFF type, tensors become NumPy values, strings bytes, and structs the type's Python
    containers. Without one, the value is plain JSON.
    """
    [value] = _documents(path, by_line=False)
    return _from_json(value, type_)


def read_results(path: str | os.PathLike[str], type_: Type | None = None) -> dict[str, Any]:
    """Reads each client's result by id, as read_value does. A skipped one is a RuntimeError."""
    return {
        record["client_id"]: RuntimeError(record["error"])
        if "error" in record
        else _from_json(record["result"], type_)
        for record in _records(path, "client_id", "a broadcast job; for rounds, use read_rounds")
    }


def read_rounds(path: str | os.PathLike[str], type_: Type | None = None) -> list[Any]:
    """Reads each round's output, as read_value does."""
    records = _records(path, "output", "a mapreduce job; for clients, use read_results")
    return [_from_json(record["output"], type_) for record in records]
