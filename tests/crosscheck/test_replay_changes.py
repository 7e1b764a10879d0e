"""Replaying with other fields, other server data, and large values."""

import json
import math

import numpy as np
import pytest
from package_rig import fedcast
from python_jobs import outcomes

CHUNK_FLOATS = 832 * 1024 // 4
CLIENTS = {f"c{i}": i for i in range(30)}


def sql(signature, query):
    return {"type": signature, "engine": "sql", "query": query}


def scoring(project, result, columns, data="int64", clients=CLIENTS):
    work = sql(f"(<c=<>,x={data}> -> {result})", f"SELECT {columns} FROM x")
    return project.define({"form": "broadcast", "client_processing": work}, "", clients)


def differences(project, *arguments):
    return project.call("replay", "rec", *arguments, status=1).stdout.splitlines()


@pytest.mark.parametrize("stage", ["all", "map"])
def test_fields_that_only_one_job_has_are_listed_once(project, stage):
    columns = "value AS a, 2 * value AS b, 1 AS old, 3 AS wider"
    inputs = scoring(project, "<a=int64,b=int64,old=int64,wider=int32>*", columns)
    project.call("run", *inputs, "--record", "rec", "--shard-size", 4)
    new = [f"n{i}" for i in range(25)]  # More than the differences that are searched for.
    fields = "".join(f"{name}=bool," for name in new) + "b=int64,a=int64,wider=int64"
    columns = "".join(f"1 AS {name}, " for name in new)
    scoring(project, f"<{fields}>*", columns + "min(2 * value, 56) AS b, value AS a, 3 AS wider")
    assert differences(project, "--job", "job", "--stage", stage) == [
        "round 1: result[*].old: recorded the type int64, replayed no such field",
        "round 1: result[*].wider: recorded the type int32, replayed the type int64",
        *(f"round 1: result[*].{n}: recorded no such field, replayed the type bool" for n in new),
        "round 1: result[*]: recorded one order of its fields, replayed another",
        'round 1: client "c29": result[0].b: recorded 58, replayed 56',
    ]


def summing(project, fields, columns):
    job = {
        "form": "mapreduce",
        "work": sql(f"(<x=int64,c=<>> -> {fields})", f"SELECT {columns} FROM x"),
        "aggregate": "sum",
        "update": sql(
            f"(<s=<>,r={fields}> -> <state=<>,output={fields}>)", {"output": "SELECT * FROM r"}
        ),
    }
    return project.define(job, "", CLIENTS)


def test_a_new_metric_is_listed_once_for_all_rounds_and_shards(project):
    inputs = summing(project, "<total=int64>", "value AS total")
    project.call("run", *inputs, "--record", "rec", "--shard-size", 4, "--rounds", 3)
    summing(project, "<n=int64,total=int64>", "1 AS n, value AS total")
    new = "n: recorded no such field, replayed the type int64"
    assert differences(project, "--job", "job") == [f"round 1: output.{new}"]
    assert differences(project, "--job", "job", "--stage", "map") == [f"round 1: aggregate.{new}"]
    summing(project, "<n=int64,total=int64>", "1 AS n, min(value, 28) AS total")
    lines = differences(project, "--job", "job", "--stage", "map")
    assert lines[1:] == [
        f"round {i}: shard 7: aggregate.total: recorded 57, replayed 56" for i in (1, 2, 3)
    ]


def test_a_context_with_a_new_field(project):
    def define(type_, columns):
        job = {
            "form": "broadcast",
            "compute_server_context": sql(f"(<> -> {type_})", f"SELECT {columns}"),
            "client_processing": sql(f"(<c={type_},x=int64> -> {type_})", "SELECT * FROM c"),
        }
        return project.define(job, "", CLIENTS)

    project.call("run", *define("<a=int64>", "1 AS a"), "--record", "rec")
    define("<a=int64,b=int64>", "1 AS a, 2 AS b")
    replay = ["replay", "rec", "--job", "job"]
    shown = json.loads(project.call(*replay, "--client", "c1", status=1).stdout)
    assert shown["context"] == shown["result"] == {"a": 1, "b": 2}
    for stage in "map", "collect":
        assert "leave out --stage" in project.call(*replay, "--stage", stage, status=2).stderr


def test_a_job_may_read_other_fields_of_a_data_set(project):
    clients = {"a": {"p": 1, "q": 5}, "b": {"p": 2, "q": 2}}
    scoring(project, "int64", "p", "<p=int64>", clients)
    add = ["data", "add", "set", "--type", "<p=int64,q=int64>", "--clients", "clients.jsonl"]
    project.call(*add, "--queue", "q")
    project.call("run", "job", "--data", "set", "--queue", "q", "--record", "rec")
    scoring(project, "int64", "q", "<q=int64>")
    assert differences(project, "--job", "job") == [
        'round 1: client "a": result: recorded 1, replayed 5'
    ]
    done = project.call("replay", "rec", "--job", "job", "--client", "b")
    assert json.loads(done.stdout)["data"] == {"q": 2}
    scoring(project, "int64", "r", "<r=int64>")
    assert 'no field "r"' in project.call("replay", "rec", "--job", "job", status=2).stderr


def weighing(project):
    """A client's result is the model's weight at its place, by a select_fn, plus their count."""
    job = {
        "form": "broadcast",
        "compute_server_context": sql("(float32[?] -> int64)", "SELECT count(*) FROM input"),
        "select": {
            "max_key": 100,
            "client_keys": sql("(<n=int64,x=int64> -> int32[?])", "SELECT x FROM input"),
            "select_fn": sql(
                "(<w=float32[?],k=int32> -> float64)",
                "SELECT value FROM w WHERE rowid = (SELECT value + 1 FROM k)",
            ),
        },
        "client_processing": sql(
            "(<n=int64,x=int64,got=float64*> -> float64)", "SELECT got.value + n.value FROM got, n"
        ),
    }
    return project.define(job, "", CLIENTS)


@pytest.mark.parametrize("size", [30, CHUNK_FLOATS - 100, CHUNK_FLOATS + 1])
def test_another_model_on_the_recorded_clients(project, size):
    np.save(project.folder / "old.npy", np.zeros(40, np.float32))
    np.save(project.folder / "new.npy", np.arange(size, dtype=np.float32))
    project.call("run", *weighing(project), "--server", "old.npy", "--record", "rec")
    project.call("replay", "rec", "--server", "old.npy")
    lines = differences(project, "--server", "new.npy", "--out", "new.jsonl")
    assert lines[1] == f'round 1: client "c1": result: recorded 40.0, replayed {size + 1}.0'
    saved = outcomes((project.folder / "new.jsonl").read_text())
    assert saved == {id: size + x for id, x in CLIENTS.items()}
    done = project.call("replay", "rec", "--server", "new.npy", "--client", "c7", status=1)
    shown = json.loads(done.stdout)
    assert (shown["context"], shown["selected"], shown["result"]) == (size, [7], size + 7)


def test_what_server_and_out_refuse(project):
    project.write("old.json", json.dumps([0] * 30))
    project.write("text.json", '"model"')
    project.call("run", *weighing(project), "--server", "old.json", "--record", "rec")
    for arguments, words in [
        (["--server", "text.json"], "text.json"),
        (["--server", "old.json", "--stage", "map"], "would not reach"),
        (["--server", "old.json", "--out", "old.json"], "would replace old.json"),
        (["--out", "rec/out.jsonl"], "in the way of rec"),
        (["--out", "out.jsonl", "--client", "c1"], "needs a whole replay"),
    ]:
        assert words in project.call("replay", "rec", *arguments, status=2).stderr
    project.write("short.json", "[0]")
    done = project.call("replay", "rec", "--server", "short.json", "--out", "out.jsonl", status=1)
    assert "not written" in done.stderr and not (project.folder / "out.jsonl").exists()


def test_the_package_trains_from_another_state(tmp_path):
    work = fedcast.sql("(<x=int64,c=int64> -> int64)", "SELECT x * c FROM input")
    update = fedcast.sql(
        "(<s=int64,r=int64> -> <state=int64,output=int64>)",
        "SELECT r AS state, r AS output FROM input",
    )
    job = fedcast.mapreduce(work, update, state=1, sample=0)
    fedcast.run(job, [1, 2], rounds=3, record=tmp_path / "rec")
    fedcast.replay(tmp_path / "rec", job, server=1)
    with pytest.raises(fedcast.ReplayDiffers):
        fedcast.replay(tmp_path / "rec", job, server=2, out=tmp_path / "out.jsonl")
    assert fedcast.read_rounds(tmp_path / "out.jsonl") == [6, 18, 54]
    with pytest.raises(fedcast.ReplayDiffers, match="recorded 18, replayed 10") as caught:
        fedcast.replay(tmp_path / "rec", job, server=5, client=1, round=3)
    assert caught.value.values["result"] == 10


def test_large_values_are_summarised_unless_all_is_asked_for(project):
    pixels = [[float(i + j) for j in range(11)] for i in range(10)]
    pixels[9][10] = "NaN"
    rows = [{"age": None if i == 7 else i, "name": f"n{i}"} for i in range(101)]
    data = {"whole": list(range(100)), "pixels": pixels, "rows": rows}
    type_ = "<whole=int32[?],pixels=float32[10,11],rows=<age=int32?,name=str>*>"
    work = sql(f"(<c=<>,x={type_}> -> int64)", "SELECT 1")
    inputs = project.define({"form": "broadcast", "client_processing": work}, "", {"a": data})
    project.call("run", *inputs, "--record", "rec")
    finite = [x for row in pixels for x in row if x != "NaN"]
    assert json.loads(project.call("replay", "rec", "--client", "a").stdout)["data"] == {
        "whole": data["whole"],
        "pixels": {
            "summary": "float32[10,11]",
            "count": 110,
            "min": 0,
            "max": 18,
            "mean": pytest.approx(math.fsum(finite) / 109, rel=1e-5),
            "non_finite": 1,
            "first": pixels[0][:5],
        },
        "rows": {
            "summary": "101 elements",
            "all": {
                "age": {"count": 100, "min": 0, "max": 100, "mean": 50.43, "missing": 1},
                "name": {"count": 101},
            },
            "first": rows[:3],
        },
    }
    assert (
        json.loads(project.call("replay", "rec", "--client", "a", "--full").stdout)["data"] == data
    )
