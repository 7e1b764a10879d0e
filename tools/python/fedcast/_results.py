"""What a run gives."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any, Literal, NamedTuple, overload

import numpy as np


class Outcome(NamedTuple):
    """A client's result, a skipped client with its `error`, or a round's output without an id."""

    round: int
    client_id: str | None
    value: Any
    error: str | None = None
    epsilon: float | None = None  # Of a private job's round: spent so far.


def _flatten(value: Any, name: str, row: dict[str, Any]) -> None:
    if not isinstance(value, (dict, tuple)):
        row[name] = value
        return
    for key, field in value.items() if isinstance(value, dict) else enumerate(value):
        _flatten(field, f"{name}.{key}", row)


def _frame_column(pandas: Any, cells: list[Any]) -> Any:
    """Keeps the dtype where cells are missing: pandas alone would make floats of integers."""
    known = next((cell for cell in cells if cell is not None), None)
    if not isinstance(known, np.generic) or known.dtype.kind not in "biuf":
        return pandas.Series(cells, dtype=object if isinstance(known, (np.ndarray, list)) else None)
    missing = np.array([cell is None for cell in cells])
    values = np.array([known if cell is None else cell for cell in cells], known.dtype)
    if not missing.any():
        return values
    if known.dtype.kind == "f":
        return np.where(missing, known.dtype.type("nan"), values)
    masked = pandas.arrays.BooleanArray if known.dtype.kind == "b" else pandas.arrays.IntegerArray
    return masked(values, missing)


class Results(Sequence[Outcome]):
    """Every outcome of a run, in order.

    Attributes:
        state: the last state of a job with rounds, or None.
    """

    def __init__(self, outcomes: list[Outcome], state: Any) -> None:
        self._outcomes = outcomes
        self.state = state

    def __len__(self) -> int:
        return len(self._outcomes)

    def __iter__(self) -> Iterator[Outcome]:
        return iter(self._outcomes)

    @overload
    def __getitem__(self, index: int) -> Outcome: ...
    @overload
    def __getitem__(self, index: slice) -> list[Outcome]: ...
    def __getitem__(self, index: int | slice) -> Outcome | list[Outcome]:
        return self._outcomes[index]

    def __repr__(self) -> str:
        counts = len(self.by_client), len(self.outputs), len(self.skipped)
        return "<Results: {} of clients, {} of the server, {} skipped>".format(*counts)

    @property
    def by_client(self) -> dict[str, Any]:
        """Each client's result, without those that were skipped."""
        return {
            each.client_id: each.value
            for each in self
            if each.client_id is not None and each.error is None
        }

    @property
    def outputs(self) -> list[Any]:
        """Each round's output, or the server's result beside the clients'."""
        return [each.value for each in self if each.client_id is None]

    @property
    def skipped(self) -> list[Outcome]:
        return [each for each in self if each.error is not None]

    @property
    def epsilon(self) -> float | None:
        """What a private job has spent in all."""
        return next((each.epsilon for each in self[::-1] if each.epsilon is not None), None)

    def to_dict(self, of: Literal["clients", "rounds"] | None = None) -> dict[str, list[Any]]:
        """Columns for any data frame, with a row for each client or, in a job with rounds, round.

        A field of a struct is a column, and nested names are joined by dots. A cell that a row
        lacks is None.
        """
        if of not in ("clients", "rounds", None):
            raise ValueError(f"of= must be 'clients' or 'rounds', not {of!r}")
        has_rounds = self.state is not None
        of_clients = of == "clients" if of else not has_rounds
        chosen = [each for each in self if (each.client_id is not None) == of_clients]
        keys = ["round"] * (has_rounds or not of_clients) + ["client_id"] * of_clients
        extra, root = ("error", "result") if of_clients else ("epsilon", "output")
        rows: list[dict[str, Any]] = [{} for _ in chosen]
        for each, row in zip(chosen, rows):
            if each.value is not None:
                _flatten(each.value, root, row)

        columns = {key: [getattr(each, key) for each in chosen] for key in keys}
        for name in dict.fromkeys(name for row in rows for name in row):
            short = name.removeprefix(f"{root}.")
            columns[name if short in (*keys, extra) else short] = [row.get(name) for row in rows]
        if any(getattr(each, extra) is not None for each in chosen):
            columns[extra] = [getattr(each, extra) for each in chosen]
        return columns

    def to_pandas(self, of: Literal["clients", "rounds"] | None = None) -> Any:
        """The columns of `to_dict` as a pandas.DataFrame."""
        pandas = import_module("pandas")
        columns = self.to_dict(of)
        return pandas.DataFrame({name: _frame_column(pandas, columns[name]) for name in columns})
