"""A long call of the C library, on a thread of its own so that the caller's can hear Ctrl-C."""

from __future__ import annotations

import atexit
import contextlib
import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar

from . import _library
from ._progress import Display, Progress, ProgressOption

T = TypeVar("T")

log = logging.getLogger("fedcast")

_POLL_SECONDS = 0.1
_WAITING_ITEMS = 16
# What has begun no run has nothing to save, and may be waiting for a broker or a user's iterator.
_GRACE_SECONDS = 1.0
_END = object()
_running: set[Task] = set()


class Task:
    """For one call. Its callbacks must outlive that call, and so must the task."""

    def __init__(self, progress: ProgressOption = False) -> None:
        self._option = progress
        self._items: queue.Queue[Any] = queue.Queue(_WAITING_ITEMS)
        self._is_stopping = False
        self._has_ended = threading.Event()
        self._failure: BaseException | None = None
        self._progress: Progress | None = None
        self._result: Any = None
        self.deadline = math.inf  # By time.monotonic, for a run that is followed.
        self.on_progress = _library.ProgressHandler(self._note_progress)
        self.on_remark = _library.RemarkHandler(
            lambda _, text: log.warning("%s", _library.decode(text))
        )

    def _note_progress(self, pointer: Any, _: Any) -> bool:
        at = pointer.contents
        self._progress = Progress(
            at.clients_read,
            _library.decode(at.run_id),
            at.round,
            at.last_round,
            at.clients_done,
            at.clients_failed,
            at.clients_total,
        )
        if time.monotonic() > self.deadline:
            self.fail(TimeoutError(f"the run has not ended in time: {self._progress}"))
        return not self._is_stopping

    def fail(self, error: BaseException) -> None:
        """From a callback, which cannot raise: ends the call, and has the caller raise this."""
        self._failure = self._failure or error
        self._is_stopping = True

    @contextlib.contextmanager
    def catching(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.fail(error)

    def send(self, item: Any) -> None:
        """From a callback: waits until the caller has room for the item, or wants no more."""
        while not self._is_stopping:
            with contextlib.suppress(queue.Full):
                return self._items.put(item, timeout=_POLL_SECONDS)

    def _work(self, work: Callable[[], Any]) -> None:
        _library.release_freed_memory()
        try:
            self._result = work()
        except BaseException as error:
            self._failure = self._failure or error
        _library.release_freed_memory()
        self._has_ended.set()
        _running.discard(self)
        with contextlib.suppress(queue.Full):
            self._items.put_nowait(_END)

    def stop(self) -> None:
        self._is_stopping = True
        has_run = self._progress is not None and self._progress.run_id is not None
        self._has_ended.wait(None if has_run else _GRACE_SECONDS)

    def items(self, work: Callable[[], Any]) -> Generator[Any, None, None]:
        """What the callbacks send while `work` runs. Leaving early interrupts it."""
        display = Display(self._option)
        _running.add(self)
        try:
            threading.Thread(target=self._work, args=[work], name="fedcast", daemon=True).start()
            while not (self._has_ended.is_set() and self._items.empty()):
                display.show(self._progress)
                try:
                    item = self._items.get(timeout=_POLL_SECONDS)
                except queue.Empty:
                    continue
                if item is not _END:
                    display.make_room()
                    yield item
        finally:
            self.stop()
            display.close(self._progress)
        if self._failure:
            raise self._failure

    def wait(self, work: Callable[[], T]) -> T:
        for _ in self.items(work):
            pass
        result: T = self._result
        return result


@atexit.register
def _stop_all() -> None:
    for task in list(_running):
        task.stop()
