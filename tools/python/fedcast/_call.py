"""What a computation may ask about the call that is running."""

from __future__ import annotations

from typing import Callable, NamedTuple


class Call(NamedTuple):
    """One call of a computation of the python engine."""

    client_id: str | None
    """None unless the part is a client's own, such as `work`, and is called for one client."""
    round: int
    """0 in `initialize`."""
    seed: int
    """64 bits that depend only on the run's seed, the round and the client."""
    child_index: int = 0
    """Of this process among those that serve the job for one worker, from 0."""
    client_ids: tuple[str, ...] = ()
    """In a shard function, an id for each client."""
    seeds: tuple[int, ...] = ()
    """In a shard function, a seed for each client."""


# Set by whoever calls a computation.
provide: Callable[[], Call] | None = None


def call() -> Call:
    """The call that is running. Outside a computation, this raises RuntimeError."""
    if provide is None:
        raise RuntimeError("fedcast.call() works only while fedcast is calling a computation")
    return provide()
