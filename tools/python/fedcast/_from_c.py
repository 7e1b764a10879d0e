"""The C library's values as Python's own copies."""

from __future__ import annotations

import ctypes
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _arrays, _notation
from ._exceptions import InputError
from ._library import Handle, c
from ._notation import Sequence, Struct, Tensor, Type

Reader = Callable[[Any], Any]


def _read_texts(address: int, shape: tuple[int, ...]) -> _arrays.Array:
    texts = np.empty(math.prod(shape), object)
    places = (ctypes.c_size_t * (2 * len(texts))).from_address(address)[:]  # Of fc_str.
    pairs = zip(places[::2], places[1::2])
    texts[:] = [ctypes.string_at(*pair).decode(errors="surrogateescape") for pair in pairs]
    return texts.reshape(shape)


def _read_array(address: int | None, dtype: str, shape: tuple[int, ...]) -> _arrays.Array:
    if dtype == "str":
        return _read_texts(address or 0, shape)
    if dtype == "bfloat16":
        return _arrays.from_bfloat16_bits(_read_array(address, "uint16", shape))
    array = np.empty(shape, dtype)
    if array.size:
        memory: Any = (ctypes.c_char * array.nbytes).from_address(address or 0)
        array[...] = np.ndarray(shape, dtype, memory)
    return array


def _read_tensor(dtype: str, value: Any) -> Any:
    if not (tensor := c.value_tensor(value)):
        return None
    rank = c.tensor_rank(tensor)
    shape = tuple((ctypes.c_int64 * rank).from_address(c.tensor_shape(tensor))) if rank else ()
    array = _read_array(c.tensor_data(tensor), dtype, shape)
    return array if rank else array[()]


def pack(type_: Struct, fields: list[Any]) -> Any:
    return dict(zip(type_.names, fields)) if type_.is_named else tuple(fields)


def _column(rows: list[Any], type_: Type) -> Any:
    if isinstance(type_, Struct):
        keys: Any = type_.names if type_.is_named else range(len(type_.fields))
        pairs = zip(keys, type_.fields)
        return pack(type_, [_column([row[key] for row in rows], of) for key, of in pairs])
    assert isinstance(type_, Tensor)
    if type_.is_ragged:
        return rows
    dtype: Any = {"str": object, "bfloat16": _arrays.bfloat16()}.get(type_.dtype, type_.dtype)
    dims: Any = type_.dims
    array = np.full((len(rows), *dims), "" if type_.dtype == "str" else 0, dtype)
    mask = np.zeros(array.shape, bool)
    for index, row in enumerate(rows):
        if row is None:
            mask[index] = True
        else:
            array[index] = row
    return np.ma.masked_array(array, mask) if type_.optional else array


def _is_plain(type_: Type) -> bool:
    if isinstance(type_, Struct):
        return all(map(_is_plain, type_.fields))
    return isinstance(type_, Tensor) and not type_.is_ragged and not type_.optional


def _read_sequence(element: Type, value: Any) -> Any:
    read = reader_of(element)
    if _is_plain(element):
        columns = Handle(c.value_free)
        try:
            c.value_stack(value, columns.out)
            return read(columns)
        except InputError:  # It has as many dimensions as a tensor may.
            pass
    rows = [read(c.value_child(value, i)) for i in range(c.value_child_count(value))]
    return _column(rows, element)


@functools.lru_cache(256)
def reader_of(type_: Type) -> Reader:
    if isinstance(type_, Tensor):
        return functools.partial(_read_tensor, type_.dtype)
    if isinstance(type_, Sequence):
        return functools.partial(_read_sequence, type_.element)
    readers = list(enumerate(map(reader_of, type_.fields)))
    return lambda value: pack(type_, [read(c.value_child(value, i)) for i, read in readers])


@functools.lru_cache(256)
def _reader_of_text(text: bytes) -> Reader:
    return reader_of(_notation.parse(text.decode()))


def from_c(value: Any) -> Any:
    """Of an fc_value, or None for NULL."""
    return _reader_of_text(c.type_compact(c.value_type(value)))(value) if value else None
