"""Python and NumPy values to and from fedcast's files. Only a TFF type loads TensorFlow."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import _avro, _containers
from ._files import check_names_json, extension_of, write_whole


def _to_json(value: Any) -> Any:
    if (named := _containers.named_fields(value)) is not None:
        return {name: _to_json(field) for name, field in named.items()}
    if isinstance(value, list) or _containers.is_struct(value) or _containers.is_dataset(value):
        return [_to_json(element) for element in value]
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, complex):
        return [value.real, value.imag]
    if value is None or isinstance(value, (str, int, float)):
        return value
    array = _containers.as_array(value)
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
    """Writes clients for --clients: as Avro if the name ends in .avro, and else as JSON Lines.

    `clients` is a ClientData, a mapping from ids to values, or an iterable of values, whose ids are
    then their positions. A struct is a dict or a tuple. A sequence is a tf.data.Dataset, a list, an
    array, or a dict of those with one for each field.

    Raises:
        ValueError: the name promises another format.
    """
    pairs = _containers.clients_of(clients)
    if extension_of(path) == "avro":
        write_whole(path, _avro.container(pairs, Path(path).resolve().parent))
        return
    check_names_json(path, "write_clients writes Avro or JSON Lines: name the file .avro or .jsonl")
    write_whole(path, (_line({"client_id": id_, "data": data}) for id_, data in pairs))


def _from_json(value: Any, type_: Any) -> Any:
    if type_ is None:
        return value
    from ._typed_values import from_json, type_of_data

    return from_json(value, type_of_data(type_))


def _read_safetensors(path: str | os.PathLike[str], type_: Any) -> Any:
    import safetensors.numpy

    try:
        tensors = safetensors.numpy.load_file(path)
        if type_ is None:
            return tensors
        from ._typed_values import from_tensors, type_of_data

        return from_tensors(tensors, type_of_data(type_))
    except (safetensors.SafetensorError, ValueError) as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from error


def _documents(path: str | os.PathLike[str], by_line: bool) -> Iterator[Any]:
    """The file's one JSON value or, with `by_line`, its lines or the elements of its array."""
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
    check_names_json(path, "this reads only JSON: have fedcast write .json or .jsonl")
    for record in _documents(path, by_line=True):
        if not isinstance(record, dict) or key not in record or "data" in record:
            raise ValueError(f"{os.fspath(path)}: not the output of {advice}")
        yield record


def read_value(path: str | os.PathLike[str], type_: Any = None) -> Any:
    """Reads the JSON or safetensors of --state-out.

    With a TFF type, tensors become NumPy values, strings bytes, and structs the type's Python
    containers. Without one, the value is plain JSON, or a dict of arrays by their dotted names.
    """
    if extension_of(path) == "safetensors":
        return _read_safetensors(path, type_)
    check_names_json(path, "this reads JSON or safetensors: have fedcast write one of those")
    [value] = _documents(path, by_line=False)
    return _from_json(value, type_)


def read_results(path: str | os.PathLike[str], type_: Any = None) -> dict[str, Any]:
    """Reads each client's result by id, as read_value does. A skipped one is a RuntimeError."""
    return {
        record["client_id"]: RuntimeError(record["error"])
        if "error" in record
        else _from_json(record["result"], type_)
        for record in _records(path, "client_id", "a broadcast job; for rounds, use read_rounds")
    }


def read_rounds(path: str | os.PathLike[str], type_: Any = None) -> list[Any]:
    """Reads each round's output, as read_value does.

    For a job of steps, `type_` may be a dict with each step's type. A round then has the steps
    that ran in it.
    """
    records = _records(path, "output", "a mapreduce job; for clients, use read_results")
    outputs = (record["output"] for record in records)
    if isinstance(type_, dict):
        return [
            {step: _from_json(value, type_.get(step)) for step, value in (output or {}).items()}
            for output in outputs
        ]
    return [_from_json(output, type_) for output in outputs]
