"""Reads what the contenders wrote, and holds it against what was expected."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import fastavro
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .processes import Failure

Array = NDArray[Any]


class Checker(Protocol):
    def check(self, who: str, path: Path) -> None:
        """Raises Failure unless the file holds the right answer."""


def records(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        yield from fastavro.reader(file) if path.suffix == ".avro" else map(json.loads, file)


def _numbers(value: Any) -> list[float]:
    if isinstance(value, dict):
        return [number for member in value.values() for number in _numbers(member)]
    return value if isinstance(value, list) else [value]


def table_of(records: Iterable[Any], member: Sequence[str] = ()) -> Array:
    """A row of numbers for each client or round, in the order of their ids."""
    ids, rows = [], []
    for record in records:
        is_round = "round" in record
        ids.append(record["round"] - 1 if is_round else int(record["client_id"]))
        value = record["output" if is_round else "result"]
        for name in member:
            value = value[name]
        rows.append(_numbers(value))
    if not np.array_equal(np.sort(ids), np.arange(len(ids))):
        raise Failure("a client or a round is missing or repeated")
    return np.array(rows, dtype=np.float64)[np.argsort(ids)]


def read(path: Path, member: Sequence[str] = ()) -> Array:
    return np.asarray(np.load(path)) if path.suffix == ".npy" else table_of(records(path), member)


class Expected:
    """The right answer: a row for each client or round. The tolerance is absolute.
    `member` is the path to the part of a nested result that the rows stand for."""

    def __init__(
        self, rows: ArrayLike, tolerance: ArrayLike = 0, member: Sequence[str] = ()
    ) -> None:
        table = np.asarray(rows, dtype=np.float64)
        self._rows = table.reshape(len(table), -1)
        self._tolerance = np.asarray(tolerance)
        self._member = member
        self._accepted: set[bytes] = set()

    def check_table(self, who: str, table: Array) -> None:
        table = table.reshape(len(table), -1)
        if table.shape != self._rows.shape:
            raise Failure(f"{who} gave a table of {table.shape}, not {self._rows.shape}")
        wrong = ~(np.abs(table - self._rows) <= self._tolerance).all(axis=1)
        if wrong.any():
            row = wrong.argmax()
            raise Failure(
                f"{who} disagrees in {wrong.sum()} rows. "
                f"Row {row} is {table[row]}, not {self._rows[row]}"
            )

    def check(self, who: str, path: Path) -> None:
        """Parsing is slow, so it is not done again for bytes that have passed."""
        digest = hashlib.sha256(path.read_bytes()).digest()
        if digest not in self._accepted:
            self.check_table(who, read(path, self._member))
        self._accepted.add(digest)
