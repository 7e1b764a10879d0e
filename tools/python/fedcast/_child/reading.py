"""An argument's rows as Python values. A reader serves one request, and borrows its memory."""

from __future__ import annotations

import functools
import math
from typing import Any, Callable

import numpy as np

from . import bridge
from .views import Array, Views

ReadRow = Callable[[int], Any]
ReadRows = Callable[[int, int], Any]  # From the first up to the second, by column.


@functools.cache
def _bfloat16() -> Any:
    try:
        import ml_dtypes
    except ImportError:
        return None
    return np.dtype(ml_dtypes.bfloat16)


def _memory(held: bridge.Bytes) -> memoryview:
    return bridge.memory(held.address, held.size)


def _bounds(ends: bridge.Bytes) -> list[int]:
    """Item i lies from bounds[i] up to bounds[i + 1]."""
    return [0, *_memory(ends).cast("Q").tolist()]


class _Tensors:
    """A tensor's column."""

    def __init__(self, column: bridge.Column, argument: bridge.Argument, views: Views) -> None:
        self.column, self.argument, self.views = column, argument, views
        content = column.content()
        self.is_text = column.dtype == "str"
        self.widens = column.dtype == "bfloat16" and _bfloat16() is None
        if self.is_text:
            self.bytes, self.text_bounds = _memory(content.data), _bounds(content.text_ends)
        else:
            dtype: Any = column.dtype
            if dtype == "bfloat16":
                dtype = np.uint16 if self.widens else _bfloat16()
            self.data = np.frombuffer(_memory(content.data), dtype)
        self.shape = column.shape or ()
        self.size = math.prod(self.shape)
        if column.is_ragged:
            self.bounds = _bounds(content.ends)
            self.dims = _memory(content.dims).cast("q").tolist()
            self.dim_bounds = _bounds(content.dim_ends)
        if column.optional:
            self.missing = np.zeros(content.rows, bool)
            self.missing[: content.missing.size] = np.frombuffer(_memory(content.missing), bool)

    def text(self, index: int) -> str:
        start, end = self.text_bounds[index : index + 2]
        return str(self.bytes[start:end], "utf-8", "surrogateescape")

    def elements(self, first: int, end: int, shape: tuple[int, ...]) -> Array:
        if self.is_text:
            texts = np.empty(end - first, object)
            texts[:] = [self.text(i) for i in range(first, end)]
            return texts.reshape(shape)
        array = self.data[first:end].reshape(shape)
        if self.widens:
            return np.asarray(array.astype(np.uint32) << np.uint32(16)).view(np.float32)
        return self.views.private(array, self.argument)

    def fixed_row(self, row: int) -> Any:
        array = self.elements(row * self.size, (row + 1) * self.size, self.shape)
        return array if self.shape else array[()]

    def ragged_row(self, row: int) -> Any:
        if self.column.shape is None:
            first, end = self.dim_bounds[row : row + 2]
        else:
            first, end = row * len(self.shape), (row + 1) * len(self.shape)
        array = self.elements(self.bounds[row], self.bounds[row + 1], tuple(self.dims[first:end]))
        return array if array.ndim else array[()]

    def row_reader(self) -> ReadRow:
        read: ReadRow = self.ragged_row if self.column.is_ragged else self.fixed_row
        if self.column.shape == () and not self.widens:
            read = self.text if self.is_text else self.data.__getitem__
        if not self.column.optional:
            return read
        return lambda row: None if self.missing[row] else read(row)

    def fixed_rows(self, first: int, end: int) -> Array:
        array = self.elements(first * self.size, end * self.size, (end - first, *self.shape))
        if not self.column.optional:
            return array
        mask = np.repeat(self.missing[first:end], self.size).reshape(array.shape)
        masked: Any = np.ma.MaskedArray
        result: Array = masked(array, mask, shrink=False)
        return result

    def rows_reader(self) -> ReadRows:
        if not self.column.is_ragged:
            return self.fixed_rows
        read = self.row_reader()
        return lambda first, end: [read(row) for row in range(first, end)]


def _struct_reader(names: list[str], fields: list[Callable[..., Any]]) -> Callable[..., Any]:
    if not fields:
        return lambda *place: ()
    if not names:
        return lambda *place: tuple([read(*place) for read in fields])
    named = list(zip(names, fields))
    return lambda *place: {name: read(*place) for name, read in named}


def _rows_reader(column: bridge.Column, argument: bridge.Argument, views: Views) -> ReadRows:
    if column.kind == "tensor":
        return _Tensors(column, argument, views).rows_reader()
    fields = [_rows_reader(field, argument, views) for field in column.children]
    return _struct_reader(column.names, fields)


def row_reader(column: bridge.Column, argument: bridge.Argument, views: Views) -> ReadRow:
    if column.kind == "tensor":
        return _Tensors(column, argument, views).row_reader()
    if column.kind == "struct":
        fields = [row_reader(field, argument, views) for field in column.children]
        return _struct_reader(column.names, fields)
    bounds = _bounds(column.content().ends)
    read = _rows_reader(column.children[0], argument, views)
    return lambda row: read(bounds[row], bounds[row + 1])
