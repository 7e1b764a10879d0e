"""Define, run and replay federated computations; export TensorFlow Federated programs."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

# A name's module is loaded when the name is first used, so that no program pays for TensorFlow, or
# needs the C library, unless it asks for what does.
_NAMES = {
    "_call": ["Call", "call"],
    "_define": ["broadcast", "mapreduce", "steps"],
    "_exceptions": [
        "Cancelled",
        "Difference",
        "Error",
        "Gone",
        "InputError",
        "ReplayDiffers",
        "RunFailed",
        "Unavailable",
    ],
    "_job": ["Job", "load_job"],
    "_parts": ["Aggregate", "Select", "Step", "returns", "sql"],
    "_progress": ["Progress"],
    "_queue": ["DataSet", "Queue", "Run", "Status"],
    "_reading": ["Stream"],
    "_replaying": ["replay"],
    "_results": ["Outcome", "Results"],
    "_running": ["run", "stream", "submit"],
    "_sources": ["Clients"],
    "_errors": ["ExportError", "ReproducibilityWarning"],
    "_export": ["SelectRound", "export"],
    "_values": ["read_results", "read_rounds", "read_value", "write_clients", "write_value"],
}

if TYPE_CHECKING:
    from ._call import Call as Call
    from ._call import call as call
    from ._define import broadcast as broadcast
    from ._define import mapreduce as mapreduce
    from ._define import steps as steps
    from ._errors import ExportError as ExportError
    from ._errors import ReproducibilityWarning as ReproducibilityWarning
    from ._exceptions import Cancelled as Cancelled
    from ._exceptions import Difference as Difference
    from ._exceptions import Error as Error
    from ._exceptions import Gone as Gone
    from ._exceptions import InputError as InputError
    from ._exceptions import ReplayDiffers as ReplayDiffers
    from ._exceptions import RunFailed as RunFailed
    from ._exceptions import Unavailable as Unavailable
    from ._export import SelectRound as SelectRound
    from ._export import export as export
    from ._job import Job as Job
    from ._job import load_job as load_job
    from ._parts import Aggregate as Aggregate
    from ._parts import Select as Select
    from ._parts import Step as Step
    from ._parts import returns as returns
    from ._parts import sql as sql
    from ._progress import Progress as Progress
    from ._queue import DataSet as DataSet
    from ._queue import Queue as Queue
    from ._queue import Run as Run
    from ._queue import Status as Status
    from ._reading import Stream as Stream
    from ._replaying import replay as replay
    from ._results import Outcome as Outcome
    from ._results import Results as Results
    from ._running import run as run
    from ._running import stream as stream
    from ._running import submit as submit
    from ._sources import Clients as Clients
    from ._values import read_results as read_results
    from ._values import read_rounds as read_rounds
    from ._values import read_value as read_value
    from ._values import write_clients as write_clients
    from ._values import write_value as write_value
else:
    # Without TFF, `help` and `import *` must not ask for the exporter.
    _HAS_TFF = find_spec("tensorflow_federated") is not None
    __all__ = [name for of in _NAMES if _HAS_TFF or of != "_export" for name in _NAMES[of]]

    def __getattr__(name: str) -> Any:
        for module, names in _NAMES.items():
            if name in names:
                globals()[name] = getattr(import_module(f".{module}", __name__), name)
                return globals()[name]
        raise AttributeError(f"module 'fedcast' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
