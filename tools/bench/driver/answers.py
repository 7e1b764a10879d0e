"""Reads what the contenders wrote, and holds it against what was expected."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import fastavro
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet
from numpy.typing import ArrayLike, NDArray

from .processes import Failure

Array = NDArray[Any]


class Checker(Protocol):
    def check(self, who: str, path: Path) -> None:
        """Raises Failure unless the file holds the right answer."""


def records(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        yield from fastavro.reader(file) if path.suffix == ".avro" else map(json.loads, file)


def read_file(path: Path) -> Any:
    """As an Arrow table."""
    match path.suffix:
        case ".csv":
            return pyarrow.csv.read_csv(path)
        case ".parquet":
            return pyarrow.parquet.read_table(path)
        case ".avro":
            return pa.Table.from_pylist(list(records(path)))
        case ".json":
            return pa.Table.from_pylist(json.loads(path.read_bytes()))
    one_block = pyarrow.json.ReadOptions(block_size=path.stat().st_size + 1)  # For the types.
    return pyarrow.json.read_json(path, one_block)


def numbers(values: Any) -> Array:
    """A row for each row of an Arrow table or column, with all its numbers at any depth."""
    if isinstance(values, pa.Table):
        return np.hstack([numbers(column) for column in values.columns])
    if pa.types.is_struct(values.type):
        return np.hstack([numbers(field) for field in values.flatten()])
    if pa.types.is_nested(values.type):
        elements = pa.chunked_array([chunk.flatten() for chunk in values.chunks])
        return numbers(elements).reshape(len(values), -1)
    return np.asarray(values.cast(pa.float64(), safe=False)).reshape(-1, 1)


def _in_order(table: Any, member: Sequence[str]) -> Array:
    """A row of numbers for each client or round, in the order of their ids."""
    is_round = "round" in table.schema.names
    ids = numbers(table["round"]) - 1 if is_round else numbers(table["client_id"])
    order = np.argsort(ids.ravel())
    if not np.array_equal(ids.ravel()[order], np.arange(len(ids))):
        raise Failure("a client or a round is missing or repeated")
    if is_round or "result" in table.schema.names:
        values = table["output" if is_round else "result"]
    else:  # A peer's columns.
        values = table.drop_columns("client_id")
    for name in member:
        values = values.flatten()[values.type.names.index(name)]
    return numbers(values)[order]


def table_of(lines: Iterable[Any], member: Sequence[str] = ()) -> Array:
    return _in_order(pa.Table.from_pylist(list(lines)), member)


def read(path: Path, member: Sequence[str] = ()) -> Array:
    return (
        np.asarray(np.load(path)) if path.suffix == ".npy" else _in_order(read_file(path), member)
    )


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
