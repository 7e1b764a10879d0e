"""Running a job in this process, or submitting it to standing workers."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import sys
from typing import TYPE_CHECKING, Any

from . import _ledgers, _notation, _options
from ._exceptions import Error, InputError
from ._job import Job, as_job
from ._library import Handle, StrPath, c, encode
from ._notation import Tensor
from ._options import RunOptions, SubmitOptions
from ._queue import DataSet, Queue, Run, with_debug_hint
from ._reading import Reading, Stream
from ._results import Results
from ._sources import as_clients
from ._task import Task
from ._to_c import to_c

if TYPE_CHECKING:
    from typing import Unpack


def _queue_of(clients: Any, options: SubmitOptions) -> Queue | None:
    """The one that is named, or else that of the data sets."""
    sources = [clients, *(options.get("clients_of") or {}).values()]
    queues = [source.queue for source in sources if isinstance(source, DataSet)]
    if (named := options.get("queue")) is not None:
        queues.insert(0, named if isinstance(named, Queue) else Queue(named))
    if len({(each.folder, each.brokers, each.namespace or "fedcast") for each in queues}) > 1:
        raise InputError(f"a run and its data sets must be on one queue, not {queues}")
    return queues[0] if queues else None


def _give_server(run: Handle, job: Job, server: Any) -> Handle | None:
    """Gives the value, unless it comes from a file or from the job's `initialize`."""
    type_ = _notation.parse(job.server_type)
    takes_text = isinstance(type_, Tensor) and type_.dtype == "str"
    if isinstance(server, os.PathLike) or (isinstance(server, str) and not takes_text):
        c.run_set_server_file(run, encode(server))
        return None
    try:
        value = job._server if server is None else to_c(server, type_)
    except InputError as error:
        raise InputError(f"server=: {error}") from None
    if value:
        c.run_lend_server(run, run.keep(value))
        c.run_set_ledger(run, _ledgers.of(value))
    return value


def _give_clients(run: Handle, clients: Any, options: SubmitOptions, task: Task) -> None:
    for step, own in (options.get("clients_of") or {}).items():
        if isinstance(own, DataSet):
            c.run_set_step_data(run, encode(step), encode(own.name))
        else:
            pointer = ctypes.c_void_p()
            c.run_step_clients(run, encode(step), ctypes.byref(pointer))
            as_clients(own)._give(pointer, run, task)
    if clients is not None and options.get("data") is not None:
        raise InputError("data= is in place of clients: give one of them")
    if isinstance(clients, DataSet):
        c.run_set_data(run, encode(clients.name))
    elif clients is not None:
        as_clients(clients)._give(c.run_clients(run), run, task)


def _prepare(
    job: Job | StrPath, clients: Any, options: SubmitOptions
) -> tuple[Handle, Task, Handle | None]:
    job, task = as_job(job), Task(options.get("progress", True))
    for step in job._needing_own_clients:
        if (options.get("clients_of") or {}).get(step) is None:
            raise InputError(f"the step {step} needs clients of its own: give them in clients_of=")
    run = Handle(c.run_free, c.run_new(job._handle))
    run.keep(job)
    _options.give(run, options)
    c.run_set_python(run, encode(options.get("python") or sys.executable))
    if queue := _queue_of(clients, options):
        queue._give("run", run)
    server = _give_server(run, job, options.get("server"))
    _give_clients(run, clients, options, task)
    return run, task, server


def _execution(job: Job | StrPath, clients: Any, options: RunOptions) -> Reading:
    _options.check_names(options, RunOptions)
    explain = functools.partial(with_debug_hint, _queue_of(clients, options), options.get("db"))
    return Reading(c.run_execute, *_prepare(job, clients, options), explain=explain)


def run(job: Job | StrPath, clients: Any = None, **options: Unpack[RunOptions]) -> Results:
    """Runs a job to its end with threads and children of this process, as `fedcast run` does.

    Args:
        clients: a `Clients`, any source that one takes, or a `DataSet`.

    Raises:
        InputError, RunFailed, Cancelled, Gone, Unavailable.
        KeyboardInterrupt: a run with a `run_id` and a `queue` goes on when it is run again.
    """
    return _execution(job, clients, options).results()


def stream(job: Job | StrPath, clients: Any = None, **options: Unpack[RunOptions]) -> Stream:
    """As `run`, but gives each outcome as it comes, and keeps none."""
    return Stream(_execution(job, clients, options))


def submit(job: Job | StrPath, clients: Any = None, **options: Unpack[SubmitOptions]) -> Run:
    """Stores a run on `queue` for standing workers, as `fedcast submit` does."""
    _options.check_names(options, SubmitOptions)
    queue = _queue_of(clients, options)
    if queue is None:
        raise InputError("standing workers need a queue: give queue=")
    handle, task, _ = _prepare(job, clients, options)

    def work() -> str:
        with contextlib.closing(handle):
            c.run_set_progress_handler(handle, task.on_progress, None)
            c.run_set_remark_handler(handle, task.on_remark, None)
            try:
                c.run_submit(handle)
            except Error as error:
                if options.get("run_id") is None and (id_ := c.run_id(handle)):
                    raise type(error)(f"{error} (the run's id is {id_.decode()})") from None
                raise
            return str(c.run_id(handle).decode())

    return Run(queue, task.wait(work))
