"""Taking a run's outcomes from fc_run_execute or fc_run_follow, all at once or as they come."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Callable, Generator, Iterator
from typing import Any

from . import _ledgers, _library
from ._exceptions import Error, RunFailed
from ._from_c import from_c
from ._library import Handle, c
from ._results import Outcome, Results
from ._task import Task, log


def _outcome(given: Any) -> Outcome:
    id_ = given.client_id and ctypes.string_at(given.client_id, given.client_id_size).decode()
    epsilon = given.epsilon[0] if given.epsilon else None
    return Outcome(given.round, id_, from_c(given.value), _library.decode(given.error), epsilon)


def _rows(columns: Any, count: int) -> list[Any]:
    if not isinstance(columns, (dict, tuple)):
        return list(columns)
    if not columns:
        return [()] * count
    if isinstance(columns, tuple):
        return list(zip(*(_rows(column, count) for column in columns)))
    return [dict(zip(columns, row)) for row in _rows(tuple(columns.values()), count)]


class Reading:
    """One call of `function` on the run, which it then frees."""

    def __init__(
        self,
        function: Any,
        run: Handle,
        task: Task,
        first_state: Handle | None = None,
        *,
        explain: Callable[[RunFailed, Handle], RunFailed],
    ) -> None:
        self._explain = explain
        self._function, self._run, self._task = function, run, task
        self._first_state = first_state
        self.states: list[Any] = []  # The last one, once the run has succeeded.

    def _call(self, deliver: Callable[[list[Outcome]], object]) -> None:
        skipped = 0

        def take(pointer: Any, _: Any) -> bool:
            nonlocal skipped
            with self._task.catching():
                outcome = _outcome(pointer.contents)
                skipped += outcome.error is not None
                deliver([outcome])
            return True

        def take_batch(ids: int, results: int, _: Any) -> bool:
            with self._task.catching():
                names = from_c(ids)
                values = _rows(from_c(results), len(names))
                deliver([Outcome(1, name, value) for name, value in zip(names, values)])
            return True

        with contextlib.closing(self._run) as run:
            c.run_set_progress_handler(run, self._task.on_progress, None)
            c.run_set_remark_handler(run, self._task.on_remark, None)
            c.run_set_batch_handler(run, run.keep(_library.BatchHandler(take_batch)))
            try:
                self._function(run, _library.OutcomeHandler(take), None)
            except RunFailed as error:
                raise self._explain(error, run) from None
            state = from_c(c.run_final_state(run))
            _ledgers.note(state, c.run_final_ledger(run), self._first_state)
            self.states.append(state)
        if skipped:
            log.warning("skipped %d client%s", skipped, "s" * (skipped != 1))

    def results(self) -> Results:
        outcomes: list[Outcome] = []
        self._task.wait(lambda: self._call(outcomes.extend))
        return Results(outcomes, self.states[0])

    def outcomes(self) -> Generator[Outcome, None, None]:
        with contextlib.closing(self._task.items(lambda: self._call(self._task.send))) as batches:
            for batch in batches:
                yield from batch


class Stream(Iterator[Outcome]):
    """A run's outcomes as they come, in flat memory. Nothing happens before the first is asked for.

    Closing it, or leaving its `with` block, is as Ctrl-C.
    """

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._outcomes = reading.outcomes()

    def __next__(self) -> Outcome:
        return next(self._outcomes)

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._outcomes.close()

    @property
    def state(self) -> Any:
        """The last state of a job with rounds, once the run has succeeded."""
        if not self._reading.states:
            raise Error("the last state is known only once the run has succeeded")
        return self._reading.states[0]
