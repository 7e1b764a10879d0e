"""How the driver and a peer's script talk: `run_PEER.py TASK FOLDER`, and files in that folder.

The whole process is timed, so this imports nothing that a peer would not."""

import json
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any


class Task:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.settings = json.loads((folder / "task.json").read_text())
        self.cores: int = self.settings["cores"]

    def load(self, name: str) -> Any:
        import numpy as np

        return np.load(self.settings[name])

    def save(self, rows: Any) -> None:
        import numpy as np

        np.save(self.folder / "results.npy", np.asarray(rows, dtype=np.float64))


def main(*tasks: Callable[[Task], None]) -> None:
    name, folder = sys.argv[1:]
    try:
        {task.__name__: task for task in tasks}[name](Task(Path(folder)))
    except Exception:
        traceback.print_exc()
        os._exit(1)  # A framework's threads may otherwise wait for ever.
