"""Running a recording again."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from . import _library, _options
from ._exceptions import Difference, InputError, ReplayDiffers, RunFailed
from ._from_c import from_c
from ._job import Job, as_job
from ._library import Handle, StrPath, c, decode, encode
from ._task import Task


def replay(
    recording: StrPath,
    job: Job | StrPath | None = None,
    *,
    stage: str | None = None,
    client: str | int | None = None,
    round: int | None = None,
    step: str | None = None,
    tolerance: float = 0,
    plugin_dirs: Sequence[StrPath] = (),
    python: StrPath | None = None,
) -> dict[str, Any]:
    """Runs a recording again and compares, as `fedcast replay` does with these flags.

    Returns:
        With `client`, its inputs and its "result" or "error", by name. Otherwise nothing.

    Raises:
        ReplayDiffers: an AssertionError, with the first differences.
    """
    __tracebackhide__ = True
    handle, task = Handle(c.replay_free, c.replay_new(encode(recording))), Task()
    differences: list[Difference] = []
    values: dict[str, Any] = {}

    def note_difference(pointer: Any, _: Any) -> None:
        at = pointer.contents
        texts = (decode(text) or "" for text in (at.field, at.recorded, at.replayed))
        differences.append(Difference(at.round, decode(at.step), decode(at.client_id), *texts))

    def note_value(name: bytes, value: int, _: Any) -> None:
        with task.catching():
            values[name.decode()] = from_c(value)

    if job is not None:
        c.replay_set_job(handle, handle.keep(as_job(job))._handle)
    if client is not None:
        number = 0 if round is None else _options.whole("round", round, 1, 2**63 - 1)
        c.replay_set_client(handle, encode(_options.id_text(client)), number)
    elif round is not None:
        raise InputError("round= needs client=")
    for folder in plugin_dirs:
        c.replay_add_plugin_dir(handle, encode(folder))
    c.replay_set_python(handle, encode(python or sys.executable))
    c.replay_set_stage(handle, encode(stage))
    c.replay_set_step(handle, encode(step))
    c.replay_set_tolerance(handle, tolerance)
    c.replay_on_difference(handle, handle.keep(_library.DifferenceHandler(note_difference)), None)
    c.replay_on_client_value(handle, handle.keep(_library.ValueHandler(note_value)), None)
    try:
        task.wait(lambda: c.replay_execute(handle))
    except RunFailed as error:
        raise ReplayDiffers(str(error), differences) from None
    return values
