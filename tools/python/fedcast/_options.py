"""The options of a run. They are named as the command's flags, and None is the default."""

from __future__ import annotations

import json
import math
import numbers
import os
import tempfile
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from ._exceptions import InputError
from ._library import Handle, StrPath, c, encode
from ._progress import ProgressOption

if TYPE_CHECKING:
    from ._queue import Queue


class _Shared(TypedDict, total=False):
    db: StrPath | None
    progress: ProgressOption


class _Files(_Shared, total=False):
    out: StrPath | None
    out_format: str | None
    csv_text: Literal["exact", "guarded"] | None
    state_out: StrPath | None
    client_state_out: StrPath | None
    db_out: StrPath | None
    cohorts_out: StrPath | None


class FollowOptions(_Files, total=False):
    timeout: float | None  # Seconds until TimeoutError. The run goes on.


class SubmitOptions(_Shared, total=False):
    queue: Queue | StrPath | None
    server: Any
    data: str | None
    clients_of: Mapping[str, Any] | None
    client_state: StrPath | None
    rounds: int | None
    first_round: int | None
    save_every: int | None
    cohort: int | None
    cohorts: StrPath | Iterable[Iterable[str | int]] | None
    sample_rate: float | None
    seed: int | None
    key_file: StrPath | None
    on_client_error: Literal["fail", "skip"] | None
    client_timeout: float | None  # Seconds.
    server_timeout: float | None
    client_memory_mb: int | None
    client_disk_mb: int | None
    run_id: str | None
    keep: bool | None
    shard_size: int | None
    out_topic: str | None
    python: StrPath | None


class RunOptions(SubmitOptions, _Files, total=False):
    workers: int | None
    record: StrPath | None


_TEXTS = {name: name for name in ("data", "state_out", "client_state_out", "cohorts_out")}
_TEXTS |= {name: name for name in ("out", "out_format", "csv_text")}
_TEXTS |= {"db": "database", "db_out": "database_out", "client_state": "client_state_file"}
_TEXTS |= {"key_file": "key_file", "run_id": "id", "record": "recording", "out_topic": "out_topic"}
_COUNTS = ("rounds", "first_round", "save_every", "cohort", "shard_size")


def check_names(options: Mapping[str, object], known: Any) -> None:
    for name in options.keys() - known.__optional_keys__:
        raise TypeError(f"{name}= is not among {', '.join(sorted(known.__optional_keys__))}")


def whole(name: str, value: Any, least: int, most: int) -> int:
    """ctypes would wrap a large number around, and the library takes 0 for the default."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputError(f"{name}= must be a whole number, not {value!r}")
    if not least <= int(value) <= most:
        raise InputError(f"{name}= must be from {least} to {most}, not {value}")
    return int(value)


def milliseconds(name: str, seconds: Any) -> int:
    if not isinstance(seconds, numbers.Real) or not 0 <= float(seconds) < 2**40:
        raise InputError(f"{name}= must be a number of seconds, not {seconds!r}")
    return math.ceil(float(seconds) * 1000)


def id_text(id_: Any) -> str:
    if isinstance(id_, bool) or not isinstance(id_, (str, numbers.Integral)):
        raise InputError(f"a client's id must be a str or an int, not {id_!r}")
    return str(id_)


def _cohorts_file(run: Handle, cohorts: Any) -> StrPath:
    if isinstance(cohorts, (str, os.PathLike)):
        return cohorts
    file = run.keep(tempfile.NamedTemporaryFile("w", prefix="cohorts-"))  # noqa: SIM115
    for ids in cohorts:
        if isinstance(ids, str) or not isinstance(ids, Iterable):
            raise InputError(f"cohorts= has a list of ids for each round, not {ids!r}")
        print(json.dumps([id_text(id_) for id_ in ids]), file=file)
    file.flush()
    return str(file.name)


def give(run: Handle, options: Mapping[str, Any]) -> None:
    """Sets those of an fc_run that need neither its job nor its queue."""
    for name, value in options.items():
        if value is None:
            continue
        if name in _TEXTS:
            getattr(c, f"run_set_{_TEXTS[name]}")(run, encode(value))
        elif name in _COUNTS:
            getattr(c, f"run_set_{name}")(run, whole(name, value, 1, 2**63 - 1))
        elif name in ("client_timeout", "server_timeout"):
            getattr(c, f"run_set_{name}_ms")(run, milliseconds(name, value))
        elif name in ("client_memory_mb", "client_disk_mb"):
            getattr(c, f"run_set_{name[:-3]}_bytes")(run, whole(name, value, 0, 2**40) << 20)
        elif name == "workers":
            c.run_set_workers(run, whole(name, value, 1, 1024))
        elif name == "seed":
            c.run_set_seed(run, whole(name, value, 0, 2**63 - 1))
            c.run_set_seed_given(run, True)
        elif name == "sample_rate":
            if not 0 < value <= 1:
                raise InputError(f"sample_rate= must be above 0, and at most 1, not {value}")
            c.run_set_sample_rate(run, value)
        elif name == "on_client_error":
            if value not in ("fail", "skip"):
                raise InputError(f"on_client_error= must be 'fail' or 'skip', not {value!r}")
            c.run_set_skip_failures(run, value == "skip")
        elif name == "cohorts":
            c.run_set_cohorts_file(run, encode(_cohorts_file(run, value)))
        elif name == "keep":
            c.run_set_keep(run, bool(value))
