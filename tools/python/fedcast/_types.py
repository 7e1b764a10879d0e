"""Walking and checking TFF's types."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator

from ._errors import ExportError
from ._tff import Type, tf, tff


def fields(struct: Type) -> list[tuple[str | None, Type]]:
    return list(tff.structure.to_elements(struct))


def leaves(type_: Type | None) -> list[Type]:
    """The tensors and sequences in a type, in order."""
    if isinstance(type_, tff.StructType):
        return [leaf for _, field in fields(type_) for leaf in leaves(field)]
    return [] if type_ is None else [type_]


def walk(type_: Type) -> Iterator[Type]:
    yield type_
    for child in type_.children():
        yield from walk(child)


def spec(tensor: Type) -> Type:
    return tf.TensorSpec(tensor.shape, tensor.dtype)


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
