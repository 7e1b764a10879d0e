"""TensorFlow and TFF, neither of which ships types."""

from importlib import import_module
from typing import Any

tf: Any = import_module("tensorflow")
tff: Any = import_module("tensorflow_federated")
op_registry: Any = import_module("tensorflow.python.framework.op_def_registry")

# Names for what they stand for in signatures.
Computation = Any
Type = Any
Tensor = Any
GraphDef = Any
FunctionDef = Any
NodeDef = Any


def tff_module(name: str) -> Any:
    """One that TFF does not export, by its path below python/core."""
    return import_module(f"tensorflow_federated.python.core.{name}")
