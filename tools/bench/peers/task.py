"""How the driver and a peer's script talk: `run_PEER.py TASK FOLDER`, and files in that folder."""

import contextlib
import json
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Task:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.settings = json.loads((folder / "task.json").read_text())
        self.cores: int = self.settings["cores"]

    def load(self, name: str) -> Any:
        return np.load(self.settings[name])

    @contextlib.contextmanager
    def steady(self) -> Iterator[None]:
        """Times the steady work. All else in the process counts as start-up."""
        started = time.perf_counter()
        yield
        self.note_steady(time.perf_counter() - started)

    def note_steady(self, seconds: float) -> None:
        (self.folder / "steady_s").write_text(str(seconds))

    def save(self, rows: Any) -> None:
        np.save(self.folder / "results.npy", np.asarray(rows, dtype=np.float64))


def main(*tasks: Callable[[Task], None]) -> None:
    name, folder = sys.argv[1:]
    try:
        {task.__name__: task for task in tasks}[name](Task(Path(folder)))
    except Exception:
        traceback.print_exc()
        os._exit(1)  # A framework's threads may otherwise wait for ever.
