"""Data types as Python objects. The C library reads the notation, and `str` writes it."""

from __future__ import annotations

import ctypes
import dataclasses
import functools
from typing import Any, Union

from ._exceptions import InputError
from ._library import Handle, c, encode

# In the order of fc_dtype.
DTYPES = [
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("float16", "float32", "float64", "bfloat16", "complex64", "complex128", "str"),
]
_TENSOR, _STRUCT, _SEQUENCE, _FUNCTION = range(4)
_UNKNOWN_RANK = ctypes.c_size_t(-1).value


@dataclasses.dataclass(frozen=True)
class Tensor:
    dtype: str
    dims: tuple[int | None, ...] | None = ()  # None is any size, or any rank.
    optional: bool = False

    def __str__(self) -> str:
        if self.dims is None:
            return f"'{self.dtype}'(shape=None)" + "?" * self.optional
        dims = ",".join("?" if size is None else str(size) for size in self.dims)
        return self.dtype + (f"[{dims}]" if dims else "") + "?" * self.optional

    @property
    def is_ragged(self) -> bool:
        return self.dims is None or None in self.dims


@dataclasses.dataclass(frozen=True)
class Struct:
    names: tuple[str | None, ...] = ()
    fields: tuple[Type, ...] = ()

    def __str__(self) -> str:
        pairs = zip(self.names, self.fields)
        return "<" + ",".join(f"{name}={of}" if name else str(of) for name, of in pairs) + ">"

    @property
    def is_named(self) -> bool:
        return bool(self.names) and all(self.names)


@dataclasses.dataclass(frozen=True)
class Sequence:
    element: Type

    def __str__(self) -> str:
        return f"{self.element}*"


Type = Union[Tensor, Struct, Sequence]


def unnamed(*fields: Type) -> Struct:
    return Struct((None,) * len(fields), fields)


def _read(pointer: Any) -> Type:
    kind = c.type_kind_of(pointer)
    if kind == _TENSOR:
        rank, dims = c.type_rank(pointer), None
        if rank != _UNKNOWN_RANK:
            sizes = ctypes.cast(c.type_dims(pointer), ctypes.POINTER(ctypes.c_int64))[:rank]
            dims = tuple(None if size < 0 else size for size in sizes)
        return Tensor(DTYPES[c.type_dtype(pointer)], dims, c.type_is_optional(pointer))
    if kind not in (_STRUCT, _SEQUENCE):
        raise InputError(f"{c.type_compact(pointer).decode()} is not a type of data")
    places = range(c.type_child_count(pointer))
    children = tuple(_read(c.type_child(pointer, i)) for i in places)
    if kind == _SEQUENCE:
        return Sequence(children[0])
    names = (c.type_field_name(pointer, i) for i in places)
    return Struct(tuple(name and name.decode() for name in names), children)


def to_c(type_: object) -> Handle:
    """Of anything whose `str` is the notation."""
    handle = Handle(c.type_free)
    c.type_parse(encode(str(type_)), handle.out)
    return handle


@functools.lru_cache(256)
def _parse(text: bytes) -> Type:
    return _read(to_c(text.decode()))


def parse(type_: object) -> Type:
    return _parse(str(type_).encode())


def from_c(pointer: Any) -> Type:
    return _parse(c.type_compact(pointer))


def result_of(function_type: str) -> Type:
    handle = to_c(function_type)
    if c.type_kind_of(handle) != _FUNCTION:
        raise InputError(f"{function_type} is not a function's type, such as (<C,D> -> R)")
    return from_c(c.type_child(handle, c.type_child_count(handle) - 1))
