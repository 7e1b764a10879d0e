"""A type from a value, and a value from a type."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _arrays
from ._exceptions import InputError
from ._from_c import pack, reader_of
from ._notation import DTYPES, Sequence, Struct, Tensor, Type, parse, unnamed
from ._to_c import map_fields, to_c


def _tensor(value: Any, fixed: bool) -> Tensor:
    array = _arrays.as_array(value)
    dtype = "bfloat16" if _arrays.is_bfloat16(value) else array.dtype.name
    if dtype == "object":
        strangers = [item for item in array.flat if not isinstance(item, (str, bytes))]
        if strangers:
            raise InputError(f"no type holds a {type(strangers[0]).__name__}")
        dtype = "str"
    if dtype not in DTYPES:
        raise InputError(f"no type holds {dtype}")
    return Tensor(dtype, array.shape if fixed else (None,) * array.ndim)


def _named(fields: Mapping[Any, Any], fixed: bool) -> Struct:
    types = []
    for name, field in fields.items():
        if not isinstance(name, str):
            raise InputError(f"a dict's keys name fields, and so must be str, not {name!r}")
        try:
            types.append(infer(field, fixed))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    struct = Struct(tuple(fields), tuple(types))
    try:
        if parse(struct) == struct:
            return struct
    except InputError:
        pass
    raise InputError(
        f"one of {list(fields)} cannot name a field: it is empty, has a space at an end, or holds "
        "one of < > = , or a control character"
    )


def _is_array(value: Any) -> bool:
    return hasattr(value, "__array__") and getattr(value, "ndim", 1) > 0


def infer(value: Any, fixed: bool = False) -> Type:
    """Without `fixed`, only the ranks of tensors are kept.

    A list of dicts or tuples is a sequence, one of arrays a struct, and any other a tensor.
    """
    if value is None or (isinstance(value, list) and not value):
        raise InputError(f"{value} does not show a type")
    if _arrays.columns_of(value) is not None:
        return infer_sequence(value)
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return _named(value, fixed)
    if isinstance(value, list) and isinstance(value[0], (Mapping, tuple)):
        return Sequence(infer(value[0], fixed))
    if isinstance(value, tuple) or (isinstance(value, list) and _is_array(value[0])):
        return unnamed(*(infer(field, fixed) for field in value))
    return _tensor(value, fixed)


def _row_of(columns: Type) -> Type:
    if isinstance(columns, Struct):
        return Struct(columns.names, tuple(map(_row_of, columns.fields)))
    if not isinstance(columns, Tensor) or not columns.dims:
        raise InputError(f"expected columns or a list of rows, but found {columns}")
    return dataclasses.replace(columns, dims=columns.dims[1:])


def _row_of_frame(columns: Mapping[str, Any]) -> Struct:
    known = {name: _arrays.without_gaps(column) for name, column in columns.items()}
    found = _named(known, fixed=True)
    fields = []
    for name, of in zip(known, map(_row_of, found.fields)):
        has_gaps = isinstance(of, Tensor) and len(known[name]) < len(columns[name])
        fields.append(parse(f"{of}?") if has_gaps else of)
    return Struct(found.names, tuple(fields))


def infer_sequence(value: Any) -> Sequence:
    """Of a list of rows, or of columns."""
    if (columns := _arrays.columns_of(value)) is not None:
        return Sequence(_row_of_frame(columns))
    found = infer(value, fixed=True)
    return found if isinstance(found, Sequence) else Sequence(_row_of(found))


def conform(value: Any, type_: Type) -> Any:
    """A copy of the value, as a computation would get it."""
    if isinstance(type_, Struct):  # So that C holds only one tensor of a model at a time.
        return pack(type_, map_fields(conform, value, type_))
    return reader_of(type_)(to_c(value, type_))


def _ones(type_: Type) -> Any:
    if isinstance(type_, Sequence):
        return [_ones(type_.element)]
    if isinstance(type_, Struct):
        return tuple(map(_ones, type_.fields))
    shape = [1 if size is None else size for size in type_.dims or ()]
    if type_.dtype == "str":
        return np.full(shape, "1", object)
    return np.ones(shape, type_.dtype.replace("bfloat16", "float32"))


def placeholder(type_: Type, rows: int = 1) -> Any:
    """Stands for a value that only a run would give. Its numbers are 1, and so are open sizes."""
    return conform(_ones(type_) * rows if isinstance(type_, Sequence) else _ones(type_), type_)
