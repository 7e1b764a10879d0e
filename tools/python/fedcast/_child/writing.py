"""Adds what a function returns to the column of its results."""

from __future__ import annotations

import array
import ctypes
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import arrays, bridge
from .arrays import Unfit, name_of
from .failures import Mistake
from .views import Array

_MOST_COPIED_BYTES = 16 << 10  # Up to this, copying an array is quicker than asking its address.

# How scalars of the most usual classes are packed without NumPy.
_INTEGERS = (int, bool, np.int32, np.int64)
_FLOATS = (float, np.float32, np.float64)
_SCALARS = {
    "bool": ("?", (bool, np.bool_)),
    "int32": ("i", _INTEGERS),
    "int64": ("q", _INTEGERS),
    "float32": ("f", _FLOATS),
    "float64": ("d", _FLOATS),
}


class Writer:
    def __init__(self, handle: int, column: bridge.Column, path: str) -> None:
        self.handle, self.address = ctypes.c_void_p(handle), ctypes.c_void_p(column.address)
        self.column, self.path = column, path

    def write(self, value: Any) -> None:
        """Adds one row."""
        raise NotImplementedError

    def write_rows(self, value: Any) -> int:
        """Adds the elements of a sequence, and gives how many there were."""
        raise NotImplementedError

    def mistake(self, fact: object) -> Mistake:
        type = self.column.type if len(self.column.type) < 200 else self.column.type[:200] + "..."
        return Mistake(f"{self.path}: {fact}, but its type is {type}")


def _is_missing(value: Any) -> bool:
    if isinstance(value, np.ndarray) and type(value) is not np.ndarray:
        mask = getattr(value, "mask", np.False_)
        return bool(mask.any() and mask.all())
    return value is None


class _TensorWriter(Writer):
    def __init__(self, handle: int, column: bridge.Column, path: str) -> None:
        super().__init__(handle, column, path)
        self.dtype = None if column.dtype in ("str", "bfloat16") else np.dtype(column.dtype)
        self.packed: tuple[type, ...] = ()
        if column.shape == () and column.dtype in _SCALARS:
            code, self.packed = _SCALARS[column.dtype]
            self.pack = struct.Struct("=" + code).pack

    def write(self, value: Any) -> None:
        if type(value) in self.packed:
            try:
                data = self.pack(value)
            except (struct.error, OverflowError):
                pass  # It is out of range, which NumPy deals with.
            else:
                if not bridge.add_fixed(self.handle, self.address, data, len(data), 1):
                    raise self.refusal()
                return
        if not _is_missing(value):
            self.add(value, is_one=True)
        elif self.column.optional:
            bridge.add_missing(self.address)
        else:
            raise Mistake(f"{self.mistake('it is missing')}; {self.column.type}? would allow that")

    def write_rows(self, value: Any) -> int:
        is_plain = type(value) is np.ndarray and value.dtype.kind != "O"
        if not self.column.is_ragged and (is_plain or not self.column.optional):
            return self.add(value, is_one=False)
        if isinstance(value, (str, bytes, Mapping)) or getattr(value, "ndim", 1) == 0:
            raise self.mistake(f"got {name_of(value)} for a whole column")
        try:
            rows = list(value)
        except TypeError:
            raise self.mistake(f"got {name_of(value)} for a whole column") from None
        for row in rows:
            self.write(row)
        return len(rows)

    def convert(self, value: Any) -> tuple[tuple[int, ...], Array | list[bytes]]:
        try:
            if self.column.dtype == "str":
                return arrays.to_texts(value)
            if self.dtype is None:
                elements = arrays.to_bfloat16(value)
            else:
                elements = arrays.to_numbers(value, self.dtype)
        except (Unfit, OverflowError) as unfit:
            raise self.mistake(unfit) from None
        return elements.shape, elements

    def count_rows(self, shape: tuple[int, ...], is_one: bool) -> int:
        if is_one and (self.column.is_ragged or shape == self.column.shape):
            return 1
        if not is_one and shape and (shape[1:] == self.column.shape or shape == (0,)):
            return shape[0]
        raise self.mistake(f"got the shape {list(shape)}{'' if is_one else ' for a whole column'}")

    def add(self, value: Any, is_one: bool) -> int:
        shape, elements = self.convert(value)
        rows = self.count_rows(shape, is_one)
        data: bytes | int = b""
        size = 0
        if isinstance(elements, list):
            sizes = array.array("q", map(len, elements)).tobytes()
            joined = b"".join(elements)
            if not bridge.add_texts(self.handle, self.address, joined, sizes, len(elements)):
                raise self.refusal()
        elif (size := elements.nbytes) <= _MOST_COPIED_BYTES:
            data = elements.tobytes()
        else:
            elements = np.ascontiguousarray(elements)
            data = elements.__array_interface__["data"][0]
        if self.column.is_ragged:
            dims = array.array("q", shape).tobytes()
            is_added = bridge.add_shaped(self.handle, self.address, data, size, dims, len(shape))
        else:
            is_added = bridge.add_fixed(self.handle, self.address, data, size, rows)
        if not is_added:
            raise self.refusal()
        return rows

    def refusal(self) -> Mistake:
        return Mistake(f"{self.path}: {bridge.cause(self.handle).decode(errors='replace')}")


class _StructWriter(Writer):
    def __init__(self, handle: int, column: bridge.Column, path: str) -> None:
        super().__init__(handle, column, path)
        self.names = column.names
        self.name_set = set(self.names)
        labels = self.names or [f"_{i}" for i in range(len(column.children))]
        self.fields = [
            writer(handle, field, f"{path}.{label}")
            for label, field in zip(labels, column.children)
        ]

    def by_name(self, value: Any) -> list[Any]:
        keys = value.keys()
        if self.fields and not self.names:
            raise self.mistake(f"got {name_of(value)} in place of a tuple")
        if set(keys) == self.name_set:
            return [value[name] for name in self.names]
        for name in self.names:
            if name not in keys:
                raise self.mistake(f'the field "{name}" is lacking')
        extra = min(str(key) for key in keys if key not in self.name_set)
        raise self.mistake(f'there is a field "{extra}"')

    def split(self, value: Any) -> Any:
        if isinstance(value, (tuple, list)):
            if self.names and hasattr(value, "_asdict"):
                return self.by_name(value._asdict())
            if len(value) != len(self.fields):
                raise self.mistake(f"got {len(value)} fields")
            return value
        if hasattr(value, "keys"):
            return self.by_name(value)
        if value is None and not self.fields:
            return ()
        raise self.mistake(f"got {name_of(value)}")

    def write(self, value: Any) -> None:
        for field, item in zip(self.fields, self.split(value)):
            field.write(item)

    def write_rows(self, value: Any) -> int:
        if isinstance(value, list) and all(isinstance(row, (tuple, Mapping)) for row in value):
            for row in value:
                self.write(row)
            return len(value)
        counts = {
            field.write_rows(column)
            for field, column in zip(self.fields, self.split(value))
            if _has_tensors(field.column)
        }
        if len(counts) > 1:
            raise self.mistake(f"its columns have {min(counts)} and {max(counts)} rows")
        return max(counts, default=0)


def _has_tensors(column: bridge.Column) -> bool:
    return column.kind == "tensor" or any(map(_has_tensors, column.children))


class _SequenceWriter(Writer):
    def __init__(self, handle: int, column: bridge.Column, path: str) -> None:
        super().__init__(handle, column, path)
        self.element = writer(handle, column.children[0], path + "[]")

    def write(self, value: Any) -> None:
        bridge.end_sequence(self.address, self.element.write_rows(value))


def writer(handle: int, column: bridge.Column, path: str = "result") -> Writer:
    kinds = {"tensor": _TensorWriter, "struct": _StructWriter, "sequence": _SequenceWriter}
    return kinds[column.kind](handle, column, path)
