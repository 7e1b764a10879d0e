"""Writes clients as an Avro container, with the tensors of lib/formats/avro/typed_tensor.h.

The job's type is not known here, and one client does not show the next one's structure. So each
place in the data is a union of what has been found there, and the schema is written last.
"""

from __future__ import annotations

import functools
import itertools
import json
import operator
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from . import _containers

# As in lib/formats/avro/container.c, which then notices a file that was cut between two blocks.
_SYNC = bytes.fromhex("d35e912cf748ab168de03bc9740fb267")
_BLOCK_BYTES = 1 << 18
_MAX_BRANCHES = 16
_DTYPES = [
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128", "str"),
]
_TENSOR = {
    "type": "record",
    "name": "Tensor",
    "fedcast.tensor": 1,
    "fields": [
        {"name": "dtype", "type": {"type": "enum", "name": "Dtype", "symbols": _DTYPES}},
        {"name": "shape", "type": {"type": "array", "items": "long"}},
        {"name": "numbers", "type": "bytes"},
        {"name": "texts", "type": {"type": "array", "items": "bytes"}},
    ],
}


def long(value: int) -> bytes:
    """Avro's encoding of a number that is not negative."""
    rest, encoded = value << 1, bytearray()
    while rest >= 0x80:
        encoded.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([*encoded, rest])


def string(content: str | bytes) -> bytes:
    if isinstance(content, str):
        content = content.encode(errors="surrogateescape")
    return long(len(content)) + content


def array(items: list[bytes]) -> bytes:
    return b"".join([long(len(items)), *items, long(0)]) if items else long(0)


def _integers(values: list[int]) -> Any:
    low, high = min(values), max(values)
    for dtype in (np.int64, np.uint64):
        if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            return np.array(values, dtype)
    raise ValueError(f"no dtype holds the integers from {low} to {high}")


def _stacked(items: list[Any]) -> Any:
    """One tensor of the items if they are tensors of one shape, and if that changes no value."""
    if not all(isinstance(item, np.ndarray) and item.shape == items[0].shape for item in items):
        return items
    dtypes = {item.dtype for item in items}
    if len(dtypes) == 1:
        return np.stack(items)
    if any(dtype.kind not in "biuf" for dtype in dtypes):
        return items
    stacked = np.stack(items)
    if stacked.size and stacked.dtype.kind == "f" and all(dtype.kind in "iu" for dtype in dtypes):
        return _integers([n for item in items for n in item.ravel().tolist()]).reshape(
            stacked.shape
        )
    integers = [index for index, item in enumerate(items) if item.dtype.kind in "iu"]
    return stacked if all(items[i].tolist() == stacked[i].tolist() for i in integers) else items


def _plain_list(values: list[Any]) -> Any:
    kinds = set(map(type, values))
    if kinds == {int}:
        return _integers(values)
    if kinds <= {float}:
        return np.array(values, np.float64)
    if all(issubclass(kind, (str, bytes)) for kind in kinds):
        return np.array(values, object)
    return _stacked([_plain(value) for value in values])


def _plain_array(value: Any) -> Any:
    if np.ma.is_masked(value):
        return _plain(value.tolist())
    if value.dtype.kind in "SU":
        return value.astype(object)
    if value.dtype.kind == "O" and not all(isinstance(each, (str, bytes)) for each in value.flat):
        return _plain(value.tolist())
    return value


def _plain(value: Any) -> Any:
    """As None, arrays, lists and dicts. An array of objects holds texts."""
    if value is None:
        return None
    if isinstance(value, np.ndarray):
        return _plain_array(value)
    if isinstance(value, (str, bytes)):
        return np.array(value, object)
    if type(value) is int:
        return _integers([value]).reshape(())
    if isinstance(value, (int, float, complex)):
        return np.array(value)
    if isinstance(value, list):
        return _plain_list(value)
    if (fields := _containers.named_fields(value)) is not None:
        return {str(name): _plain(field) for name, field in fields.items()}
    if _containers.is_struct(value):
        return {f"_{index}": _plain(field) for index, field in enumerate(value)}
    if _containers.is_dataset(value):
        from ._datasets import elements

        return _plain(elements(value))
    return _plain_array(_containers.as_array(value))


@functools.lru_cache(1024)
def _tensor_head(dtype: Any, shape: tuple[int, ...]) -> bytes:
    name = "str" if dtype.kind == "O" else dtype.name
    if name not in _DTYPES:
        raise TypeError(f"cannot write an array of {dtype}")
    return long(_DTYPES.index(name)) + array([long(size) for size in shape])


def _encode_tensor(tensor: Any, out: bytearray) -> None:
    out += _tensor_head(tensor.dtype, tensor.shape)
    if tensor.dtype.kind == "O":
        out += long(0) + array([string(text) for text in tensor.flat])
        return
    if tensor.dtype.byteorder == ">":
        tensor = tensor.astype(tensor.dtype.newbyteorder())
    out += long(tensor.nbytes)
    out += tensor.tobytes()
    out += b"\0"


class _Place:
    """A place in the clients' data, such as one field of all the elements of a sequence."""

    def __init__(self) -> None:
        # By "null", "tensor", "array" or a record's names: the encoded index, and the places in it.
        self._branches: dict[str | tuple[str, ...], tuple[bytes, list[_Place]]] = {}
        self._orders: dict[frozenset[str], tuple[str, ...]] = {}  # As the keys first came.

    def _take(self, kind: str | tuple[str, ...], places: int, out: bytearray) -> list[_Place]:
        if kind not in self._branches:
            if len(self._branches) == _MAX_BRANCHES:
                raise ValueError(
                    f"one place has more than {_MAX_BRANCHES} sets of keys. A dict is a struct: "
                    "give keys that are data as a list"
                )
            self._branches[kind] = long(len(self._branches)), [_Place() for _ in range(places)]
        index, inner = self._branches[kind]
        out += index
        return inner

    def encode(self, value: Any, out: bytearray) -> None:
        if value is None:
            self._take("null", 0, out)
        elif isinstance(value, dict):
            names = self._orders.setdefault(frozenset(value), tuple(value))
            for index, place in enumerate(self._take(names, len(names), out)):
                place.encode(value[names[index]], out)
        elif isinstance(value, list):  # It is never empty.
            [place] = self._take("array", 1, out)
            out += long(len(value))
            for item in value:
                place.encode(item, out)
            out += b"\0"
        else:
            self._take("tensor", 0, out)
            _encode_tensor(value, out)

    def schema(self, tensors: Iterator[Any], numbers: Iterator[int]) -> list[Any]:
        """`tensors` gives what stands for a tensor each time, and `numbers` name the records."""
        branches: list[Any] = []
        for kind, (_, places) in self._branches.items():
            inner = [place.schema(tensors, numbers) for place in places]
            if isinstance(kind, tuple):
                fields = [{"name": name, "type": inner[i]} for i, name in enumerate(kind)]
                branches.append({"type": "record", "name": f"S{next(numbers)}", "fields": fields})
            elif kind == "array":
                branches.append({"type": "array", "items": inner[0]})
            else:
                branches.append(next(tensors) if kind == "tensor" else kind)
        return branches


def _header(data: _Place, count: int) -> bytes:
    tensors = itertools.chain([_TENSOR], itertools.repeat(_TENSOR["name"]))
    fields = [
        {"name": "client_id", "type": "string"},
        {"name": "data", "type": data.schema(tensors, itertools.count(1)) or [_TENSOR]},
    ]
    schema = json.dumps({"type": "record", "name": "Client", "fields": fields})
    entries = {"avro.schema": schema, "avro.codec": "null", "fedcast.records": str(count)}
    return b"Obj\1" + array([string(k) + string(v) for k, v in entries.items()]) + _SYNC


def _blocks(clients: Iterable[tuple[Any, Any]], data: _Place) -> Iterator[tuple[int, bytearray]]:
    count, block = 0, bytearray()
    for id_, value in clients:
        try:
            block += string(id_ if isinstance(id_, (str, bytes)) else str(operator.index(id_)))
            data.encode(_plain(value), block)
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"client {id_!r}: {error}") from error
        count += 1
        if len(block) >= _BLOCK_BYTES:
            yield count, block
            count, block = 0, bytearray()
    if count:
        yield count, block


def container(clients: Iterable[tuple[Any, Any]], folder: Path) -> Iterator[bytes]:
    """The file's bytes. The records wait for the header in a nameless file in `folder`."""
    data, total = _Place(), 0
    with tempfile.TemporaryFile(dir=folder) as waiting:
        for count, block in _blocks(clients, data):
            waiting.writelines([long(count), long(len(block)), block, _SYNC])
            total += count
        yield _header(data, total)
        waiting.seek(0)
        yield from iter(lambda: waiting.read(_BLOCK_BYTES), b"")
