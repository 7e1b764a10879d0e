"""What users give for a tensor or a table, as NumPy arrays."""

from __future__ import annotations

import functools
import sys
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np
import numpy.typing as npt

from ._exceptions import InputError

Array = npt.NDArray[Any]


@functools.cache
def bfloat16() -> np.dtype[Any]:
    """NumPy has none of its own, and float32 holds every value."""
    try:
        return np.dtype(import_module("ml_dtypes").bfloat16)  # type: ignore[no-any-return]
    except ImportError:
        return np.dtype(np.float32)


def is_torch_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def is_bfloat16(value: Any) -> bool:
    return str(getattr(value, "dtype", "")).endswith("bfloat16")


def columns_of(value: Any) -> Mapping[str, Any] | None:
    """Of a data frame or an Arrow table."""
    if isinstance(value, (np.ndarray, Mapping)) or not hasattr(value, "columns"):
        return None
    names = getattr(value, "column_names", None)
    return {name: value[name] for name in (value.columns if names is None else names)}


def _first_method(column: Any, *names: str) -> Any:
    """Each library has its own name: pandas, Polars and pyarrow, in this order."""
    return next((getattr(column, name) for name in names if hasattr(column, name)), None)


def without_gaps(column: Any) -> Any:
    """A column of a data frame, less its missing cells."""
    drop = _first_method(column, "dropna", "drop_nulls", "drop_null")
    return drop() if drop else column


def with_none_in_gaps(column: Any, is_optional: bool) -> Any:
    """NumPy would make NaN of them, and floats of integers. A NaN of pandas may stay a number."""
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind == "f" and not is_optional:
        return column
    if len(without_gaps(column)) == len(column):
        return column
    gaps = np.asarray(_first_method(column, "isna", "is_null")())
    cells = _first_method(column, "tolist", "to_list", "to_pylist")()
    return [None if is_gap else cell for cell, is_gap in zip(cells, gaps)]


def as_array(value: Any) -> Array:
    """Texts come as objects, and bfloat16 as float32."""
    if is_torch_tensor(value):
        value = (value.float() if is_bfloat16(value) else value).numpy(force=True)
    if np.ma.is_masked(value):
        raise InputError("it has masked elements, which only a sequence of T? can hold")
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError("its rows differ in length, so it is no tensor") from None
    if array.dtype.kind in "US" and not isinstance(value, np.ndarray):
        return np.array(value, object)  # NumPy's texts drop final NULs, and spell out numbers.
    if array.dtype.kind in "UST":
        return array.astype(object)
    return array.astype(np.float32) if array.dtype.kind == "V" and is_bfloat16(array) else array


def from_bfloat16_bits(bits: Array) -> Array:
    return np.asarray(bits.astype(np.uint32) << 16).view(np.float32).astype(bfloat16())
