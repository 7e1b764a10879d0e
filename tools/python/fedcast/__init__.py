"""Exports TensorFlow Federated programs as fedcast jobs, and moves values to and from them."""

from ._errors import ExportError, ReproducibilityWarning
from ._export import SelectRound, export
from ._values import read_results, read_rounds, read_value, write_clients, write_value

__all__ = [
    "ExportError",
    "ReproducibilityWarning",
    "SelectRound",
    "export",
    "read_results",
    "read_rounds",
    "read_value",
    "write_clients",
    "write_value",
]
