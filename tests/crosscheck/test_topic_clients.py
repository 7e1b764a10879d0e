"""--clients kafka:TOPIC, on topics that confluent-kafka and fastavro fill."""

import io
import json
import random
import struct
import subprocess

import fastavro
import pytest
from user_topics import World, wait_for

ROW = {
    "type": "record",
    "name": "Row",
    "fields": [{"name": "x", "type": "long"}, {"name": "user", "type": "string"}],
}
LATER_ROW = ROW | {"fields": [{"name": "skipped", "type": "long"}, *ROW["fields"][::-1]]}


@pytest.fixture
def w(build, tmp_path, request):
    world = World(build, tmp_path, getattr(request, "param", "embedded"))
    work = {
        "type": "(<context=<>,data=<x=int64>*> -> int64*)",
        "engine": "sql",
        "query": "SELECT x FROM data",
    }
    job = {"format": 1, "form": "broadcast", "client_processing": work}
    for name, content in [("list.json", job), ("row.avsc", ROW), ("later.avsc", LATER_ROW)]:
        (tmp_path / name).write_text(json.dumps(content))
    yield world
    world.close()


def row(user, x):
    return json.dumps({"user": user, "x": x}).encode()


def avro(schema, **fields):
    datum = io.BytesIO()
    fastavro.schemaless_writer(datum, schema, fields)
    return datum.getvalue()


def framed(schema_id, value):
    return struct.pack(">bI", 0, schema_id) + value


def by_user(topic, *options):
    return ["run", "list.json", "--clients", f"kafka:{topic}", "--client-column", "user", *options]


def results(printed):
    return [(line["client_id"], line["result"]) for line in map(json.loads, printed.splitlines())]


@pytest.mark.parametrize("w", ["kafka", "embedded"], indirect=True)
def test_rows_come_by_partition_and_offset(w):
    topic, rng = w.create("in", partitions=4), random.Random(1)
    rows = {
        p: [(f"u{rng.randrange(50)}", rng.randrange(10**9)) for _ in range(9000)] for p in (3, 0, 1)
    }
    for partition, pairs in rows.items():
        w.write(topic, [row(*pair) for pair in pairs], partition)
    expected = {}
    for user, x in rows[0] + rows[1] + rows[3]:
        expected.setdefault(user, []).append(x)
    assert results(w.run(*by_user(topic))) == list(expected.items())


def test_whole_clients_may_be_pretty_or_framed_and_tombstones_are_no_records(w):
    first, second, empty = w.create("a"), w.create("b"), w.create("empty")
    client = [json.dumps({"client_id": n, "data": [{"x": n}]}, indent=2).encode() for n in range(3)]
    w.write(first, [client[0], None, b"", framed(7, client[1])])
    w.write(second, [framed(8, client[2])])
    command = ["run", "list.json", *(f"--clients=kafka:{t}" for t in (first, empty, second))]
    assert results(w.run(*command)) == [("0", [0]), ("1", [1]), ("2", [2])]

    w.write(second, [client[1]])
    says = f'kafka:{second}: partition 0, offset 1: the client id "1" is repeated from '
    w.run(*command, status=2, says=f"{says}kafka:{first}: partition 0, offset 3")


def test_only_committed_records_count_and_an_open_transaction_is_waited_for(w):
    topic, producer = w.create("in"), w.producer(transactional=True)
    producer.list_topics(topic)
    for x, end in [(1, producer.commit_transaction), (2, producer.abort_transaction)] * 2:
        producer.begin_transaction()
        producer.produce(topic, row("a", x))
        producer.flush()
        end()
    assert results(w.run(*by_user(topic))) == [("a", [1, 1])]

    producer.begin_transaction()
    producer.produce(topic, row("a", 3))
    producer.flush()
    w.write(topic, [row("a", 4)])
    waiting = w.start(*by_user(topic))
    with pytest.raises(subprocess.TimeoutExpired):
        waiting.wait(1)
    producer.abort_transaction()
    assert results(waiting.communicate()[0]) == [("a", [1, 1, 4])]


def test_a_compacted_topic_is_a_table_whatever_the_cleaner_has_done(w):
    topic = w.create("in", cleanup_policy="compact")
    changes = [("a", 1), ("b", 2), ("c", 3), ("a", 4), ("b", None), ("c", None), ("c", 5)]
    w.write(topic, [x and row("u", x) for _, x in changes], keys=[key for key, _ in changes])
    assert results(w.run(*by_user(topic))) == [("u", [4, 5])]
    assert results(w.run(*by_user(topic, "--clients-keep", "all"))) == [("u", [1, 2, 3, 4, 5])]

    log = w.create("log")
    w.write(log, [row("u", 1), row("u", 2)], keys=["k", "k"])
    assert results(w.run(*by_user(log, "--clients-keep", "latest"))) == [("u", [2])]
    w.write(log, [row("u", 3)])
    w.run(
        *by_user(log, "--clients-keep", "latest"), status=2, says="offset 2: the record has no key"
    )


def test_avro_is_read_with_and_without_framing(w):
    plain, with_frames = w.create("plain"), w.create("framed")
    data = [avro(ROW, x=x, user="someone") for x in (0, 0, 5)]
    w.write(plain, data)
    w.write(with_frames, [framed(300, datum) for datum in data])
    for topic in (plain, with_frames):
        printed = w.run(*by_user(topic, "--clients-schema", "row.avsc"))
        assert results(printed) == [("someone", [0, 0, 5])]
        w.run(*by_user(topic), status=2, says="for Avro, give --clients-schema")
    w.run(*by_user(plain, "--clients-schema", "3=row.avsc"), status=2, says="offset 0")

    w.write(with_frames, [framed(301, avro(LATER_ROW, skipped=1, user="someone", x=6))])
    says = "offset 3: the record has the schema id 301"
    w.run(*by_user(with_frames, "--clients-schema", "row.avsc"), status=2, says=says)
    both = ["--clients-schema", "300=row.avsc", "--clients-schema", "301=later.avsc"]
    assert results(w.run(*by_user(with_frames, *both))) == [("someone", [0, 0, 5, 6])]


def test_avro_that_reads_both_ways_is_refused(w):
    topic = w.create("in")
    value = avro(ROW, x=0, user="abc\x02\x04hi")
    schema_id = struct.unpack(">I", value[1:5])[0]
    w.write(topic, [value])
    w.run(*by_user(topic, "--clients-schema", "row.avsc"), status=2, says="plain=FILE")
    for option, client in [("plain", ("abc\x02\x04hi", [0])), (schema_id, ("hi", [1]))]:
        assert results(w.run(*by_user(topic, "--clients-schema", f"{option}=row.avsc"))) == [client]


def test_faults_are_named_and_no_topic_is_made(w):
    topic = w.create("in", partitions=2)
    w.write(topic, [row("a", 1), row("a", "many")], partition=1)
    w.run(*by_user(topic), status=2, says=f"kafka:{topic}: partition 1, offset 1: ")
    w.run(*by_user(f"{w.name}-missing"), status=2, says="does not exist")
    assert not w.exists(f"{w.name}-missing")
    for options, says in [
        (["--out", f"kafka:{topic}"], "among the clients"),
        (["--clients", f"kafka:{topic}"], "read twice"),
        (["--clients", "list.json"], "both topics and files"),
        (["--clients-format", "avro"], "--clients-schema"),
        (["--clients-schema", "row.avsc", "--clients-schema", "later.avsc"], "ID=FILE"),
        (["--clients-schema", "list.json"], "--clients-schema: list.json"),
    ]:
        w.run(*by_user(topic, *options), status=2, says=says)


@pytest.mark.parametrize("w", ["kafka", "embedded"], indirect=True)
def test_a_run_keeps_what_it_read_when_the_topic_grows_or_goes(w):
    topic, out = w.create("in"), f"{w.name}-out"
    clients = [json.dumps({"client_id": n, "data": n}).encode() for n in range(4)]
    w.write(topic, clients[:3])
    w.run("data", "add", "set", "--type", "int64", "--clients", f"kafka:{topic}")
    command = ["run", "jobs/broadcast.json", "--run-id", "r", "--out", f"kafka:{out}", "--clients"]
    (w.folder / "hold.1.2").touch()
    killed = w.start(*command, f"kafka:{topic}")
    wait_for((w.folder / "calls").exists)
    killed.kill()
    (w.folder / "hold.1.2").unlink()

    w.write(topic, clients[3:])
    w.run(*command, f"kafka:{topic}")
    w.delete(topic)
    w.run(*command, f"kafka:{topic}")
    w.run(*command, f"kafka:{topic}2", status=2, says="with another input")
    stored = w.run("run", "jobs/broadcast.json", "--data", "set")
    assert results(stored) == [("0", 1), ("1", 8), ("2", 15)]
    assert [value for _, value in w.lines(out)] == stored.splitlines()


def summing_step(name):
    work = "(<data=<x=int64>*,s=<>> -> int64)", "SELECT sum(x) FROM data"
    update = "(<s=<>,r=int64> -> <state=<>,output=int64>)", {"output": "SELECT value FROM r"}
    work, update = ({"type": t, "engine": "sql", "query": q} for t, q in (work, update))
    return {"name": name, "aggregate": "sum", "work": work, "update": update}


def test_steps_read_a_file_a_topic_and_parts_each_with_the_options_that_suit_it(w):
    job = {"format": 1, "form": "steps", "steps": [summing_step(name) for name in "abc"]}
    (w.folder / "steps.json").write_text(json.dumps(job))
    options = ["steps.json", "--run-id", "r", "--client-column", "user", "--clients"]
    for x in (1, 100, 200):
        (w.folder / f"{x}.csv").write_text(f"user,x\nu{x},{x}\n")
    parts = [w.run("upload", *options, f"{n}00.csv", "--part", n, "--parts", 2) for n in (1, 2)]
    (w.folder / "c.parts").write_text("".join(parts))
    topic = w.create("in")
    w.write(topic, [row("t", 10), row("t", 20)])
    command = ["run", *options, "1.csv", "--clients-keep", "all", "--clients-of", "c=c.parts"]

    own = ["--clients-of", f"b=kafka:{topic}"]
    w.run(*command, *own, "--out", f"kafka:{topic}", status=2, says="among the clients")
    w.run(*command, *own)
    w.write(topic, [row("late", 40)])
    printed = w.run(*command, *own, "--rounds", 2)
    outputs = [json.loads(line)["output"] for line in printed.splitlines()]
    assert outputs == [{"a": 1, "b": 30, "c": 300}] * 2
    other = ["--clients-of", f"b=kafka:{topic}2", "--rounds", 2]
    w.run(*command, *other, status=2, says="with another input, --clients-of")


def test_a_field_that_a_later_schema_adds_is_missing_before(w, tmp_path):
    job = json.loads((tmp_path / "list.json").read_text())
    job["client_processing"] |= {
        "type": "(<context=<>,data=<skipped=int64?>*> -> int64?*)",
        "query": "SELECT skipped FROM data",
    }
    (tmp_path / "list.json").write_text(json.dumps(job))
    topic = w.create("in")
    early, late = avro(ROW, user="a", x=1), avro(LATER_ROW, user="a", x=2, skipped=5)
    w.write(topic, [framed(1, early), framed(2, late)])
    schemas = ["--clients-schema", "1=row.avsc", "--clients-schema", "2=later.avsc"]
    assert results(w.run(*by_user(topic, *schemas))) == [("a", [None, 5])]
