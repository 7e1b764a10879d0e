"""Define, run and replay federated computations; export TensorFlow Federated programs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# A name's module is loaded when the name is first used, so that no program pays for TensorFlow, or
# needs the C library, unless it asks for what does.
_NAMES = {
    "_errors": ["ExportError", "ReproducibilityWarning"],
    "_export": ["SelectRound", "export"],
    "_values": ["read_results", "read_rounds", "read_value", "write_clients", "write_value"],
}

if TYPE_CHECKING:
    from ._errors import ExportError as ExportError
    from ._errors import ReproducibilityWarning as ReproducibilityWarning
    from ._export import SelectRound as SelectRound
    from ._export import export as export
    from ._values import read_results as read_results
    from ._values import read_rounds as read_rounds
    from ._values import read_value as read_value
    from ._values import write_clients as write_clients
    from ._values import write_value as write_value
else:
    __all__ = [name for names in _NAMES.values() for name in names]

    def __getattr__(name: str) -> Any:
        for module, names in _NAMES.items():
            if name in names:
                globals()[name] = getattr(import_module(f".{module}", __name__), name)
                return globals()[name]
        raise AttributeError(f"module 'fedcast' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
