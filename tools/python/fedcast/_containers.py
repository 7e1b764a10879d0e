"""The containers that users' values come in. Nothing here loads TensorFlow."""

from __future__ import annotations

import dataclasses
import itertools
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np


def _is_instance(value: Any, module: str, path: str) -> bool:
    """Of a class in a module, which has no instances unless the program has loaded it."""
    found: Any = sys.modules.get(module)
    for name in path.split("."):
        found = getattr(found, name, None)
    return found is not None and isinstance(value, found)


def is_dataset(value: Any) -> bool:
    return _is_instance(value, "tensorflow", "data.Dataset")


def is_struct(value: Any) -> bool:
    return isinstance(value, tuple) or _is_instance(
        value, "tensorflow_federated", "structure.Struct"
    )


def named_fields(value: Any) -> Mapping[str, Any] | None:
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "__attrs_attrs__"):
        return {field.name: getattr(value, field.name) for field in value.__attrs_attrs__}
    if not is_struct(value):
        return None
    if isinstance(value, tuple):
        return dict(value._asdict()) if hasattr(value, "_asdict") else None
    names = sys.modules["tensorflow_federated"].structure.name_list(value)
    return {name: value[name] for name in names} if len(names) == len(value) else None


def as_array(value: Any) -> Any:
    if any(_is_instance(value, "tensorflow", name) for name in ("Tensor", "RaggedTensor")):
        value = value.numpy()
        return np.array(value, object) if isinstance(value, bytes) else np.asarray(value)
    if not hasattr(value, "__array__"):
        raise TypeError(f"cannot write a value of the type {type(value).__name__}")
    return np.asarray(value)


def holds_datasets(clients: Any) -> bool:
    """Whether it is a ClientData, or a mapping or list that begins with a tf.data.Dataset."""
    if "tensorflow" in sys.modules and isinstance(clients, (Mapping, list)):
        return any(is_dataset(data) for _, data in itertools.islice(clients_of(clients), 1))
    return hasattr(clients, "create_tf_dataset_for_client")


def clients_of(clients: Any) -> Iterable[tuple[Any, Any]]:
    """The ids and values of a ClientData, a mapping, or an iterable whose ids are positions."""
    if hasattr(clients, "create_tf_dataset_for_client"):
        return ((id_, clients.create_tf_dataset_for_client(id_)) for id_ in clients.client_ids)
    return clients.items() if isinstance(clients, Mapping) else enumerate(clients)
