"""SQLite tables, .npz files and sharded safetensors as others write them, and Parquet's absence."""

import json
import os
import shutil
import sqlite3
import struct
import subprocess
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from python_jobs import python

TABLE = ("--clients", "c.db", "--client-column", "user")
INDEX = "model/model.safetensors.index.json"


@pytest.fixture
def fedcast(build, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False, program=build / "fedcast"):
        done = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=120)
        assert done.returncode in ((1, 2) if fails else (0,)), done.stderr
        return done.stderr if fails else done.stdout

    return run


def write_job(context, data, result, query):
    signature = f"(<s={context},data={data}> -> {result})"
    work = {"type": signature, "engine": "sql", "query": query}
    job = {"format": 1, "form": "broadcast", "client_processing": work}
    Path("job.json").write_text(json.dumps(job))


def results(output):
    return [(line["client_id"], line["result"]) for line in map(json.loads, output.splitlines())]


def write_database(script, path="c.db"):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def copy_job(row):
    write_job("<>", f"{row}*", f"{row}*", "SELECT * FROM data")


@pytest.mark.parametrize(
    ("cell", "notation", "wanted"),
    [
        ("9223372036854775807", "int64", 2**63 - 1),
        ("3.0", "int8", 3),
        ("'12'", "int32", 12),
        ("'1.5'", "float32", 1.5),
        ("''", "int32?", None),
        ("''", "str?", ""),
        ("NULL", "str?", None),
        ("1", "bool", True),
        ("'false'", "bool", False),
        ("7", "str", "7"),
        ("0.1 + 0.2", "str", repr(0.1 + 0.2)),
        ("x'6162'", "str", "ab"),
        ("x'01000200'", "int16[?]", [1, 2]),
        ("'[1, 2]'", "int16[2]", [1, 2]),
    ],
)
def test_cells(fedcast, cell, notation, wanted):
    write_database(f"CREATE TABLE t(other, X, user); INSERT INTO t VALUES (x'ff', {cell}, 7)")
    copy_job(f"<x={notation}>")
    assert results(fedcast("run", ".", *TABLE)) == [("7", [{"x": wanted}])]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1, 300", 'c.db: row 2: column "x": "300" does not fit int8'),
        ("1, 1.5", "does not fit int8"),
        ("1, 'n/a'", '"n/a" does not fit int8'),
        ("1, x'01'", "a BLOB cannot be read as int8"),
        ("1, NULL", "declare it as int8?"),
        ("NULL, 1", 'row 2: column "user": the client id is missing'),
        ("1.5, 1", "the float 1.5 is not whole"),
    ],
)
def test_bad_cells(fedcast, row, message):
    write_database(f"CREATE TABLE t(user, x); INSERT INTO t VALUES (1, 1), ({row})")
    copy_job("<x=int8>")
    assert message in fedcast("run", ".", *TABLE, fails=True)


@pytest.mark.parametrize("kind", ["", "WITHOUT ROWID"])
def test_an_index_does_not_change_the_order(fedcast, kind):
    write_database(
        f"CREATE TABLE t(n INTEGER PRIMARY KEY, user, x, wide TEXT) {kind};"
        "CREATE INDEX i ON t(x, user);"
        "INSERT INTO t VALUES (1, 'b', 9, ''), (2, 'a', 5, ''), (3, 'b', 1, '')"
    )
    write_job("<>", "<x=int32>*", "int32*", "SELECT x FROM data")
    assert results(fedcast("run", ".", *TABLE)) == [("b", [9, 1]), ("a", [5])]


def test_choosing_a_table(fedcast):
    write_database(
        'CREATE TABLE "a""; --"(user, "x""y"); INSERT INTO "a""; --" VALUES (1, 2);'
        "CREATE TABLE b(n INTEGER PRIMARY KEY AUTOINCREMENT);"
        "CREATE VIEW v AS WITH RECURSIVE r(user) AS (SELECT 1 UNION ALL SELECT 1 FROM r) "
        "SELECT * FROM r"
    )
    write_job("<>", "<x_y=int32>*", "int32*", "SELECT x_y FROM data")
    assert "--clients-table" in fedcast("run", ".", *TABLE, fails=True)
    assert "views" in fedcast("run", ".", *TABLE, "--clients-table", "v", fails=True)
    assert results(fedcast("run", ".", *TABLE, "--clients-table", 'A"; --')) == [("1", [2])]
    assert "give --client-column" in fedcast("run", ".", *TABLE[:2], fails=True)
    write_database("DROP TABLE b")
    assert results(fedcast("run", ".", *TABLE)) == [("1", [2])]


def test_a_file_in_wal_mode_is_read_whole_and_left_as_it_was(fedcast):
    write_job("<>", "<x=int32>*", "int32*", "SELECT x FROM data")
    name = "a?b#%41.db"
    command = ("run", ".", "--clients", name, *TABLE[2:])

    def snapshot():
        return {p.name: p.suffix == ".db-shm" or p.read_bytes() for p in Path().iterdir()}

    write_database("PRAGMA journal_mode=WAL; CREATE TABLE t AS SELECT 1 AS user, 1 AS x", name)
    before = snapshot()
    assert results(fedcast(*command)) == [("1", [1])]
    assert snapshot() == before
    with closing(sqlite3.connect(name)) as writer:
        writer.executescript("INSERT INTO t VALUES (1, 2); BEGIN; INSERT INTO t VALUES (1, 3)")
        assert results(fedcast(*command)) == [("1", [1, 2])]
        left_by_a_crash = {end: Path(name + end).read_bytes() for end in ("", "-wal", "-shm")}
    for end, content in left_by_a_crash.items():
        Path(name + end).write_bytes(content)
    before = snapshot()
    assert results(fedcast(*command)) == [("1", [1, 2])]
    assert snapshot() == before


def test_a_damaged_database(fedcast):
    write_database(
        "CREATE TABLE t AS WITH r(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM r LIMIT 5000) "
        "SELECT 1 AS user, x FROM r"
    )
    copy_job("<x=int32>")
    os.truncate("c.db", 20000)
    assert "c.db: cannot be read as an SQLite" in fedcast("run", ".", *TABLE, fails=True)


def test_importing_a_table(fedcast):
    write_database(
        "CREATE TABLE t(k, n, x, s);"
        "INSERT INTO t VALUES ('a', 1, 1, 1), ('b', '', 2.5, 'z'), ('c', 3, NULL, 2)"
    )
    fedcast("db", "import", "c.db", "--db", "s.db", "--key-column", "k")
    assert "<n=int64?,x=float64?,s=str>" in fedcast("db", "info", "s.db")
    assert '{"n":null,"x":2.5,"s":"z"}' in fedcast("db", "get", "s.db", "b")


def read_server(fedcast, path, *, fails=False, **fields):
    """What a job sees of the last of these fields."""
    name, notation = list(fields.items())[-1]
    context = ",".join(f"{key}={value}" for key, value in fields.items())
    write_job(f"<{context}>", "int32", notation, f"SELECT value FROM s_{name}")
    Path("c.jsonl").write_text('{"client_id": "a", "data": 0}\n')
    output = fedcast("run", ".", "--server", path, "--clients", "c.jsonl", fails=fails)
    return output if fails else results(output)[0][1]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(fedcast, save):
    grid = np.asfortranarray((np.arange(90_000).reshape(300, 300) % 7).astype(">i4"))
    save("w.npz", grid, np.float16([0.5, 2]), unread=np.array([{}], dtype=object))
    assert (
        read_server(fedcast, "w.npz", arr_1="float32[2]", arr_0="int32[300,300]") == grid.tolist()
    )
    assert 'no tensor is called "b"; it has: "' in read_server(
        fedcast, "w.npz", b="int32[1]", fails=True
    )
    write_job("<int32[300,300],float32[2]>", "int32", "float32[2]", "SELECT value FROM s__1")
    assert "[0.5,2.0]" in fedcast("run", ".", "--server", "w.npz", "--clients", "c.jsonl")

    assert "name the tensor" in fedcast("db", "import", "w.npz", "--db", "s.db", fails=True)
    fedcast("db", "import", "w.npz", "--db", "s.db", "--tensor", "arr_0")
    assert str(grid[299].tolist()).replace(" ", "") in fedcast("db", "get", "s.db", "299")


def test_npz_with_a_zip64_directory(fedcast, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1)
    np.savez("w.npz", a=np.arange(2.0), b=np.arange(3.0))
    assert b"PK\x06\x06" in Path("w.npz").read_bytes()
    assert read_server(fedcast, "w.npz", b="float64[3]") == [0, 1, 2]


def test_a_damaged_npz(fedcast):
    np.savez("w.npz", a=np.arange(100.0))
    whole = Path("w.npz").read_bytes()
    for content, message in [(whole[:-30], "cut short"), (whole[:500] + b"?" + whole[501:], "CRC")]:
        Path("w.npz").write_bytes(content)
        assert message in read_server(fedcast, "w.npz", a="float64[100]", fails=True)


def write_shard(path, **arrays):
    header, data = {}, b""
    for name, array in arrays.items():
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": "F64", "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    text = json.dumps(header).encode()
    Path(path).write_bytes(struct.pack("<Q", len(text)) + text + data)


def write_index(**shards):
    Path(INDEX).write_text(json.dumps({"metadata": {"total_size": 0}, "weight_map": shards}))


def test_sharded_safetensors(fedcast):
    a, b, c = np.arange(4.0).reshape(2, 2), np.arange(3.0), np.ones(1)
    Path("model").mkdir()
    write_shard("model/1.safetensors", a=a, c=c)
    write_shard("blob", b=b)
    Path("model/2.safetensors").symlink_to("../blob")  # As in Hugging Face's cache.
    assert "and no index" in read_server(fedcast, "model", c="float64[1]", fails=True)
    write_index(a="1.safetensors", b="2.safetensors", c="1.safetensors", unread="absent")
    for number, path in enumerate((INDEX, "model", "model/")):
        assert read_server(fedcast, path, a="float64[2,2]", b="float64[3]") == [0, 1, 2]
        assert read_server(fedcast, path, b="float64[3]", c="float64[1]") == [1]
        fedcast("db", "import", path, "--db", f"{number}.db", "--tensor", "a")
        assert "[2.0,3.0]" in fedcast("db", "get", f"{number}.db", "1", "--table", "model")

    for shard, message in [
        ("../blob", "beside the index"),
        (str(Path("blob").resolve()), "beside the index"),
        ("..", "not a regular file"),
        (7, "beside the index"),
        ("absent", 'tensor "b": shard "absent": cannot be opened'),
        ("1.safetensors", 'shard "1.safetensors": no tensor is called "b"'),
    ]:
        write_index(b=shard)
        assert message in read_server(fedcast, "model", b="float64[3]", fails=True)


def test_a_folder_with_one_safetensors_file(fedcast):
    Path("model").mkdir()
    write_shard("model/model.safetensors", a=np.ones(2))
    assert read_server(fedcast, "model", a="float64[2]") == [1, 1]


def test_without_the_module_parquet_says_how_to_get_it(fedcast, build):
    program = Path(shutil.copy(build / "fedcast", "alone")).resolve()
    copy_job("<x=int32>")
    Path("c.csv").write_text("user,x\na,1\n")
    for name in ("c.parquet", "part-0"):
        Path(name).write_bytes(b"PAR1\x15\x04")
    for arguments in [
        ("run", ".", "--clients", "c.parquet"),
        ("run", ".", "--clients", "part-0", *TABLE[2:]),
        ("run", ".", "--clients", "c.csv", *TABLE[2:], "--out", "o.parquet"),
        ("db", "import", "c.parquet", "--db", "s.db"),
        ("init", "made", "--from", "c.parquet", *TABLE[2:]),
    ]:
        assert "run `ops/setup parquet`" in fedcast(*arguments, fails=True, program=program)
    assert not list(Path().glob("*o.parquet*"))


def test_numpy_reads_a_state_that_was_saved_as_npz(project):
    arrays = {
        "flag": np.bool_(True),
        "grid": np.arange(6, dtype=np.float16).reshape(2, 3),
        "none": np.zeros((0, 3), np.int64),
        "wave": np.complex128([1 + 2j]),
    }
    np.savez(project.folder / "first.npz", **arrays)

    def run(state, status=0):
        job = {
            "form": "mapreduce",
            "work": python(f"(<int32,{state}> -> int32)", "work"),
            "aggregate": "sum",
            "update": python(f"(<{state},int32> -> <{state},int32>)", "update"),
        }
        words = project.define(job, "work = lambda x, _: x\nupdate = lambda *both: both", {"a": 1})
        words += ["--server", "first.npz", "--state-out", "last.npz"]
        return project.call("run", *words, status=status).stderr

    run("<flag=bool,grid=float16[2,3],none=int64[?,3],wave=complex128[1]>")
    with np.load(project.folder / "last.npz") as saved:
        assert list(saved) == list(arrays)
        for name, array in arrays.items():
            np.testing.assert_array_equal(saved[name], array, strict=True)
    assert "last.npz: a .npz file cannot hold bfloat16[2]" in run("bfloat16[2]", status=2)
