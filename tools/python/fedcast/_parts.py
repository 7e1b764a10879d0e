"""What a job is defined from, besides plain functions."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Union


@dataclasses.dataclass(frozen=True)
class Sql:
    type: str
    query: str | Mapping[str, str]


@dataclasses.dataclass(frozen=True)
class Typed:
    result: str
    function: Callable[..., Any]


Computation = Union[Callable[..., Any], Sql, Typed]


def sql(type: str, query: str | Mapping[str, str]) -> Sql:
    """A query that stands for a function. Both arguments are as in a job file."""
    return Sql(type, query)


def returns(type: str, function: Callable[..., Any]) -> Typed:
    """States a function's result type, which spares it the trial on the sample."""
    return Typed(type, function)


@dataclasses.dataclass(frozen=True)
class Aggregate:
    """zero(), accumulate(so_far, update), merge(so_far, so_far) and report(so_far)."""

    zero: Computation
    accumulate: Computation
    merge: Computation
    report: Computation


@dataclasses.dataclass(frozen=True)
class Select:
    """Gives the clients' function one more argument: the slices of the keys that a client names.

    Attributes:
        client_keys: takes that function's first two arguments.
        select_fn: (state, key) to a slice. It needs `max_key`, a number or a function of the state.
        lookup: in its place, as in a job file, such as {"type": "float32[8]", "table": "items"}.
        write_back: (row, total) to the new row, for a lookup with "sum_by_key".
    """

    client_keys: Computation
    select_fn: Computation | None = None
    max_key: int | Computation | None = None
    lookup: Mapping[str, Any] | None = None
    write_back: Computation | None = None


AggregateOption = Union[str, Mapping[str, Any], Aggregate]


@dataclasses.dataclass(frozen=True)
class Step:
    """One exchange of a round. The members are as for `mapreduce`, or as in a job file.

    Attributes:
        sample: if its clients' data has another type than the job's sample. So has `data_type`.
        needs_own_clients: `run` and `submit` refuse to go without `clients_of` for it.
    """

    name: str
    work: Computation
    update: Computation
    aggregate: AggregateOption = "sum"
    prepare: Computation | None = None
    select: Select | None = None
    every: int = 1
    uses_client_state: bool = False
    privacy: Mapping[str, Any] | None = None
    allow_non_finite_state: bool = False
    sample: Any = None
    data_type: str | None = None
    needs_own_clients: bool = False
