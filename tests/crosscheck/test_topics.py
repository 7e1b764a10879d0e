"""What fedcast writes to Kafka, read by confluent-kafka and fastavro with schemas/ alone."""

import json
import os
import subprocess
import uuid
from pathlib import Path

import consumer
import pytest

FEDCAST = os.environ.get("FEDCAST", str(Path(__file__).parents[2] / "build" / "fedcast"))


@pytest.fixture(scope="module")
def queue():
    return os.environ["FEDCAST_TEST_BROKERS"], f"crosscheck-{uuid.uuid4().hex}"


def sql(signature, query):
    return {"type": signature, "engine": "sql", "query": query}


def fedcast(queue, *arguments):
    options = ["--brokers", queue[0], "--namespace", queue[1], "--partitions", "2"]
    subprocess.run([FEDCAST, *arguments, *options], check=True, capture_output=True, timeout=120)


def run(queue, folder, name, job, clients, *options):
    (folder / "job.json").write_text(json.dumps({"format": 1, **job}))
    lines = (json.dumps({"client_id": id, "data": data}) + "\n" for id, data in clients.items())
    (folder / "clients.jsonl").write_text("".join(lines))
    inputs = ["--clients", folder / "clients.jsonl", "--on-client-error", "skip"]
    fedcast(queue, "run", folder, *inputs, "--run-id", name, *options)


def test_results_are_read_once_and_in_order(queue, tmp_path):
    job = {
        "form": "broadcast",
        "client_processing": sql(
            "(<context=<>,xs=int64[?]> -> <n=int64,squares=<x=int32,text=str>*>)",
            {
                "n": "SELECT count(*) FROM xs",
                "squares": "SELECT value * value AS x, 'é' || value AS text FROM xs",
            },
        ),
    }
    clients = {f"client {i}": list(range(i % 5)) for i in range(500)}
    clients["overflows"] = [2**20]
    clients["needs chunks"] = [i % 1000 for i in range(200_000)]
    run(queue, tmp_path, "squares", job, clients)

    got = []
    for _, results in consumer.read_results(*queue, "squares"):
        causes = {failure["position"]: failure["cause"] for failure in results["failures"]}
        values = iter(consumer.column_rows(results["values"]))
        got += [(id, causes.get(i) or next(values)) for i, id in enumerate(results["client_ids"])]

    assert [id for id, _ in got] == list(clients)
    for id, result in got:
        if id == "overflows":
            assert "int32" in result
        else:
            squares = [{"x": x * x, "text": f"é{x}"} for x in clients[id]]
            assert result == {"n": len(squares), "squares": squares}


def test_missing_values_are_told_from_zeros(queue, tmp_path):
    job = {
        "form": "broadcast",
        "client_processing": sql(
            "(<context=<>,xs=int64[?]> -> <x=int32?,tags=str[?]?>*)",
            "SELECT nullif(value, 1) AS x, iif(value = 2, NULL, json_array()) AS tags FROM xs",
        ),
    }
    run(queue, tmp_path, "gaps", job, {"a": [0, 1], "b": [2]})
    outputs = consumer.read_results(*queue, "gaps")
    assert [row for _, results in outputs for row in consumer.column_rows(results["values"])] == [
        [{"x": 0, "tags": []}, {"x": None, "tags": []}],
        [{"x": 2, "tags": None}],
    ]


def test_every_record_of_a_run_follows_its_schema(queue, tmp_path):
    job = {
        "form": "mapreduce",
        "aggregate": "sum",
        "initialize": sql("( -> int64)", "SELECT 1"),
        "select": {
            "client_keys": sql("(<keys=int32[?],s=int64> -> int32[?])", "SELECT value FROM keys"),
            "max_key": 9,
            "select_fn": sql("(<s=int64,k=int32> -> int64)", "SELECT s * k FROM input"),
        },
        "work": sql("(<k=int32[?],s=int64,v=int64*> -> int64)", "SELECT sum(value) FROM v"),
        "update": sql(
            "(<s=int64,r=int64> -> <s=int64,x=int64>)", "SELECT s + 1 AS s, r AS x FROM input"
        ),
    }
    run(queue, tmp_path, "sums", job, {"a": [1, 2], "b": [10], "c": [4]}, "--rounds", "3", "--keep")

    outputs = [
        (number, results["client_ids"], consumer.column_rows(results["values"]))
        for number, results in consumer.read_results(*queue, "sums")
    ]
    assert outputs == [row for n in (1, 2, 3) for row in ((n, ["b"], []), (n, [], [7 * n]))]

    submit = ["submit", tmp_path, "--clients", tmp_path / "clients.jsonl", "--run-id", "unwanted"]
    fedcast(queue, *submit)
    fedcast(queue, "cancel", "unwanted")
    documented = {
        "runs": {"Run", "Checkpoint", "Mark"},
        "clients": {"Chunk"},
        "blobs": {"Chunk"},
        "rounds": {"Round"},
        "contexts": {"Context", "Checkpoint"},
        "tasks": {"Task"},
        "requests": {"Request"},
        "slices": {"Slices"},
        "partials": {"Partial", "Notice"},
    }
    for topic, kinds in documented.items():
        values = consumer.read_topic(queue[0], f"{queue[1]}.{topic}")
        assert {consumer.decode_message(value)[0] for value in values} == kinds
