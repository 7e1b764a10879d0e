"""Seeded inputs that are tables of rows, in each format that fedcast reads."""

import contextlib
import functools
import json
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import fastavro
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from . import inputs
from .answers import Array

ROWS_PER_CLIENT = 10
PAGES = 100_000
SESSION_GAP_S = 1800


def _records(table: Any) -> Iterator[dict[str, Any]]:
    for batch in table.to_batches(inputs.STEP):
        yield from batch.to_pylist()


def _write_csv(table: Any, path: Path) -> None:
    with pa.output_stream(path) as file:  # It compresses as the name says.
        pyarrow.csv.write_csv(table, file)


def _write_parquet(table: Any, path: Path) -> None:
    pyarrow.parquet.write_table(table, path, row_group_size=122_880)  # As DuckDB writes them.


def _write_jsonl(table: Any, path: Path) -> None:
    with path.open("w") as file:
        file.writelines(f"{json.dumps(record)}\n" for record in _records(table))


def _write_avro(table: Any, path: Path) -> None:
    types = {pa.int64(): "long", pa.float64(): "double"}
    fields = [{"name": field.name, "type": types[field.type]} for field in table.schema]
    with path.open("wb") as file:
        fastavro.writer(file, {"type": "record", "name": "Row", "fields": fields}, _records(table))


def _write_sqlite(table: Any, path: Path) -> None:
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE data({', '.join(table.schema.names)})")
        cells = ", ".join(f":{name}" for name in table.schema.names)
        database.executemany(f"INSERT INTO data VALUES ({cells})", _records(table))


def _write_parts(table: Any, path: Path) -> None:
    for number, part in enumerate(table.to_batches(500)):
        folder = path / f"day={number // 10}"
        folder.mkdir(parents=True, exist_ok=True)
        _write_csv(part, folder / f"part-{number}.csv")


def _write_files(table: Any, path: Path) -> None:
    """A file for each client, whose rows must be adjacent."""
    path.mkdir()
    for part in table.to_batches(ROWS_PER_CLIENT):
        _write_csv(part.drop_columns("client"), path / f"{part['client'][0]}.csv")


WRITERS: dict[str, Callable[[Any, Path], None]] = {
    **dict.fromkeys(["csv", "csv.gz", "csv.zst"], _write_csv),
    "parquet": _write_parquet,
    "jsonl": _write_jsonl,
    "avro": _write_avro,
    "sqlite": _write_sqlite,
    "folder": _write_parts,
    "files": _write_files,
}


def stored(name: str, suffix: str, columns: Callable[[], dict[str, Any]]) -> Path:
    return inputs.cached(f"{name}.{suffix}", lambda to: WRITERS[suffix](pa.table(columns()), to))


def _by_client(column: str, values: Array, order: str = "scattered") -> dict[str, Any]:
    """`values` has a row for each client."""
    places = np.arange(values.size)
    if order == "scattered":
        np.random.default_rng(8).shuffle(places)
    return {"client": places // values.shape[1], column: values.ravel()[places]}


def amounts(clients: int, each: int = ROWS_PER_CLIENT) -> Array:
    return np.random.default_rng(1).integers(1, 100_000, (clients, each)) / 100


def purchases(
    clients: int, suffix: str, order: str = "scattered", each: int = ROWS_PER_CLIENT
) -> Path:
    name = f"purchases-{order}-{clients}-{each}"
    return stored(name, suffix, lambda: _by_client("amount", amounts(clients, each), order))


@functools.lru_cache(4)
def totals(clients: int) -> Array:
    """Each client's count and sum of purchases."""
    return np.column_stack([np.full(clients, ROWS_PER_CLIENT), amounts(clients).sum(axis=1)])


def purchases_with_gaps(clients: int) -> tuple[Path, Array]:
    """A third of the amounts are missing. Gives each client's count and sum of the others."""
    values = np.ma.masked_less(amounts(clients), 333)
    path = stored(f"gaps-{clients}", "csv", lambda: _by_client("amount", values))
    return path, np.column_stack([values.count(axis=1), values.filled(0).sum(axis=1)])


def whole_clients(clients: int) -> Path:
    """The purchases as JSON Lines, with a line for each client."""

    def columns() -> dict[str, Any]:
        elements = pa.StructArray.from_arrays([amounts(clients).ravel()], ["amount"])
        data = pa.FixedSizeListArray.from_arrays(elements, ROWS_PER_CLIENT)
        return {"client_id": np.arange(clients), "data": data}

    return stored(f"whole-{clients}", "jsonl", columns)


def visits(clients: int, each: int) -> tuple[Path, Array]:
    """A CSV of the pages that clients visited, by Zipf's law, and how many visited each page."""
    visited = np.sort(inputs.zipf(np.random.default_rng(6), PAGES, (clients, each)))
    path = stored(f"pages-{clients}-{each}", "csv", lambda: _by_client("page", visited))
    return path, np.bincount(visited[np.diff(visited, prepend=-1) > 0])


def events(clients: int, each: int) -> tuple[Path, Array]:
    """A CSV of times within a day, and each client's number of sessions."""
    times = 1_700_000_000 + np.random.default_rng(9).integers(0, 86_400, (clients, each))
    path = stored(f"events-{clients}-{each}", "csv", lambda: _by_client("time", times))
    return path, 1 + (np.diff(np.sort(times)) > SESSION_GAP_S).sum(axis=1)


def keys(wanted: Array, table_rows: int) -> Path:
    name = f"keys-{len(wanted)}-{table_rows}"
    return stored(name, "parquet", lambda: _by_client("key", wanted, "adjacent"))


def embeddings(table_rows: int) -> Path:
    """A column for each of a row's numbers, so that a join needs no unnesting."""

    def columns() -> dict[str, Any]:
        key = np.arange(table_rows, dtype=np.int32)
        return {"key": key} | {f"x{i}": x for i, x in enumerate(inputs.embedding_rows(key).T)}

    return stored(f"embeddings-{table_rows}", "parquet", columns)
