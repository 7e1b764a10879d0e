"""A checked job."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ._exceptions import InputError
from ._library import Handle, StrPath, TextHandler, c, encode


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).write_bytes(content)


class Job:
    """Made by `broadcast`, `mapreduce`, `steps` or `load_job`. It never changes."""

    def __init__(self, path: StrPath) -> None:
        self._handle = Handle(c.job_free)
        self._files: Mapping[str, bytes] = {}
        self._server: Handle | None = None  # For a run that is given none.
        self._needing_own_clients: list[str] = []  # Names of steps.
        c.job_load(encode(path), self._handle.out)

    @classmethod
    def _of_files(cls, files: Mapping[str, bytes], server: Handle | None) -> Job:
        with tempfile.TemporaryDirectory(prefix="fedcast-job-") as folder:
            _write(Path(folder), files)
            try:
                job = cls(folder)
            except InputError as error:
                raise InputError(str(error).replace(f"{folder}/job.json: ", "")) from None
        job._files, job._server = files, server
        return job

    def _type(self, getter: Any) -> str:
        return str(c.type_compact(getter(self._handle)).decode())

    @property
    def server_type(self) -> str:
        """Of the server data, or the state."""
        return self._type(c.job_server_data_type)

    @property
    def data_type(self) -> str:
        """Of a client's data; in a job of steps, for the first."""
        return self._type(c.job_client_data_type)

    @property
    def output_type(self) -> str:
        """Of a client's result, or a round's output."""
        return self._type(c.job_output_type)

    def summary(self) -> str:
        """A line with each computation's type, as `fedcast summary` prints."""
        lines: list[bytes] = []
        c.job_summary(self._handle, TextHandler(lambda line, _: lines.append(line)), None)
        return b"\n".join(lines).decode()

    def __repr__(self) -> str:
        return self.summary()

    def save(self, folder: StrPath) -> None:
        """Writes a job of functions into a new or empty folder, for the command.

        A `server` or `state` that was given as a value becomes server.json there, for --server.
        """
        if not self._files:
            raise InputError("this job was loaded from files: copy those")
        target = Path(folder).resolve()
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InputError(f"{os.fspath(folder)} exists, and is not an empty folder")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".fedcast-", dir=target.parent) as scratch:
            draft = Path(scratch, "job")
            draft.mkdir()
            _write(draft, self._files)
            if self._server:
                c.value_save(self._server, encode(draft / "server.json"))
            draft.rename(target)


def load_job(path: StrPath) -> Job:
    """Reads a job.json, or its folder, with any engines."""
    return Job(path)


def as_job(job: Job | StrPath) -> Job:
    return job if isinstance(job, Job) else Job(job)
