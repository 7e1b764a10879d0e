"""JSON and Avro as pandas, Polars, DuckDB and fastavro write and read them."""

import json
import os
import random
import subprocess
from datetime import UTC, date, datetime, time
from pathlib import Path

import duckdb
import fastavro
import pandas as pd
import polars as pl
import pytest

FEDCAST = Path(os.environ.get("FEDCAST", Path(__file__).parents[2] / "build" / "fedcast")).resolve()
ROW = "<n=int64?,x=float64?,text=str?,flag=bool?>"


@pytest.fixture
def run(tmp_path):
    def run(clients, row, result, query, out="o.jsonl", *more):
        signature = f"(<context=<>,data={row}*> -> {result})"
        work = {"type": signature, "engine": "sql", "query": query}
        job = {"format": 1, "form": "broadcast", "client_processing": work}
        (tmp_path / "job.json").write_text(json.dumps(job))
        command = [FEDCAST, "run", ".", "--clients", clients, "--client-column", "user"]
        subprocess.run([*command, "--out", out, *more], cwd=tmp_path, timeout=120, check=True)
        return tmp_path / out

    return run


def make_rows():
    rng = random.Random(1)

    def maybe(value):
        return None if rng.random() < 0.3 else value

    return [
        {
            "user": rng.randrange(20),
            "n": maybe(rng.randrange(-1000, 1000)),
            "x": maybe(rng.randrange(1000) / 8),
            "text": maybe(rng.choice(["", "NaN", "null", 'a"\\/\n', "李😀"])),
            "flag": maybe(rng.random() < 0.5),
            "Other ($)": rng.random(),
        }
        for _ in range(300)
    ]


def by_client(rows):
    clients = {}
    for row in rows:
        fields = {key: row[key] for key in ("n", "x", "text", "flag")}
        clients.setdefault(str(row["user"]), []).append(fields)
    return [{"client_id": user, "result": result} for user, result in clients.items()]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def write_duckdb(path, rows, options):
    frame = pl.DataFrame(rows)
    duckdb.connect().register("frame", frame).execute(f"COPY frame TO '{path}' ({options})")


def as_bigquery(row):
    """Nulls are left out, and integers are in quotes."""
    present = {key: value for key, value in row.items() if value is not None}
    return {key: str(value) if type(value) is int else value for key, value in present.items()}


WRITERS = {
    "pandas.jsonl": lambda path, rows: pd.DataFrame(rows).to_json(
        path, orient="records", lines=True
    ),
    "pandas.json": lambda path, rows: pd.DataFrame(rows).to_json(path, orient="records", indent=2),
    "pandas.jsonl.gz": lambda path, rows: (
        pd.DataFrame(rows).astype({"user": float}).to_json(path, orient="records", lines=True)
    ),
    "dicts.jsonl": lambda path, rows: write_lines(path, pd.DataFrame(rows).to_dict("records")),
    "bigquery.jsonl": lambda path, rows: write_lines(path, map(as_bigquery, rows)),
    "polars.ndjson": lambda path, rows: pl.DataFrame(rows).write_ndjson(path),
    "polars.json": lambda path, rows: pl.DataFrame(rows).write_json(path),
    "polars.avro": lambda path, rows: pl.DataFrame(rows).write_avro(path, "snappy"),
    "duckdb.jsonl": lambda path, rows: write_duckdb(path, rows, "FORMAT json"),
    "duckdb.json": lambda path, rows: write_duckdb(path, rows, "FORMAT json, ARRAY true"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_rows_with_missing_values_are_read_as_they_were_written(run, tmp_path, name):
    rows = make_rows()
    WRITERS[name](tmp_path / name, rows)
    out = run(name, ROW, f"{ROW}*", "SELECT * FROM data ORDER BY rowid")
    assert list(map(json.loads, out.read_text().splitlines())) == by_client(rows)


def read_fastavro(path):
    with open(path, "rb") as file:
        return list(fastavro.reader(file))


READERS = {
    "polars.avro": lambda path: pl.read_avro(path).to_dicts(),
    "fastavro.avro": read_fastavro,
    "polars.jsonl": lambda path: pl.read_ndjson(path).to_dicts(),
    "polars.json": lambda path: pl.read_json(path).to_dicts(),
    "duckdb.jsonl": lambda path: duckdb.read_json(str(path)).pl().to_dicts(),
    "duckdb.json": lambda path: duckdb.read_json(str(path)).pl().to_dicts(),
}


@pytest.mark.parametrize("name", READERS)
def test_others_read_our_results(run, tmp_path, name):
    rows = make_rows()
    write_lines(tmp_path / "c.jsonl", rows)
    out = run("c.jsonl", ROW, f"{ROW}*", "SELECT * FROM data ORDER BY rowid", name)
    got = [{key: line[key] for key in ("client_id", "result")} for line in READERS[name](out)]
    assert got == by_client(rows)


def test_polars_reads_stray_bytes_and_failed_clients(run, tmp_path):
    texts = ["a\udcff", None, "fail"]
    write_lines(tmp_path / "c.jsonl", ({"user": i, "s": s} for i, s in enumerate(texts)))
    query = "SELECT iif(s = 'fail', json(s), s) FROM data"
    got = pl.read_avro(
        run("c.jsonl", "<s=str?>", "str?", query, "o.avro", "--on-client-error", "skip")
    )
    assert got["result"].to_list() == ["a\U0010ffff", None, None]
    assert got["error"].is_null().to_list() == [True, True, False]


LAST = datetime.max.replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("kind", "logical", "value", "expected"),
    [
        ("int", "date", date(1, 1, 1), "0001-01-01 00:00:00"),
        ("int", "time-millis", time(13, 45, 0, 250000), "2000-01-01 13:45:00"),
        ("long", "time-micros", time(23, 59, 58, 1), "2000-01-01 23:59:58"),
        ("long", "timestamp-millis", -1, "1969-12-31 23:59:59"),
        ("long", "timestamp-nanos", 1709214300_123456789, "2024-02-29 13:45:00"),
        ("long", "local-timestamp-micros", datetime(1900, 3, 1, 1, 2, 3), "1900-03-01 01:02:03"),
        ("long", "timestamp-millis", LAST, "9999-12-31 23:59:59"),
    ],
)
def test_sql_date_functions_read_avro_times(run, tmp_path, kind, logical, value, expected):
    fields = [
        {"name": "user", "type": "int"},
        {"name": "t", "type": {"type": kind, "logicalType": logical}},
        {"name": "unread", "type": "double", "default": float("nan")},
    ]
    with open(tmp_path / "c.avro", "wb") as file:
        schema = {"type": "record", "name": "Row", "fields": fields}
        fastavro.writer(file, schema, [{"user": 1, "t": value}])
    out = run("c.avro", "<t=str>", "str", "SELECT datetime(t, '+0 days') FROM data")
    assert json.loads(out.read_text())["result"] == expected
