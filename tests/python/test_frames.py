"""Clients from the libraries that hold tables, and results as a data frame."""

import re
import subprocess
import sys
from pathlib import Path

import datasets
import duckdb
import fedcast
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

RANDOM = np.random.default_rng(3)
ROWS = 30_000
FRAME = pd.DataFrame(
    {
        "user": pd.Categorical([f"user {i}" for i in RANDOM.integers(500, size=ROWS)]),
        "clicks": pd.array([None if i % 7 == 0 else i % 100 for i in range(ROWS)], "Int64"),
        "word": [f"a word of many letters {i % 13}" for i in range(ROWS)],
        "vector": list(RANDOM.normal(size=(ROWS, 3))),
    }
)
TABLE = pa.table(FRAME)
ODD = FRAME[np.arange(ROWS) % 3 != 1]


def describe(_, rows):
    return {
        "clicks": rows["clicks"].sum(),
        "unknown": np.ma.count_masked(rows["clicks"]),
        "last": rows["word"][-1],
        "norm": np.linalg.norm(np.stack(rows["vector"])),
    }


def expected(frame):
    groups = frame.groupby(frame["user"].astype(str), sort=False)
    return pd.DataFrame(
        {
            "clicks": groups["clicks"].sum(),
            "unknown": groups["clicks"].size() - groups["clicks"].count(),
            "last": groups["word"].last(),
            "norm": groups["vector"].apply(lambda rows: np.linalg.norm(np.stack(rows))),
        }
    ).reset_index(names="client_id")


def hugging_face():
    return datasets.Dataset(TABLE.set_column(0, "user", TABLE["user"].cast(pa.string())))


SOURCES = {
    "pandas": lambda: (FRAME, FRAME),
    "pandas, filtered": lambda: (ODD, ODD),
    "pandas, by its index": lambda: (FRAME.set_index("user"), FRAME),
    "polars": lambda: (pl.from_arrow(TABLE), FRAME),
    "polars, lazy": lambda: (pl.from_arrow(TABLE).lazy().slice(5), FRAME[5:]),
    "duckdb": lambda: (duckdb.from_arrow(TABLE), FRAME),
    "a function": lambda: (lambda: TABLE.to_reader(1000), FRAME),
    "hugging face, selected": lambda: (hugging_face().select(ODD.index), ODD),
    "hugging face, iterable": lambda: (hugging_face().to_iterable_dataset(), FRAME),
}


@pytest.mark.parametrize("name", SOURCES)
def test_a_table_gives_what_pandas_groupby_does(name):
    source, frame = SOURCES[name]()
    clients = fedcast.Clients(source, column="user")
    results = fedcast.run(fedcast.broadcast(describe, sample=clients), clients)
    pd.testing.assert_frame_equal(results.to_pandas(), expected(frame), check_dtype=False)


COUNT = fedcast.broadcast(
    fedcast.sql("(<c=<>,d=<clicks=int64?>*> -> int64)", "SELECT count(clicks) FROM d"),
    data_type="<clicks=int64?>*",
)


def test_a_reader_is_read_once_and_its_failure_is_told():
    reader = TABLE.to_reader(1000)
    with pytest.raises(fedcast.InputError, match="read only once, so its type"):
        fedcast.broadcast(describe, sample=fedcast.Clients(reader, "user"))
    results = fedcast.run(COUNT, fedcast.Clients(reader, "user"))
    assert sum(results.by_client.values()) == FRAME["clicks"].count()
    with pytest.raises(fedcast.InputError, match="only once"):
        fedcast.run(COUNT, fedcast.Clients(reader, "user"))

    def batches():
        yield from TABLE.slice(0, 10).to_batches()
        raise OSError("the disk is gone")

    broken = pa.RecordBatchReader.from_batches(TABLE.schema, batches())
    with pytest.raises(fedcast.InputError, match="from row 11 on.*the disk is gone"):
        fedcast.run(COUNT, fedcast.Clients(broken, "user"))
    with pytest.raises(fedcast.InputError, match='"shopper"'):
        fedcast.run(COUNT, fedcast.Clients(FRAME, "shopper"))
    with pytest.raises(fedcast.InputError, match="give column="):
        fedcast.run(COUNT, FRAME)


def test_tables_serve_as_data_sets_steps_clients_and_server_data(tmp_path, brokers, namespace):
    queue = fedcast.Queue(brokers=brokers, namespace=f"{namespace}-frames", partitions=1)
    stored = queue.add_data("clicks", fedcast.Clients(ODD, "user"))
    assert stored.clients == 500 and "index" not in stored.type
    job = fedcast.steps(
        [
            fedcast.Step(name, lambda rows, _: len(rows["word"]), lambda state, n: (state, n))
            for name in ("stored", "streamed")
        ],
        sample=stored,
    )
    own = {"streamed": fedcast.Clients(pl.from_arrow(TABLE), "user")}
    assert fedcast.run(job, stored, clients_of=own).outputs == [
        {"stored": len(ODD), "streamed": ROWS}
    ]

    prices = pd.DataFrame({"item": ["tea", "jam"], "cents": [5, 7]})
    job = fedcast.broadcast(
        lambda table, item: table["cents"][table["item"] == item][0], server=prices, sample="tea"
    )
    whole = pl.DataFrame({"client_id": [1, 2], "data": ["jam", "tea"]})
    assert fedcast.run(job, whole).by_client == {"1": 7, "2": 5}


def test_steps_read_two_queries_of_one_duckdb_connection():
    def rows(count):
        return fedcast.Clients(duckdb.sql(f"SELECT i % 3 AS u, i FROM range({count}) t(i)"), "u")

    count = [fedcast.Step(name, lambda d, _: len(d["i"]), lambda s, n: (s, n)) for name in "ab"]
    job = fedcast.steps(count, data_type="<i=int64>*")
    results = fedcast.run(job, rows(300_000), clients_of={"b": rows(200_000)})
    assert results.outputs == [{"a": 300_000, "b": 200_000}]


def test_parquet_is_read_beside_pyarrows_own_library(tmp_path):
    FRAME.to_parquet(tmp_path / "rows.parquet")
    results = fedcast.run(COUNT, fedcast.Clients(tmp_path / "rows.parquet", "user"))
    assert sum(results.by_client.values()) == FRAME["clicks"].count()


def test_a_frame_keeps_large_integers_beside_skipped_clients():
    job = fedcast.broadcast(
        lambda _, x: {"n": 2**62 + 1 // int(x), "error": 0.5, "inner": {"v": np.ones(x)}}, sample=1
    )
    frame = fedcast.run(job, {"a": 1, "b": 0, "c": 2}, on_client_error="skip").to_pandas()
    assert list(frame) == ["client_id", "n", "result.error", "inner.v", "error"]
    assert frame["n"].tolist() == [2**62 + 1, pd.NA, 2**62]
    assert frame["inner.v"][2].tolist() == [1, 1] and "ZeroDivisionError" in frame["error"][1]


@pytest.mark.parametrize("convert", [lambda x: x, pl.from_pandas, pa.table])
def test_a_frame_for_each_client_has_gaps_as_a_table_does(convert):
    frame = pd.DataFrame(
        {
            "n": pd.array([2**53 + 1, None, 2], "Int64"),
            "x": [1.0, 2.0, np.nan],
            "word": pd.Categorical([None, "b", "c"]),
        }
    )
    clients = {"gaps": convert(frame)}
    job = fedcast.broadcast(
        lambda _, rows: (rows["n"].sum(), rows["x"].mean(), rows["word"].count()),
        sample=clients["gaps"],
    )
    assert job.data_type == "<n=int64?,x=float64?,word=str?>*"
    assert fedcast.run(job, clients).by_client == {"gaps": (2**53 + 3, 1.5, 2)}


def test_a_series_is_not_added_by_position():
    def work(words, _):
        return {"counts": pd.Series(words).value_counts()}

    with pytest.raises(fedcast.InputError, match="Series would be aggregated by position"):
        fedcast.mapreduce(work, lambda state, total: (state, total), sample=["x", "y", "y"])


def test_memory_is_flat_in_the_rows_of_a_stream():
    program = """
import sys, numpy as np, pyarrow as pa, fedcast
batches, size = int(sys.argv[1]), 100_000
def batch(i):
    numbers = np.arange(i * size, (i + 1) * size)
    return pa.record_batch({"user": numbers // 100, "x": numbers, "y": numbers})
reader = pa.RecordBatchReader.from_batches(batch(0).schema, map(batch, range(batches)))
type_ = "<x=int64,y=int64>*"
work = fedcast.returns("int64", lambda rows, _: len(rows["x"]))
job = fedcast.mapreduce(work, lambda state, n: (state, n), data_type=type_)
assert fedcast.run(job, fedcast.Clients(reader, "user"), workers=1).outputs == [batches * size]
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    few, many = (
        int(subprocess.check_output([sys.executable, "-c", program, batches])) // 1024
        for batches in ("30", "100")
    )
    assert many < few + 60, "7 million rows more, of 168 MB"


def test_the_readmes_example_sums_each_basket(monkeypatch):
    root = Path(__file__).parents[2]
    monkeypatch.chdir(root)
    [example] = re.findall(r"```python\n(.*?)```", (root / "README.md").read_text(), re.S)
    printed = subprocess.run([sys.executable, "-c", example], capture_output=True, check=True)
    sums = pd.read_csv("examples/basket/baskets.csv").groupby("shopper")["quantity"].sum()
    assert all(
        re.search(rf"{name} +{total}\b", printed.stdout.decode()) for name, total in sums.items()
    )
    assert ", ".join(f"{name} {total}" for name, total in sums.items()) in example
