"""Turns an exception into a traceback in the log, a cause, and a verdict on whose fault it is."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import traceback
from typing import TYPE_CHECKING

from . import bridge

if TYPE_CHECKING:
    from .code import Code

_HERE = os.path.dirname(__file__)
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Mistake(Exception):
    """What the engine itself finds wrong. The message is the whole cause."""


def _log(error: BaseException, occasion: str, folder: str) -> None:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith((_HERE, "<frozen importlib")):
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames)
    text = f"Python failed in {occasion}:\n{''.join(lines)}".replace(folder, "")
    text = _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)
    os.write(2, text.encode(errors="backslashreplace"))  # Whole, among other children's lines.


def _describe(error: BaseException, folder: str) -> str:
    """A client's error is part of the output, so this leaves out what differs between workers."""
    try:
        message = str(error)
    except Exception:
        message = ""
    message = re.sub(r" at 0x[0-9a-f]{6,}", "", message.replace(folder, ""))
    places = [
        f"{frame.f_code.co_filename[len(folder) :]}, line {line}, in {frame.f_code.co_name}: "
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename.startswith(folder)
    ]
    return "".join(places[-1:]) + type(error).__name__ + (f": {message}" if message else "")


def explain(error: BaseException, occasion: str | None, code: Code) -> tuple[int, str]:
    """An fc_status and its message. Given an occasion, the traceback is logged too."""
    if isinstance(error, Mistake):
        return bridge.COMPUTE, str(error)
    folder = code.folder + os.sep
    if isinstance(error, ModuleNotFoundError) and error.name and not code.has(error.name):
        return bridge.UNEQUIPPED, (
            f"{sys.executable} lacks the Python module {error.name}; install it there, name "
            'another interpreter in FEDCAST_PYTHON, or "include" it in the job'
        )
    if occasion:
        with contextlib.suppress(Exception):
            _log(error, occasion, folder)
    status = bridge.EXHAUSTED if isinstance(error, MemoryError) else bridge.COMPUTE
    return status, _describe(error, folder)
