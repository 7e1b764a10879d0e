"""A lasting queue, with its data sets and runs."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import json
import os
import shlex
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _library, _options
from ._exceptions import InputError, RunFailed
from ._job import Job
from ._library import Handle, StrPath, c, encode
from ._progress import ProgressOption
from ._reading import Reading, Stream
from ._replaying import Choice, debug
from ._results import Results
from ._sources import as_clients
from ._task import Task

if TYPE_CHECKING:
    from typing import Unpack


@dataclasses.dataclass(frozen=True)
class DataSet:
    """Clients that a queue holds. It may be given wherever clients are."""

    queue: Queue
    name: str
    type: str | None  # None if its record is damaged, or a newer fedcast's.
    clients: int
    bytes: int
    sampled: bool


@dataclasses.dataclass(frozen=True)
class Status:
    """How far a run has come. `report` is all that `fedcast status --json` prints."""

    run: str
    state: str  # "pending", "running", "succeeded", "failed" or "cancelled"
    clients_done: int
    clients_failed: int
    clients_total: int
    rounds_done: int
    rounds_total: int
    waiting: str | None  # Why it is held up.
    error: str | None
    report: dict[str, Any] = dataclasses.field(repr=False)


def _status(report: dict[str, Any]) -> Status:
    known = {**report, "report": report}
    return Status(**{field.name: known[field.name] for field in dataclasses.fields(Status)})


class Queue:
    """The embedded queue in a folder, or Kafka. The environment is not read.

    Args:
        settings: for librdkafka, as -X.
        retention: in seconds.

    The other arguments are as the flags of their names.
    """

    def __init__(
        self,
        folder: StrPath | None = None,
        *,
        brokers: str | None = None,
        namespace: str | None = None,
        settings: Mapping[str, object] | None = None,
        topic_brokers: str | None = None,
        partitions: int | None = None,
        replication: int | None = None,
        retention: float | None = None,
        topic_config: Mapping[str, object] | None = None,
    ) -> None:
        if (folder is None) == (brokers is None):
            raise InputError("a queue is either a folder or brokers=")
        self.folder = None if folder is None else os.path.abspath(folder)
        self.brokers, self.namespace, self._topic_brokers = brokers, namespace, topic_brokers
        self._settings = {"kafka": dict(settings or {}), "topic": dict(topic_config or {})}
        self._new_topics = (
            0 if partitions is None else _options.whole("partitions", partitions, 1, 2**31 - 1),
            0 if replication is None else _options.whole("replication", replication, 1, 100),
            0 if retention is None else _options.milliseconds("retention", retention),
        )

    def __repr__(self) -> str:
        place = repr(self.folder) if self.folder else f"brokers={self.brokers!r}"
        return f"Queue({place}, namespace={self.namespace!r})"

    def _give(self, kind: str, handle: Handle) -> Handle:
        """Names the queue in an fc_run or an fc_data."""
        texts = {"queue_folder": self.folder, "brokers": self.brokers}
        texts |= {"namespace": self.namespace, "topic_brokers": self._topic_brokers}
        for name, text in texts.items():
            getattr(c, f"{kind}_set_{name}")(handle, encode(text))
        getattr(c, f"{kind}_set_new_topics")(handle, *self._new_topics)
        for name, settings in self._settings.items():
            for key, value in settings.items():
                text = str(value).lower() if isinstance(value, bool) else str(value)
                getattr(c, f"{kind}_add_{name}_setting")(handle, encode(key), encode(text))
        return handle

    def _data(self) -> Handle:
        return self._give("data", Handle(c.data_free, c.data_new()))

    def _run(self, id_: str | None) -> Handle:
        run = self._give("run", Handle(c.run_free, c.run_new(None)))
        c.run_set_id(run, encode(id_))
        return run

    def _report(self, id_: str | None) -> Any:
        texts: list[bytes] = []
        run, keep = self._run(id_), _library.TextHandler(lambda text, _: texts.append(text))
        Task().wait(lambda: c.run_report(run, keep, None))
        return json.loads(texts[0])

    def add_data(
        self,
        name: str,
        clients: Any,
        type: object = None,
        *,
        sampled: bool = False,
        progress: ProgressOption = True,
    ) -> DataSet:
        """Stores clients once, for any number of runs. Adding the same again changes nothing.

        Args:
            type: of one client's data, or a job that takes it; inferred if not given.
            sampled: store small pages, which are faster for runs with a small cohort.
        """
        source, data, task = as_clients(clients), self._data(), Task(progress)
        if type is None:
            type, _ = source._look(None, needs_value=False)
        handle = source._new(
            type.data_type if isinstance(type, Job) else type, task, source._open()
        )

        def work() -> None:
            with contextlib.closing(handle):
                c.data_add(data, encode(name), handle, sampled)

        task.wait(work)
        return self.data_sets()[name]

    def data_sets(self) -> dict[str, DataSet]:
        """By name."""
        found = {}

        def note(pointer: Any, _: Any) -> None:
            of = pointer.contents
            name, type_ = of.name.decode(), _library.decode(of.type)
            found[name] = DataSet(self, name, type_, of.clients, of.bytes, of.sampled)

        data, handler = self._data(), _library.DataHandler(note)
        Task().wait(lambda: c.data_list(data, handler, None))
        return found

    def remove_data(self, name: str) -> None:
        """Frees a data set. It raises Unavailable while a live run uses it."""
        data = self._data()
        Task().wait(lambda: c.data_remove(data, encode(name)))

    def run(self, id: str) -> Run:
        """Names a run on this queue, however it was begun."""
        return Run(self, id)

    def runs(self) -> list[Status]:
        """The oldest first."""
        return [_status(report) for report in self._report(None)]


@dataclasses.dataclass(frozen=True)
class Run:
    """A run on a lasting queue. Ctrl-C ends the waiting for it, and the run goes on."""

    queue: Queue
    id: str

    def status(self) -> Status:
        return _status(self.queue._report(self.id))

    def _reading(self, options: _options.FollowOptions) -> Reading:
        _options.check_names(options, _options.FollowOptions)
        run = self.queue._run(self.id)
        _options.give(run, options)
        task = Task(options.get("progress", True))
        if (timeout := options.get("timeout")) is not None:
            task.deadline = time.monotonic() + _options.milliseconds("timeout", timeout) / 1000
        explain = functools.partial(with_debug_hint, self.queue, options.get("db"))
        return Reading(c.run_follow, run, task, explain=explain)

    def results(self, **options: Unpack[_options.FollowOptions]) -> Results:
        """Waits for the run's end, and gives every outcome from the first."""
        return self._reading(options).results()

    def stream(self, **options: Unpack[_options.FollowOptions]) -> Stream:
        """The same as they come."""
        return Stream(self._reading(options))

    def cancel(self) -> None:
        """A run that has ended is left as it is."""
        run = self.queue._run(self.id)
        Task().wait(lambda: c.run_cancel(run))

    def retry(self, rounds: int | None = None) -> None:
        """Goes on with a failed or cancelled run, or extends any to so many rounds in all."""
        run = self.queue._run(self.id)
        _options.give(run, {"rounds": rounds})
        Task().wait(lambda: c.run_retry(run) if rounds is None else c.run_extend(run))

    def debug(
        self,
        job: Job | StrPath | None = None,
        *,
        client: str | int | None = None,
        round: int | None = None,
        step: str | None = None,
        db: StrPath | None = None,
        isolate: bool = False,
        allow_python: bool = False,
        allow_tensorflow: bool = False,
        plugin_dirs: Sequence[StrPath] = (),
        python: StrPath | None = None,
    ) -> dict[str, Any]:
        """Runs a failed client again here, as `fedcast debug` does with these flags.

        Returns:
            Its "client_id", "round", inputs, and "result" or "error", by name.

        Raises:
            Gone: its round has been freed.
        """
        run = self.queue._run(self.id)
        c.run_set_database(run, encode(db))
        handle = Handle(c.replay_free, c.replay_new_of_run(run))
        handle.keep(run)
        c.replay_set_allow_python(handle, allow_python)
        c.replay_set_allow_tensorflow(handle, allow_tensorflow)
        return debug(handle, Choice(job, client, round, step, isolate, plugin_dirs, python))


def with_debug_hint(
    queue: Queue | None, db: StrPath | None, error: RunFailed, run: Handle
) -> RunFailed:
    """If a client failed the run, the error also says how to run that client again."""
    id_, kept = _library.decode(c.run_failed_id(run)), c.run_kept_queue(run)
    queue = Queue(os.fsdecode(kept)) if kept else queue
    if id_ is None or queue is None:
        return error
    flags = {"--queue": queue.folder, "--brokers": queue.brokers}
    flags |= {"--namespace": queue.namespace, "--db": os.fspath(db) if db else None}
    words = [word for flag, text in flags.items() if text for word in (flag, text)]
    lines = [str(error)]
    if kept:
        lines.append(
            f"The run's queue, with its clients' data, is kept for a while in {queue.folder}"
        )
    command = shlex.join(["fedcast", "debug", id_, *words])
    lines.append(f"To run the client again: this error's .run.debug(job), or {command}")
    failure = RunFailed("\n".join(lines))
    failure.run = Run(queue, id_)
    return failure
