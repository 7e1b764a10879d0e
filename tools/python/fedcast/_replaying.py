"""Running a recording, or one client of a run, again."""

from __future__ import annotations

import dataclasses
import os
import sys
from collections.abc import Sequence
from typing import Any

from . import _library, _notation, _options
from ._exceptions import Difference, InputError, ReplayDiffers, RunFailed
from ._from_c import from_c
from ._job import Job, as_job
from ._library import Handle, StrPath, c, decode, encode
from ._task import Task
from ._to_c import to_c


@dataclasses.dataclass(frozen=True)
class Choice:
    """What to compute, and with which code."""

    job: Job | StrPath | None
    client: str | int | None
    round: int | None
    step: str | None
    isolate: bool
    plugin_dirs: Sequence[StrPath]
    python: StrPath | None


def _execute(handle: Handle, choice: Choice, values: dict[str, Any]) -> None:
    task = Task()

    def note_value(name: bytes, value: int, _: Any) -> None:
        with task.catching():
            values[name.decode()] = from_c(value)

    if choice.job is not None:
        c.replay_set_job(handle, handle.keep(as_job(choice.job))._handle)
    client = None if choice.client is None else _options.id_text(choice.client)
    number = 0 if choice.round is None else _options.whole("round", choice.round, 1, 2**63 - 1)
    c.replay_set_client(handle, encode(client), number)
    for folder in choice.plugin_dirs:
        c.replay_add_plugin_dir(handle, encode(folder))
    c.replay_set_python(handle, encode(choice.python or sys.executable))
    c.replay_set_step(handle, encode(choice.step))
    c.replay_set_isolate(handle, choice.isolate)
    c.replay_set_remark_handler(handle, task.on_remark, None)
    c.replay_on_client_value(handle, handle.keep(_library.ValueHandler(note_value)), None)
    task.wait(lambda: c.replay_execute(handle))


def debug(handle: Handle, choice: Choice) -> dict[str, Any]:
    values: dict[str, Any] = {}
    try:
        _execute(handle, choice, values)
    except RunFailed:
        if "error" not in values:
            raise
    return values


def _give_server(handle: Handle, job: Job | None, server: Any) -> None:
    if isinstance(server, (str, os.PathLike)):
        c.replay_set_server_file(handle, encode(server))
        return
    if job is None:
        raise InputError("server= is a file, unless job= tells its type")
    try:
        c.replay_lend_server(handle, handle.keep(to_c(server, _notation.parse(job.server_type))))
    except InputError as error:
        raise InputError(f"server=: {error}") from None


def replay(
    recording: StrPath,
    job: Job | StrPath | None = None,
    *,
    server: Any = None,
    out: StrPath | None = None,
    stage: str | None = None,
    client: str | int | None = None,
    round: int | None = None,
    step: str | None = None,
    isolate: bool = False,
    tolerance: float = 0,
    plugin_dirs: Sequence[StrPath] = (),
    python: StrPath | None = None,
) -> dict[str, Any]:
    """Runs a recording again and compares, as `fedcast replay` does with these flags.

    Args:
        server: a file or, with `job`, a value.

    Returns:
        With `client`, its inputs and its "result" or "error", by name. Otherwise nothing.

    Raises:
        ReplayDiffers: an AssertionError, with the first differences and those values.
    """
    __tracebackhide__ = True
    handle = Handle(c.replay_free, c.replay_new(encode(recording)))
    differences: list[Difference] = []
    values: dict[str, Any] = {}

    def note_difference(pointer: Any, _: Any) -> None:
        at = pointer.contents
        texts = (decode(text) or "" for text in (at.field, at.recorded, at.replayed))
        differences.append(Difference(at.round, decode(at.step), decode(at.client_id), *texts))

    own_job = None if job is None else as_job(job)
    if server is not None:
        _give_server(handle, own_job, server)
    c.replay_set_out(handle, encode(out))
    c.replay_set_stage(handle, encode(stage))
    c.replay_set_tolerance(handle, tolerance)
    c.replay_on_difference(handle, handle.keep(_library.DifferenceHandler(note_difference)), None)
    try:
        _execute(handle, Choice(own_job, client, round, step, isolate, plugin_dirs, python), values)
    except RunFailed as error:
        raise ReplayDiffers(str(error), differences, values) from None
    return values
