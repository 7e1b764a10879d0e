"""Converts what a function returns to an array of a result's dtype, never changing its kind."""

from __future__ import annotations

import numbers
import sys
from typing import Any

import numpy as np
import numpy.typing as npt

# The package converts its callers' values with this module too, so it must not load the bridge.
Array = npt.NDArray[Any]

# For each of NumPy's kinds, those whose values it can stand for.
_TAKES = {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}


class Unfit(ValueError):
    """A value that is not of the result's type."""


def name_of(value: Any) -> str:
    return "None" if value is None else f"a value of the class {type(value).__name__}"


def _from_torch(value: Any, torch: Any) -> Any:
    if isinstance(value, torch.Tensor):
        tensor = value.detach().cpu().resolve_conj().resolve_neg()
        return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()
    if isinstance(value, (list, tuple)):
        return [_from_torch(item, torch) for item in value]
    return value


def _has_masked(value: Any, masked: Any) -> bool:
    if isinstance(value, (list, tuple)):
        kinds = set(map(type, value))
        return any(issubclass(kind, (list, tuple, masked.MaskedArray)) for kind in kinds) and any(
            _has_masked(item, masked) for item in value
        )
    return bool(masked.is_masked(value)) if isinstance(value, masked.MaskedArray) else False


def _as_array(value: Any, dtype: Any = None) -> Array:
    if type(value) is not np.ndarray:
        if "torch" in sys.modules:
            value = _from_torch(value, sys.modules["torch"])
        if "numpy.ma" in sys.modules and _has_masked(value, np.ma):
            raise Unfit("some elements are masked, which only a whole tensor with ? may be")
    try:
        return np.asarray(value, dtype)
    except (TypeError, ValueError, RuntimeError) as error:
        raise Unfit(f"{name_of(value)} is no array: {error}") from None


def _from_objects(array: Array, dtype: np.dtype[Any]) -> Array:
    """Such as integers that fit none of NumPy's signed dtypes, or only some of them."""
    number = {"i": numbers.Integral, "u": numbers.Integral, "f": numbers.Real, "c": numbers.Complex}
    for item in array.flat:
        if not isinstance(item, (bool, np.bool_, number.get(dtype.kind, bool))):
            raise Unfit(f"got {name_of(item)}")
    return array


def _check_range(array: Array, dtype: np.dtype[Any]) -> None:
    limits = np.iinfo(dtype)
    for extreme in int(array.min()), int(array.max()):
        if not limits.min <= extreme <= limits.max:
            raise Unfit(f"{extreme} is out of range")


def to_numbers(value: Any, dtype: np.dtype[Any]) -> Array:
    array = _as_array(value)
    if array.dtype == dtype:
        # A view of other bytes may hold more than 0 and 1.
        return np.asarray(array.view(np.uint8) != 0) if dtype.kind == "b" else array
    if array.size == 0:  # NumPy takes [] for floats.
        return np.empty(array.shape, dtype)
    if array.dtype.kind == "V" and array.dtype.name == "bfloat16":
        array = array.astype(np.float32)
    if array.dtype.kind == "f" and dtype.kind in "iu" and isinstance(value, (list, tuple)):
        array = _as_array(value, object)
    if array.dtype.kind == "O":
        array = _from_objects(array, dtype)
    elif array.dtype.kind not in _TAKES[dtype.kind]:
        raise Unfit("got text" if array.dtype.kind in "US" else f"got {array.dtype.name}")
    if dtype.kind in "iu" and not np.can_cast(array.dtype, dtype):
        _check_range(array, dtype)
    return array.astype(dtype)


def to_bfloat16(value: Any) -> Array:
    """The bits, rounded to the nearest and then to even."""
    floats = to_numbers(value, np.dtype(np.float32))
    bits = floats.ravel().view(np.uint32)
    high = bits >> np.uint32(16)
    rounded = (bits + np.uint32(0x7FFF) + (high & np.uint32(1))) >> np.uint32(16)
    kept = np.where(np.isnan(floats).reshape(-1), high | np.uint32(0x40), rounded)
    return kept.astype(np.uint16).reshape(floats.shape)


def to_texts(value: Any) -> tuple[tuple[int, ...], list[bytes]]:
    """A shape and its elements."""
    if isinstance(value, str):
        return (), [_encode(value)]
    array = _as_array(value, object)
    return array.shape, [_encode(item) for item in array.reshape(-1)]


def _encode(text: Any) -> bytes:
    if isinstance(text, bytes):
        return text
    if not isinstance(text, str):
        raise Unfit(f"got {name_of(text)}")
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeError:
        raise Unfit("a text holds half of a surrogate pair") from None
