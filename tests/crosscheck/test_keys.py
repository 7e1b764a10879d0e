"""Keyed lookups and the aggregates, against Python's dicts, min and max, over seeded inputs."""

import json
import math
import os
import random
import signal
import subprocess
import uuid

import pytest

ROW = "<n=int64?,text=str>"
DEFAULT = {"n": None, "text": "none"}
TEXTS = ["7", "007", "-7", "a", "A", "a ", "ab", "é", "e\u0301", "it's", "a\0b", "x" * 300]
INTEGERS = {
    "int32": [0, -1, 2**31 - 1, -(2**31)],
    "int64": [0, -1, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)],
}


class Folder:
    def __init__(self, build, path, queue):
        self.program, self.path, self.queue = build / "fedcast", path, queue

    def write(self, name, *lines):
        (self.path / name).write_text("".join(json.dumps(line) + "\n" for line in lines))

    def fedcast(self, *words, status=0):
        done = subprocess.run(
            [self.program, *words], cwd=self.path, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == status, done.stderr
        return done

    def command(self, job, clients, *options):
        self.write("job.json", job)
        self.write("c.jsonl", *({"client_id": f"c{i}", "data": d} for i, d in enumerate(clients)))
        return ["run", ".", "--clients", "c.jsonl", *options, *self.queue]

    def run(self, job, clients, *options):
        """Its lines of output, once a replay has given the same."""
        recording = uuid.uuid4().hex
        printed = self.fedcast(*self.command(job, clients, *options), "--record", recording).stdout
        self.fedcast("replay", recording)
        return [json.loads(line) for line in printed.splitlines()]

    def import_rows(self, rows, *options):
        self.write("t.jsonl", *({"id": key} | row for key, row in rows.items()))
        self.fedcast("db", "import", "t.jsonl", "--db", "t.db", "--key-column", "id", *options)


@pytest.fixture
def folder(build, tmp_path, request):
    if getattr(request, "param", "embedded") == "embedded":
        return Folder(build, tmp_path, ["--queue", "queue"])
    brokers = os.environ["FEDCAST_TEST_BROKERS"]
    namespace = f"keys-{uuid.uuid4().hex}"
    options = ["--brokers", brokers, "--namespace", namespace, "--partitions", "1"]
    return Folder(build, tmp_path, options)


def sql(signature, query):
    return {"type": signature, "engine": "sql", "query": query}


def echoing(dtype, lookup, **select):
    given = f"c=<>,k={dtype}[?]"
    keys = sql(f"(<{given}> -> {dtype}[?])", "SELECT value FROM k ORDER BY rowid")
    return {
        "format": 1,
        "form": "broadcast",
        "select": {"client_keys": keys, "lookup": {"type": ROW} | lookup} | select,
        "client_processing": sql(
            f"(<{given},s={ROW}*> -> {ROW}*)", "SELECT * FROM s ORDER BY rowid"
        ),
    }


def reducing(aggregate, element, query):
    return {
        "format": 1,
        "form": "mapreduce",
        "aggregate": aggregate,
        "work": sql(f"(<d={element},c=<>> -> {element})", query.format("d")),
        "update": sql(
            f"(<s=<>,r={element}> -> <state=<>,output={element}>)", {"output": query.format("r")}
        ),
    }


def draw_table(draw, dtype, size):
    """Keys, and rows for about two in three of them."""
    if dtype == "str":
        keys = TEXTS + [f"N{draw.getrandbits(40):x}" for _ in range(size)]
    else:
        limit = 2 ** (int(dtype[3:]) - 1)
        keys = INTEGERS[dtype] + [draw.randrange(-limit, limit) for _ in range(size)]
    stored = [key for key in keys if draw.random() < 2 / 3]
    return keys, {
        key: {"n": draw.choice([None, i]), "text": f"r{i}"} for i, key in enumerate(stored)
    }


@pytest.mark.parametrize("seed", range(12))
def test_lookups_equal_a_dict(folder, seed):
    draw = random.Random(seed)
    dtype, has_default = ["str", "int64", "int32"][seed % 3], seed % 3 == 2 or seed % 2 == 0
    keys, rows = draw_table(draw, dtype, draw.choice([3, 2000]))
    folder.import_rows(rows, "--type", ROW)
    lookup = {"table": "t"} if seed < 6 else {"query": "SELECT * FROM t WHERE id = :key"}
    clients = [[]] + [draw.choices(keys, k=draw.randrange(4)) for _ in range(700)]
    clients += [[key] for key in keys[: len(TEXTS)]]
    lines = folder.run(
        echoing(dtype, lookup | ({"default": DEFAULT} if has_default else {})),
        clients,
        *["--db", "t.db", "--on-client-error", "skip"],
        *["--shard-size", str(draw.choice([50, 1000]))],
    )
    for own, line in zip(clients, lines, strict=True):
        if has_default or all(key in rows for key in own):
            assert line["result"] == [rows.get(key, DEFAULT) for key in own]
        else:
            assert "found no row" in line["error"]


def test_keys_beyond_what_a_shard_may_hold(folder):
    """They take 24 MB, so the map worker numbers them anew along the way."""
    keys = [f"{i:06}" * 1000 for i in range(4000)]
    rows = {key: {"n": i, "text": ""} for i, key in enumerate(keys) if i % 100 == 0}
    folder.import_rows(rows, "--type", ROW)
    clients = [[keys[i], keys[0], keys[i + 1]] for i in range(0, len(keys), 2)]
    job = echoing("str", {"table": "t", "default": DEFAULT})
    lines = folder.run(job, clients, "--db", "t.db", "--shard-size", "2000")
    assert [line["result"] for line in lines] == [
        [rows.get(key, DEFAULT) for key in own] for own in clients
    ]


def test_a_default_hides_no_fault(folder):
    row = {"n": 1, "text": "a"}
    folder.import_rows({7: row, 8: {"n": 2, "text": None}})
    lookup = {"table": "t", "default": DEFAULT}
    options = ["--db", "t.db", "--on-client-error", "skip"]

    lines = folder.run(echoing("int64", lookup, max_key=9), [[7, 9], [8], [10], [-1]], *options)
    assert lines[0]["result"] == [row, DEFAULT]
    assert "key 8" in lines[1]["error"] and "str?" in lines[1]["error"]
    assert all("is not in [0, max_key]" in line["error"] for line in lines[2:])

    lines = folder.run(echoing("str", lookup), [["7", "x", "", "06"], ["007"], ["7.0"]], *options)
    assert lines[0]["result"] == [row, DEFAULT, DEFAULT, DEFAULT]
    assert all("--key-type str" in line["error"] for line in lines[1:])

    folder.import_rows({"007": row}, "--replace")
    refused = folder.fedcast(*folder.command(echoing("int64", lookup), [[7]], *options), status=2)
    assert "--key-type int64" in refused.stderr


@pytest.mark.parametrize("seed", range(6))
def test_sums_by_several_keys_equal_a_dict(folder, seed):
    draw = random.Random(seed)
    choices = {"str": TEXTS + ["", "b"], "bool": [False, True], "uint8": [0, 200]} | INTEGERS
    dtypes = ["str", "str"] if seed == 0 else draw.choices(list(choices), k=1 + seed % 3)
    names = [f"k{i}" for i in range(len(dtypes))] + ["n"]
    clients = [
        [
            (*(draw.choice(choices[dtype]) for dtype in dtypes), draw.randrange(-99, 99))
            for _ in range(draw.randrange(8))
        ]
        for _ in range(200)
    ]
    totals = {}
    for *key, n in (row for rows in clients for row in rows):
        totals[tuple(key)] = totals.get(tuple(key), 0) + n
    element = "<" + ",".join(map("=".join, zip(names, [*dtypes, "int64"], strict=True))) + ">*"
    aggregate = {"name": "sum_by_key", "key_fields": len(dtypes)}
    lines = folder.run(
        reducing(aggregate, element, "SELECT * FROM {} ORDER BY rowid"),
        [[dict(zip(names, row, strict=True)) for row in rows] for rows in clients],
        *["--shard-size", str(draw.choice([7, 500]))],
    )
    # Code points are ordered as their UTF-8 is.
    assert [tuple(row.values()) for row in lines[0]["output"]] == [
        (*key, totals[key]) for key in sorted(totals)
    ]


@pytest.mark.parametrize("best", [min, max])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "uint32", "int64"])
def test_extremes_do_not_depend_on_order_or_shards(folder, best, dtype):
    draw = random.Random(dtype)
    numbers = {"int8": [-128, -1, 0, 127], "uint32": [0, 1, 2**31, 2**32 - 1]} | INTEGERS
    numbers = numbers.get(dtype, [0.0, -0.0, 0.5, -0.5, 2.0, -2.0, -1024.0])
    pools = [numbers[:2]] + [draw.sample(numbers, 2) for _ in range(36)]
    clients = [[draw.choice(pool) for pool in pools] for _ in range(30)]
    expected = [
        best(column, key=lambda x: (x, math.copysign(1, x)))
        for column in zip(*clients, strict=True)
    ]
    job = reducing(best.__name__, f"{dtype}[37]", "SELECT value FROM {} ORDER BY rowid")
    for shard_size in ["4", "30"]:
        draw.shuffle(clients)
        lines = folder.run(job, clients, "--shard-size", shard_size)
        assert repr(lines[0]["output"]) == repr(expected)


@pytest.mark.parametrize("folder", ["embedded", "kafka"], indirect=True)
def test_text_keys_summed_by_two_fields_across_a_kill(folder):
    draw = random.Random(1)
    keys, rows = draw_table(draw, "str", 20)
    folder.import_rows(rows, "--type", ROW)
    clients = [draw.choices(keys, k=3) for _ in range(40)]
    totals = {}
    for row in (rows.get(key, DEFAULT) for own in clients for key in own):
        key = (row["text"], row["n"] is None)
        totals[key] = totals.get(key, 0) + 1

    element = "<text=str,gap=bool,n=int64>*"
    job = reducing({"name": "sum_by_key", "key_fields": 2}, element, "SELECT * FROM {}")
    given = "k=str[?],c=<>"
    job["select"] = {
        "client_keys": sql(f"(<{given}> -> str[?])", "SELECT value FROM k"),
        "lookup": {"type": ROW, "table": "t", "default": DEFAULT},
    }
    job["work"] = sql(
        f"(<{given},s={ROW}*> -> {element})", "SELECT text, n IS NULL AS gap, 1 AS n FROM s"
    )
    options = ["--db", "t.db", "--rounds", "20", "--shard-size", "10", "--run-id", "killed"]
    command = [folder.program, *folder.command(job, clients, *options)]
    # With a pipe of one page that nobody empties, it cannot finish before the kill.
    with subprocess.Popen(command, cwd=folder.path, stdout=subprocess.PIPE, pipesize=4096) as run:
        assert os.read(run.stdout.fileno(), 1)
        run.kill()
    assert run.returncode == -signal.SIGKILL
    lines = [json.loads(line) for line in folder.fedcast(*command[1:]).stdout.splitlines()]
    assert [line["round"] for line in lines] == list(range(1, 21))
    for line in lines:
        assert [tuple(row.values()) for row in line["output"]] == [
            (*key, totals[key]) for key in sorted(totals)
        ]
