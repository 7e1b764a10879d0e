"""Python values to the C library's, as a type says."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _arrays, _notation
from ._child import arrays
from ._exceptions import InputError
from ._library import Handle, c, encode
from ._notation import DTYPES, Sequence, Struct, Tensor, Type

_c_type = functools.lru_cache(256)(_notation.to_c)


def _check_shape(shape: tuple[int, ...], type_: Tensor) -> None:
    dims = type_.dims
    if dims is None or dims == shape:
        return
    if len(dims) != len(shape) or any(a not in (None, b) for a, b in zip(dims, shape)):
        raise InputError(f"expected {type_}, but found the shape {list(shape)}")


def _elements(value: Any, dtype: str) -> tuple[tuple[int, ...], Any]:
    """As the python engine converts a result, except that no number may become infinite."""
    try:
        if dtype == "str":
            return arrays.to_texts(value)
        with np.errstate(over="raise"):
            is_native = dtype != "bfloat16"
            array = (
                arrays.to_numbers(value, np.dtype(dtype))
                if is_native
                else arrays.to_bfloat16(value)
            )
        return array.shape, array
    except (arrays.Unfit, OverflowError, FloatingPointError) as unfit:
        raise InputError(f"expected {dtype}, but {unfit}") from None


def _tensor(value: Any, type_: Tensor) -> Handle:
    out = Handle(c.value_free)
    if value is None or value is np.ma.masked:
        if not type_.optional:
            raise InputError(f"it is missing, which needs the type {type_}?")
        c.value_new_missing(_c_type(type_), out.out)
        return out
    shape, elements = _elements(value, type_.dtype)
    if shape == (0,) and type_.dims:
        shape = (0, *(size or 0 for size in type_.dims[1:]))
    _check_shape(shape, type_)
    tensor = Handle(c.tensor_free)
    dims = (ctypes.c_int64 * len(shape))(*shape)
    c.tensor_new(DTYPES.index(type_.dtype), dims, len(shape), tensor.out)
    if type_.dtype == "str":
        for index, text in enumerate(elements):
            c.tensor_set_str(tensor, index, text, len(text))
    elif elements.size:
        memory: Any = (ctypes.c_char * elements.nbytes).from_address(c.tensor_mutable_data(tensor))
        np.ndarray(shape, elements.dtype, memory)[...] = elements
    c.value_take_tensor(tensor.out, out.out)
    return out


def fields_of(value: Any, type_: Struct) -> list[Any]:
    """In the type's order."""
    columns = _arrays.columns_of(value)
    named: Any = value if columns is None else columns
    if isinstance(named, Mapping):
        absent = [name for name in type_.names if name not in named]
        unknown = [] if columns else [name for name in named if name not in type_.names]
        if absent or unknown:
            raise InputError(f"expected {type_}, but found the keys {list(named)}")
        return [named[name] for name in type_.names]
    if not isinstance(value, (tuple, list)):
        raise InputError(f"expected {type_}, but found {type(value).__name__}")
    if len(value) != len(type_.fields):
        raise InputError(f"expected {type_}, but found {len(value)} fields")
    return list(value)


def map_fields(convert: Callable[[Any, Type], Any], value: Any, type_: Struct) -> list[Any]:
    """An error names its field."""
    fields = []
    for index, (field, of) in enumerate(zip(fields_of(value, type_), type_.fields)):
        try:
            fields.append(convert(field, of))
        except InputError as error:
            raise InputError(f"{type_.names[index] or f'field {index}'}: {error}") from None
    return fields


def _struct(value: Any, type_: Struct) -> Handle:
    fields = map_fields(to_c, value, type_)
    names = (ctypes.c_char_p * len(fields))(*map(encode, type_.names))
    pointers = (ctypes.c_void_p * len(fields))(*(field.release() for field in fields))
    out = Handle(c.value_free)
    c.value_take_fields(names, pointers, len(fields), out.out)
    return out


def _leaves(columns: Any, element: Type) -> list[Any]:
    if not isinstance(element, Struct):
        return [columns]
    pairs = zip(fields_of(columns, element), element.fields)
    return [leaf for column, of in pairs for leaf in _leaves(column, of)]


def _count_rows(columns: Any, element: Type) -> int:
    try:
        counts = {len(leaf) for leaf in _leaves(columns, element)}
    except TypeError:
        raise InputError(f"expected a list, or the columns of {element}*") from None
    if len(counts) > 1:
        raise InputError(f"its columns differ in length: {sorted(counts)}")
    return counts.pop() if counts else 0


def _stacked(element: Type) -> Type:
    if isinstance(element, Struct):
        return Struct(element.names, tuple(map(_stacked, element.fields)))
    assert isinstance(element, Tensor)
    return Tensor(element.dtype, None if element.dims is None else (None, *element.dims))


def _rows(columns: Any, element: Type) -> list[Any]:
    if isinstance(element, Struct):
        pairs = zip(fields_of(columns, element), element.fields)
        return list(zip(*(_rows(column, of) for column, of in pairs)))
    return [None if np.ma.is_masked(row) else row for row in columns]


def _sequence(value: Any, element: Type) -> Handle:
    out = Handle(c.value_free)
    if isinstance(element, Struct) and _arrays.columns_of(value) is not None:
        value = tuple(
            _arrays.with_none_in_gaps(column, isinstance(of, Tensor) and of.optional)
            for column, of in zip(fields_of(value, element), element.fields)
        )
    if not (isinstance(value, list) and isinstance(element, Struct)):
        count = _count_rows(value, element)
        try:
            columns = to_c(value, _stacked(element))
            c.value_unstack(columns, _c_type(element), count, out.out)
            return out
        except InputError:  # Ragged, partly missing, or wrong: the rows will tell.
            value = _rows(value, element)
    c.value_new_sequence(_c_type(element), out.out)
    for index, row in enumerate(value):
        try:
            converted = to_c(row, element)
        except InputError as error:
            raise InputError(f"row {index}: {error}") from None
        c.value_take_element(out, converted.out)
    return out


def to_c(value: Any, type_: Type) -> Handle:
    """An fc_value that is assignable to the type.

    Raises:
        InputError: naming the field that does not fit.
    """
    if isinstance(type_, Tensor):
        return _tensor(value, type_)
    if isinstance(type_, Sequence):
        return _sequence(value, type_.element)
    return _struct(value, type_)
