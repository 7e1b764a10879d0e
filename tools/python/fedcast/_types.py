"""Walking and checking TFF's types."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._errors import ExportError
from ._tff import Type, tf, tff


def fields(struct: Type) -> list[tuple[str | None, Type]]:
    return list(tff.structure.to_elements(struct))


def member(type_: Type) -> Type:
    return type_.member if isinstance(type_, tff.FederatedType) else type_


def leaves(type_: Type | None) -> list[Type]:
    """The tensors and sequences in a type, in order."""
    type_ = member(type_)
    if isinstance(type_, tff.StructType):
        return [leaf for _, field in fields(type_) for leaf in leaves(field)]
    return [] if type_ is None else [type_]


def walk(type_: Type) -> Iterator[Type]:
    yield type_
    for child in type_.children():
        yield from walk(child)


def spec(tensor: Type) -> Type:
    return tf.TensorSpec(tensor.shape, tensor.dtype)


def convert(value: Any, tensor: Type) -> Any:
    """Numbers in a tensor type's dtype. Floats are rounded; any other change is a ValueError."""
    dtype = np.dtype(tensor.dtype)
    if dtype.kind == "U":
        return value
    if dtype.kind in "biu":
        exact = np.array(value, object)  # NumPy would make floats of large and small integers.
        with np.errstate(all="ignore"):
            converted = exact.astype(dtype)
        fits = converted.astype(object) == exact
    else:
        wide = np.array(value, np.complex128 if dtype.kind == "c" else np.float64)
        with np.errstate(over="ignore"):
            converted = wide.astype(dtype)
        fits = np.isfinite(converted) == np.isfinite(wide)
    if not np.all(fits):
        raise ValueError(f"{np.array(value, object)[~np.array(fits)][0]} does not fit {dtype}")
    return converted


def check_notation(type_: Type) -> None:
    """Refuses a type whose compact notation would read back as another, or not at all."""
    for struct in walk(type_):
        for name, _ in fields(struct) if isinstance(struct, tff.StructType) else []:
            if name is not None and (
                name != name.strip(" ")
                or any(c in "<>=," or unicodedata.category(c) in ("Cc", "Cs") for c in name)
            ):
                raise ExportError(
                    f"the type notation cannot carry the field name {name!r}: rename it without "
                    "< > = , control characters or spaces at its ends"
                )
