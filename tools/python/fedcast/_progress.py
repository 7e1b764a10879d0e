"""Showing how far a run has come, in a terminal or a notebook."""

from __future__ import annotations

import dataclasses
import os
import shutil
import sys
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any, Union

_FIRST_DELAY_SECONDS = 0.2
_REDRAW_SECONDS = 0.1


@dataclasses.dataclass(frozen=True)
class Progress:
    """While the clients are being read, `run_id` is None. Without rounds, `round` is 0."""

    clients_read: int
    run_id: str | None
    round: int
    last_round: int
    clients_done: int
    clients_failed: int
    clients_total: int

    def __str__(self) -> str:
        if self.run_id is None:
            return "reading clients" + (f": {self.clients_read}" if self.clients_read else "")
        round_ = f"round {self.round}/{self.last_round}  " if self.last_round else ""
        failed = f", {self.clients_failed} failed" if self.clients_failed else ""
        seen = self.clients_done + self.clients_failed
        return f"{round_}{seen}/{self.clients_total} clients{failed}"

    def _repr_html_(self) -> str:
        seen = self.clients_done + self.clients_failed
        extent = f' value="{seen}" max="{self.clients_total}"' if self.clients_total else ""
        return f"<progress{extent}></progress> {self}"

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(str(self))


ProgressOption = Union[bool, Callable[[Progress], object]]


def _is_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def _is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


class Display:
    """A terminal's line is erased at the end, and a notebook's bar stays."""

    def __init__(self, option: ProgressOption) -> None:
        self._draw: Callable[[Progress], object] | None = None
        self._due = time.monotonic() + _FIRST_DELAY_SECONDS
        self._has_line = False
        self._bar: Any = None
        if callable(option):
            self._draw = option
        elif option and _is_notebook():
            self._draw = self._draw_bar
        elif option and _is_terminal():
            self._draw = self._draw_line

    def _draw_bar(self, progress: Progress) -> None:
        if self._bar is None:
            self._bar = import_module("IPython.display").display(progress, display_id=True)
        else:
            self._bar.update(progress)

    def _draw_line(self, progress: Progress) -> None:
        line = str(progress)[: shutil.get_terminal_size().columns - 1]
        print(f"\r{line}\033[K", end="", file=sys.stderr, flush=True)
        self._has_line = True

    def show(self, progress: Progress | None) -> None:
        if self._draw and progress and time.monotonic() >= self._due:
            self._due = time.monotonic() + _REDRAW_SECONDS
            self._draw(progress)

    def make_room(self) -> None:
        """Before the caller may print."""
        if self._has_line:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
        self._has_line = False

    def close(self, last: Progress | None) -> None:
        if self._draw and last and (self._bar is not None or self._draw != self._draw_bar):
            self._draw(last)
        self.make_room()
