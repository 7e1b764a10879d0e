"""Each client's results equal DuckDB's, over seeded tables with missing values, in every format.

Each file is written by a tool that people use for it, and DuckDB computes from the table itself.
"""

import gzip
import json
import os
import random
import sqlite3
import subprocess
from datetime import date, timedelta
from pathlib import Path

import duckdb
import fastavro
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

FEDCAST = Path(os.environ.get("FEDCAST", Path(__file__).parents[2] / "build" / "fedcast")).resolve()
ROW = "<n=int64?,x=float64?,word=str?,flag=bool?,day=str?>"
BY_USER = ["--client-column", "user"]

# Each result's type, its SQL, and DuckDB's if that differs.
COLUMNS = {
    "all_rows": ("int64", "count(*)"),
    "numbers": ("int64", "count(n)"),
    "total": ("int64?", "sum(n)"),
    "mean": ("float64?", "avg(x)"),
    "least": ("float64?", "min(x)"),
    "middle": ("float64?", "median(x)"),
    "ninth": ("float64?", "percentile(x, 90)", "quantile_cont(x, 0.9)"),
    "spread": ("float64?", "stddev(x)"),
    "squares": ("float64?", "variance(n)"),
    "words": ("int64", "count(DISTINCT word)"),
    "last_word": ("str?", "max(word)"),
    "letters": ("int64?", "sum(length(word))"),
    "flags": ("int64?", "sum(flag)", "sum(flag::int)"),
    "next_day": ("str?", "max(date(day, '+1 day'))", "max(day + 1)::varchar"),
}
WORDS = ["tea", "NA", "null", "a,b", 'say "hi"', "two\nlines", " padded ", "李", "007"]


def make_table(seed, count):
    draw = random.Random(seed)

    def maybe(user, value):
        return None if user == "u0" or draw.random() < 0.3 else value

    users = [f"u{draw.randrange(count // 6 + 2)}" for _ in range(count)]
    columns = {
        "n": (pa.int64(), lambda: draw.randrange(-(10**9), 10**9)),
        "x": (pa.float64(), lambda: draw.gauss(0, 100)),
        "word": (pa.string(), lambda: draw.choice(WORDS)),
        "flag": (pa.bool_(), lambda: draw.random() < 0.5),
        "day": (pa.date32(), lambda: date(1960, 1, 1) + timedelta(draw.randrange(30000))),
    }
    return pa.table(
        {"user": users}
        | {
            name: pa.array([maybe(user, value()) for user in users], kind)
            for name, (kind, value) in columns.items()
        }
    )


def copy(table, path, options=""):
    duckdb.from_arrow(table).query("t", f"COPY t TO '{path}' {options}")
    return [path, *BY_USER]


def thirds(table):
    size = len(table) // 3 + 1
    return [table.slice(start, size) for start in range(0, len(table), size)]


def pandas_csv(table):
    table.to_pandas().to_csv("c.csv")
    return ["c.csv", *BY_USER]


def polars(write, path):
    def save(table):
        getattr(pl.from_arrow(table), write)(path)
        return [path, *BY_USER]

    return save


def absent_keys(table):
    rows = ({k: v for k, v in row.items() if v is not None} for row in table.to_pylist())
    with gzip.open("c.jsonl.gz", "wt") as out:
        out.writelines(json.dumps(row, default=str) + "\n" for row in rows)
    return ["c.jsonl.gz", *BY_USER]


def by_user(table):
    clients = {}
    for row in table.to_pylist():
        clients.setdefault(row.pop("user"), []).append(row)
    return clients


def whole_clients(table):
    lines = ({"client_id": user, "data": rows} for user, rows in by_user(table).items())
    Path("c.jsonl").write_text("".join(json.dumps(line, default=str) + "\n" for line in lines))
    return ["c.jsonl"]


def leaf_parts(table):
    Path("leaf").mkdir()
    clients = list(by_user(table).items())
    for part in range(2):
        data = {
            user: {name: [row[name] for row in rows] for name in rows[0]}
            for user, rows in clients[part::2]
        }
        text = json.dumps({"users": list(data), "user_data": data}, default=str)
        Path(f"leaf/all_data_{part}.json").write_text(text)
    return ["leaf"]


def avro(table):
    kinds = ["long", "double", "string", "boolean", {"type": "int", "logicalType": "date"}]
    fields = [{"name": "user", "type": "string"}] + [
        {"name": name, "type": ["null", kind]}
        for name, kind in zip(table.column_names[1:], kinds, strict=True)
    ]
    with open("c.avro", "wb") as out:
        schema = {"type": "record", "name": "Row", "fields": fields}
        fastavro.writer(out, schema, table.to_pylist(), codec="deflate")
    return ["c.avro", *BY_USER]


def sqlite(table):
    with sqlite3.connect("c.db") as db:
        db.execute("CREATE TABLE events(user, n, x, word, flag, day)")
        rows = [(*row[:-1], row[-1] and str(row[-1])) for row in pl.from_arrow(table).iter_rows()]
        db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", rows)
    db.close()
    return ["c.db", *BY_USER]


def mixed_files(table):
    paths = ["a.csv.zst", "b.parquet", "c.json"]
    for path, part in zip(paths, thirds(table), strict=True):
        copy(part, path)
    return [paths[0], "--clients", paths[1], "--clients", paths[2], *BY_USER]


def parquet_parts(table):
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    for number, part in enumerate(thirds(table)):
        pq.write_table(part, f"parts/part-{number:05}.snappy.parquet", row_group_size=700)
    return ["parts", *BY_USER]


def file_per_client(table):
    Path("users").mkdir()
    for (user,), rows in pl.from_arrow(table).group_by("user"):
        rows.write_csv(f"users/{user}.csv")
    return ["users", "--client-per-file"]


WRITERS = {
    "csv": lambda table: copy(table, "c.csv"),
    "tsv in gzip": lambda table: copy(table, "c.tsv.gz", "(DELIMITER '\t')"),
    "pandas' csv": pandas_csv,
    "polars' csv": polars("write_csv", "c.csv"),
    "json lines in zstd": lambda table: copy(table, "c.jsonl.zst", "(FORMAT json)"),
    "json array": lambda table: copy(table, "c.json", "(ARRAY true)"),
    "absent keys": absent_keys,
    "whole clients": whole_clients,
    "leaf parts": leaf_parts,
    "avro": avro,
    "polars' avro": polars("write_avro", "c.avro"),
    "sqlite": sqlite,
    "parquet": lambda table: copy(table, "c.parquet"),
    "polars' parquet": polars("write_parquet", "c.parquet"),
    "parquet parts": parquet_parts,
    "folders by flag": lambda table: copy(table, "hive", "(FORMAT parquet, PARTITION_BY flag)"),
    "mixed files": mixed_files,
    "a file for each client": file_per_client,
}


def loosen(value):
    return pytest.approx(value, rel=1e-9) if isinstance(value, float) else value


def results_of_duckdb(table):
    query = ", ".join(f"{column[-1]} AS {name}" for name, column in COLUMNS.items())
    rows = duckdb.from_arrow(table).aggregate(f"user, {query}", "user").fetchall()
    return {user: dict(zip(COLUMNS, map(loosen, values), strict=True)) for user, *values in rows}


@pytest.mark.parametrize(("seed", "count"), [(1, 40), (2, 6000)])
@pytest.mark.parametrize("writer", WRITERS)
def test_each_clients_results_are_duckdbs(writer, seed, count, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = make_table(seed, count)
    result = ",".join(f"{name}={column[0]}" for name, column in COLUMNS.items())
    query = ", ".join(f"{column[1]} AS {name}" for name, column in COLUMNS.items())
    work = {
        "type": f"(<context=<>,data={ROW}*> -> <{result}>)",
        "engine": "sql",
        "query": f"SELECT {query} FROM data",
    }
    job = {"format": 1, "form": "broadcast", "client_processing": work}
    Path("job.json").write_text(json.dumps(job))

    command = [FEDCAST, "run", ".", "--clients", *WRITERS[writer](table)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    expected = results_of_duckdb(table)
    assert sorted(line["client_id"] for line in lines) == sorted(expected)
    for line in lines:
        assert line["result"] == expected[line["client_id"]], line
