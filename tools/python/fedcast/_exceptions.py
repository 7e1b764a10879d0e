"""What the C library's failures become."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._queue import Run


class Error(Exception):
    """Any failure of fedcast's. By itself: the system refused, or stored data is damaged."""


class InputError(Error, ValueError):
    """A job, option, file or client is wrong, and nothing was computed."""


class RunFailed(Error):
    """The run failed. The message names the client, if one is to blame.

    Attributes:
        run: if a client is to blame and the queue is still there, the run, whose `debug`
            runs that client again.
    """

    run: Run | None = None


class Cancelled(Error):
    """The run was cancelled."""


class Gone(Error):
    """`gc` has freed the run, or other stored data is gone."""


class Unavailable(Error):
    """The queue did not answer, or a data set is in use: try again."""


@dataclasses.dataclass(frozen=True)
class Difference:
    """One place where a replay differs. `recorded` and `replayed` are JSON, or else words."""

    round: int
    step: str | None
    client_id: str | None
    field: str
    recorded: str
    replayed: str


class ReplayDiffers(Error, AssertionError):
    """A replay does not give what was recorded. `values` are those of a lone client."""

    def __init__(
        self,
        message: str,
        differences: Sequence[Difference] = (),
        values: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.differences = list(differences)
        self.values = dict(values or {})
