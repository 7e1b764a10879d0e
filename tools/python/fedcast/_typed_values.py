"""What was read from a file, as NumPy values in the containers of a TFF type."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _types
from ._tff import Type, tf, tff


def type_of_data(spec: Any) -> Type:
    """`spec` is whatever TFF's decorators take for a type, such as np.float32 or a tuple."""
    type_ = tff.to_type(spec)
    if isinstance(type_, tff.FunctionType):
        raise TypeError(f"{type_} is a function's type: give its `result`, or a part of that")
    return type_


def _in_container(items: list[Any], struct: Type) -> Any:
    names, container = [name for name, _ in _types.fields(struct)], struct.python_container
    if container in (list, tuple) or not all(names):
        return tuple(items) if container is tuple else items
    if container is tf.RaggedTensor:
        return tf.RaggedTensor.from_nested_row_splits(*items)
    return (container or dict)(**{str(name): items[i] for i, name in enumerate(names)})


def _tensor_from_json(value: Any, type_: Type) -> Any:
    dtype = np.dtype(type_.dtype)
    if isinstance(value, dict):
        return np.zeros(value["shape"], object if dtype.kind == "U" else dtype)
    if dtype.kind == "U":
        encode = np.frompyfunc(lambda text: text.encode(errors="surrogateescape"), 1, 1)
        array = np.array(encode(np.array(value, object)), object)
    elif dtype.kind == "c":
        pairs = np.array(value, np.float64)
        array = (pairs.view(np.complex128)[..., 0] if pairs.size else pairs).astype(dtype)
    else:
        array = _types.convert(value, type_)
    if array.size == 0 and type_.shape is not None:
        array = array.reshape(array.shape + tuple(n or 0 for n in type_.shape[array.ndim :]))
    if not _types.spec(type_).shape.is_compatible_with(array.shape):
        raise ValueError(f"found the shape {list(array.shape)} for {type_}")
    return array[()]


def from_json(value: Any, type_: Type) -> Any:
    if isinstance(type_, tff.FederatedType):
        return from_json(value, type_.member)
    if isinstance(type_, tff.SequenceType):
        return [from_json(element, type_.element) for element in value]
    if isinstance(type_, tff.TensorType):
        return _tensor_from_json(value, type_)

    fields = _types.fields(type_)
    if len(value) != len(fields):
        raise ValueError(f"found {len(value)} fields for {type_}")
    keys = [name if isinstance(value, dict) else i for i, (name, _) in enumerate(fields)]
    if isinstance(value, dict) and value.keys() != set(keys):
        raise ValueError(f"found the fields {', '.join(value)} for {type_}")
    items = [from_json(value[keys[i]], field) for i, (_, field) in enumerate(fields)]
    return _in_container(items, type_)


def _stored_tensor(tensors: Mapping[str, Any], type_: Type, name: str) -> Any:
    if not isinstance(type_, tff.TensorType) or name not in tensors:
        raise ValueError(f"found no tensor {name!r} for {type_}")
    array, dtype = tensors[name], np.dtype(type_.dtype)
    widens = array.itemsize < dtype.itemsize and np.can_cast(array.dtype, dtype)
    fits = _types.spec(type_).shape.is_compatible_with(array.shape)
    if not fits or not (widens or array.dtype == dtype):
        raise ValueError(f"found {array.dtype}{list(array.shape)} in {name!r} for {type_}")
    return array.astype(dtype, copy=False)[()]


def from_tensors(tensors: Mapping[str, Any], type_: Type, path: tuple[str, ...] = ()) -> Any:
    """They are named as in lib/formats/tensors/tensor_set.h."""
    if isinstance(type_, tff.FederatedType):
        return from_tensors(tensors, type_.member, path)
    if not isinstance(type_, tff.StructType):
        lone = next(iter(tensors)) if len(tensors) == 1 else "value"
        return _stored_tensor(tensors, type_, ".".join(path) or lone)
    items = [
        from_tensors(tensors, field, (*path, name or str(index)))
        for index, (name, field) in enumerate(_types.fields(type_))
    ]
    return _in_container(items, type_)
