"""Parquet through the fedcast command."""

import json
import os
import shutil
import subprocess
import sys
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

FEDCAST = Path(os.environ.get("FEDCAST", Path(__file__).parents[2] / "build" / "fedcast")).resolve()
BY_USER = ("--clients", "c.parquet", "--client-column", "user")
# A child's peak includes that of the process that forked it, so a small one stands between.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fedcast(*arguments, program=FEDCAST, status=0, stdin=None):
    done = subprocess.run([program, *arguments], input=stdin, capture_output=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done.stderr.decode() if status else done.stdout


def sql(signature, query):
    return {"type": signature, "engine": "sql", "query": query}


def write_job(data, result, query="SELECT * FROM data"):
    work = sql(f"(<context=<>,data={data}> -> {result})", query)
    job = {"format": 1, "form": "broadcast", "client_processing": work}
    Path("job.json").write_text(json.dumps(job))


def results(*arguments, **options):
    lines = map(json.loads, fedcast("run", ".", *arguments, **options).splitlines())
    return [(line["client_id"], line["result"]) for line in lines]


def save(path="c.parquet", **columns):
    pq.write_table(pa.table(columns), path)


@pytest.mark.parametrize(
    ("ids", "texts"),
    [
        (pa.array([7, 7, -2, 7]), ["7", "-2"]),
        (pa.array([255, 255, 0, 255], pa.uint8()), ["255", "0"]),
        (pa.array(["李", "李", "007", "李"]).dictionary_encode(), ["李", "007"]),
        (pa.array([0, 0, 1, 0], pa.date32()), ["1970-01-01", "1970-01-02"]),
    ],
)
def test_rows_are_grouped_by_any_kind_of_id(ids, texts):
    save(User=ids, x=[1, None, 3, 4])
    write_job("<x=int32?>*", "int32?*", "SELECT x FROM data")
    assert results(*BY_USER) == list(zip(texts, [[1, None, 4], [3]], strict=True))


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (["a", None], 'c.parquet: row 2: column "user": the client id is missing'),
        (["a", ""], 'c.parquet: row 2: column "user": the client id is empty'),
        ([b"a", b"\xff"], "c.parquet: row 2: the client id"),
        ([1.0, 2.5], "the float 2.5 is not whole"),
    ],
)
def test_bad_ids(ids, message):
    save(user=ids, x=[1, 2])
    write_job("<x=int32>*", "<x=int32>*")
    assert message in fedcast("run", ".", *BY_USER, status=2)


def test_whole_clients():
    write_job("<x=int32>*", "<x=int32>*")
    save(data=[[{"x": 1, "y": "z"}], []], client_id=[5, 6])
    assert results("--clients", "c.parquet") == [("5", [{"x": 1}]), ("6", [])]
    fedcast("init", "made", "--from", "c.parquet")
    assert "<x=int64,y=str>*" in Path("made/job.json").read_text()
    save(data=[[{"x": 1}], []], client_id=[5, 5])
    assert "repeated from row 1" in fedcast("run", ".", "--clients", "c.parquet", status=2)
    save(user=[1], x=[1])
    assert "give --client-column" in fedcast("run", ".", "--clients", "c.parquet", status=2)


def test_sql_reads_the_timestamps():
    save(user=["a"], at=pa.array([datetime(2024, 2, 29, 23, 59)], pa.timestamp("ns", "UTC")))
    write_job("<at=str>*", "str", "SELECT datetime(at, '+1 minute') FROM data")
    assert results(*BY_USER) == [("a", "2024-03-01 00:00:00")]


def test_files_without_the_extension_pipes_and_folders():
    write_job("<x=int32>*", "int32*")
    save("part", user=["a"], x=[1])
    content = Path("part").read_bytes()
    assert results("--clients", "part", *BY_USER[2:]) == [("a", [1])]
    piped = ("--clients", "-", *BY_USER[2:])
    assert results(*piped, "--clients-format", "parquet", stdin=content) == [("a", [1])]
    assert "format as parquet" in fedcast("run", ".", *piped, stdin=content, status=2)

    duckdb.sql(
        "COPY (FROM (VALUES ('a', 1, 2023), ('a', 2, 2024)) t(user, x, year)) "
        "TO 'c.parquet' (FORMAT parquet, PARTITION_BY year)"
    )
    write_job("<x=int32,year=int32>*", "int32*", "SELECT x + year FROM data")
    assert results(*BY_USER) == [("a", [2024, 2026])]


ROW = "<n=uint64,x=float32?,t=str?,b=bool,v=int8[2,2],h=float16>"


def test_others_read_the_results_and_failures():
    row = {"n": 2**62, "x": None, "t": "李", "b": True, "v": [[1, 2], [3, -4]], "h": 0.5}
    data = {"a": [row, {**row, "x": 1.5, "t": None}], "bad": [{**row, "n": 0}], "none": []}
    save(client_id=list(data), data=list(data.values()))
    write_job(f"{ROW}*", f"{ROW}*", "SELECT nullif(n, 0) AS n, x, t, b, v, h FROM data")
    fedcast("run", ".", "--clients", "c.parquet", "--on-client-error", "skip", "--out", "o.parquet")
    for rows in (
        pq.read_table("o.parquet").to_pylist(),
        pl.read_parquet("o.parquet").to_dicts(),
        pa.table(duckdb.read_parquet("o.parquet")).to_pylist(),
    ):
        assert "NULL" in rows[1].pop("error")
        assert rows == [
            {"client_id": "a", "result": data["a"], "error": None},
            {"client_id": "bad", "result": None},
            {"client_id": "none", "result": [], "error": None},
        ]
    assert list(pd.read_parquet("o.parquet").client_id) == list(data)
    assert pq.read_metadata("o.parquet").metadata[b"fedcast.type"] == f"{ROW}*".encode()


def test_rounds():
    job = {
        "format": 1,
        "form": "mapreduce",
        "initialize": sql("( -> int64)", "SELECT 0"),
        "prepare": sql("(int64 -> int64)", "SELECT 0"),
        "work": sql("(<data=<x=int64>*,c=int64> -> int64)", "SELECT sum(x) FROM data"),
        "aggregate": "sum",
        "update": sql(
            "(<s=int64,r=int64> -> <s=int64,o=int64>)",
            "SELECT s + r AS s, s AS o FROM input",
        ),
    }
    Path("job.json").write_text(json.dumps(job))
    save(user=[1, 2], x=[3, 4])
    fedcast("run", ".", *BY_USER, "--rounds", "3", "--out", "o.parquet")
    wanted = [(1, 0), (2, 7), (3, 14)]
    assert duckdb.sql("SELECT round, output FROM 'o.parquet'").fetchall() == wanted
    assert pl.read_parquet("o.parquet").rows() == wanted

    job["privacy"] = {"clip": 1, "noise_multiplier": 1, "delta": 1e-5}
    Path("job.json").write_text(json.dumps(job))
    fedcast("run", ".", *BY_USER, "--out", "o.parquet")
    [(epsilon,)] = duckdb.sql("SELECT epsilon FROM 'o.parquet'").fetchall()
    assert epsilon == pytest.approx(4.37718, rel=1e-4)  # From dp-accounting.


def test_the_bytes_do_not_depend_on_shards_workers_or_queue():
    count = 140_000
    save(user=np.arange(count), x=np.arange(count) * 3)
    write_job("<x=int64>*", "<x=int64>*")
    kafka = ("--brokers", os.environ["FEDCAST_TEST_BROKERS"], "--namespace", f"pq{os.getpid()}")
    fedcast("run", ".", *BY_USER, "--out", "o.parquet")
    for options in (("--shard-size", "997", "--workers", "3"), ("--shard-size", "50000", *kafka)):
        again = fedcast("run", ".", *BY_USER, "--out-format", "parquet", *options)
        assert again == Path("o.parquet").read_bytes()
    assert pq.read_metadata("o.parquet").num_row_groups == 2
    assert results("--clients", "o.parquet") == [(str(i), [{"x": 3 * i}]) for i in range(count)]


def test_no_clients():
    save(user=pa.array([], pa.string()), x=pa.array([], pa.int64()))
    write_job("<x=int64>*", "<x=int64>*")
    fedcast("run", ".", *BY_USER, "--out", "o.parquet")
    assert pl.read_parquet("o.parquet").shape == (0, 3)


def test_text_that_is_not_utf8_is_escaped_and_restored():
    save(user=["a", "b"], t=[b"x\xff", "\U0010ffff".encode()])
    write_job("<t=str>*", "<t=str>*")
    fedcast("run", ".", *BY_USER, "--out", "o.parquet")
    assert pl.read_parquet("o.parquet")["result"].to_list()[0] == [{"t": "x\U0010ffff"}]
    assert results("--clients", "o.parquet") == [
        ("a", [{"t": "x\udcff"}]),
        ("b", [{"t": "\U0010ffff"}]),
    ]


def test_the_output_of_a_failed_run_has_no_footer():
    save(user=["a", "b"], x=[1, None])
    write_job("<x=int32?>*", "int32*")
    command = [FEDCAST, "run", ".", *BY_USER, "--out-format", "parquet", "--shard-size", "1"]
    failed = subprocess.run(command, capture_output=True, timeout=120)
    assert (failed.returncode, failed.stdout) == (1, b"PAR1")


def test_types_are_guessed_from_all_rows():
    count = 40_000
    save(
        key=[f"k{i}" for i in range(count)],
        whole=pa.array(range(count), pa.int32()),
        late=[1.5] * (count - 1) + [None],
        pair=[[1, 2]] * count,
        some=[[1]] * (count - 1) + [[]],
        price=pa.array([Decimal("0.10")] * count, pa.decimal128(38, 2)),
        exact=[Decimal("0.12345678901234567")] * count,
        day=pa.array([0] * count, pa.date32()),
        never=pa.array([0] * (count - 1) + [2**31 - 1], pa.date32()),
    )
    fedcast("db", "import", "c.parquet", "--db", "s.db", "--key-column", "key")
    row = "<whole=int32,late=float64?,pair=int64[2],some=int64[?],price=float64,exact=str,"
    row += "day=str,never=int64>"
    assert row in fedcast("db", "info", "s.db").decode()
    last = fedcast("db", "get", "s.db", f"k{count - 1}").decode()
    assert '"late":null,"pair":[1,2],"some":[],"price":0.1,"exact":"0.12345678901234567"' in last


def test_an_installation_carries_the_library():
    subprocess.run(
        ["cmake", "--install", FEDCAST.parent, "--prefix", "first"], check=True, capture_output=True
    )
    shutil.move("first", "moved")
    needs = subprocess.check_output(["ldd", "moved/libexec/fedcast/fedcast-parquet.so"], text=True)
    assert needs.count("moved/libexec/fedcast/lib") == 2 and "python" not in needs
    save(user=["a"], x=[1])
    write_job("<x=int32>*", "int32*")
    assert results(*BY_USER, program="moved/bin/fedcast") == [("a", [1])]


def test_memory_does_not_follow_the_size_of_a_row_group():
    write_job("<x=float64>*", "int64", "SELECT count(*) FROM data")
    peaks = []
    for rows in (1_000_000, 10_000_000):
        table = pa.table(
            {"user": np.arange(rows) // 100, "x": np.random.default_rng(1).random(rows)}
        )
        pq.write_table(table, "c.parquet", row_group_size=rows)
        command = [FEDCAST, "run", ".", *BY_USER, "--workers", "2", "--out", "o.parquet"]
        subprocess.run(["time", "-f%M", "-opeak", *command], check=True, timeout=300)
        assert duckdb.sql("SELECT sum(result) FROM 'o.parquet'").fetchall() == [(rows,)]
        peaks.append(int(Path("peak").read_text()) / 1024)
    assert peaks[1] < peaks[0] + 25, peaks


def test_memory_does_not_follow_large_clients_after_many_small_ones():
    write_job("str", "int64", "SELECT length(value) FROM data")
    small = pa.table({"client_id": np.arange(50_000), "data": [""] * 50_000})
    with pq.ParquetWriter("c.parquet", small.schema) as writer:
        writer.write_table(small)
        for first in range(50_000, 50_600, 20):
            ids = range(first, first + 20)
            writer.write_table(pa.table({"client_id": ids, "data": [f"{i:500000}" for i in ids]}))
    command = [
        FEDCAST,
        "run",
        ".",
        "--clients",
        "c.parquet",
        "--workers",
        "2",
        "--out",
        "o.parquet",
    ]
    subprocess.run(["time", "-f%M", "-opeak", *command], check=True, timeout=300)
    assert duckdb.sql("SELECT sum(result) FROM 'o.parquet'").fetchall() == [(300_000_000,)]
    assert int(Path("peak").read_text()) / 1024 < 200


def test_rounds_without_output_are_null_and_clients_states_read_back():
    state = "<n=int64,name=str>"
    job = {
        "format": 1,
        "form": "mapreduce",
        "client_state": {"initialize": sql(f"( -> {state})", "SELECT 0 AS n, '' AS name")},
        "work": sql(
            f"(<x=int64,c=<>,k={state}> -> <u=int64,k={state}>)",
            {
                "u": "SELECT value + n FROM x, k",
                "k": "SELECT n + 1 AS n, name || '=' AS name FROM k",
            },
        ),
        "aggregate": "max",
        "update": sql(
            "(<s=<>,r=int64> -> <state=<>,output=int64>)", {"output": "SELECT value FROM r"}
        ),
    }
    Path("job.json").write_text(json.dumps(job))
    Path("c.jsonl").write_text('{"client_id":"a","data":10}\n')
    Path("k.jsonl").write_text('["a"]\n[]\n')
    run = ["run", ".", "--clients", "c.jsonl", "--cohorts", "k.jsonl", "--rounds", "2"]
    run += ["--out", "o.parquet", "--client-state-out", "s.parquet"]
    fedcast(*run)
    fedcast(*run, "--client-state", "s.parquet")
    assert pq.read_table("o.parquet").to_pydict() == {"round": [1, 2], "output": [11, None]}
    assert pq.read_table("s.parquet")["result"].to_pylist() == [{"n": 2, "name": "=="}]


def test_long_texts_after_nulls_take_no_more_memory():
    def peak_kib(texts):
        table = pa.table({"user": np.arange(len(texts)) // 50, "k": texts})
        pq.write_table(
            table, "c.parquet", compression="zstd", write_batch_size=64, row_group_size=len(texts)
        )
        command = [sys.executable, "-c", PEAK, FEDCAST, "run", ".", *BY_USER]
        return int(subprocess.run(command, capture_output=True, check=True, timeout=120).stdout)

    write_job("<k=str?>*", "int64", "SELECT count(k) FROM data")
    long = [f"{i:10000}" for i in range(16000)]
    # By the average row, one batch would hold 100 MB of them.
    assert peak_kib([None] * 3000000 + long) < peak_kib(long) + 40 * 1024
