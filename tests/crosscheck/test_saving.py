"""What a training run leaves: outputs, databases, states and cohorts, against plain Python."""

import csv
import json
import os
import signal
import sqlite3
import struct
from contextlib import closing

import consumer
import fastavro
import pytest
from user_topics import World, wait_for

on_both_queues = pytest.mark.parametrize("w", ["kafka", "embedded"], indirect=True)


@pytest.fixture
def w(build, tmp_path, request):
    world = World(build, tmp_path, getattr(request, "param", "embedded"))
    write(world, "c.jsonl", *clients({"b": 1, "a": 2, "é": 3}))
    yield world
    world.close()


def write(w, name, *lines):
    (w.folder / name).write_text("".join(json.dumps(line) + "\n" for line in lines))


def parse(text):
    return [json.loads(line) for line in text.splitlines()]


def read(w, name):
    return parse((w.folder / name).read_text())


def clients(data):
    return [{"client_id": name, "data": value} for name, value in data.items()]


def sql(signature, query):
    return {"type": signature, "engine": "sql", "query": query}


def run(w, job, *options, **expected):
    write(w, "job.json", job)
    printed = w.run("run", "job.json", "--clients", "c.jsonl", *options, **expected)
    return {line["round"]: line["output"] for line in parse(printed)}


def step(work="x", state="s + r", output="s + r", aggregate="sum", **more):
    update = f"SELECT {state} AS state, {output} AS output FROM input"
    return more | {
        "work": sql("(<x=int64,s=int64> -> int64)", f"SELECT {work} FROM input"),
        "aggregate": aggregate,
        "update": sql("(<s=int64,r=int64> -> <state=int64,output=int64>)", update),
    }


START = {"format": 1, "initialize": sql("( -> int64)", "SELECT 0")}
ADDING = START | {"form": "mapreduce"} | step()


def steps(*listed, **more):
    return START | {"form": "steps", "steps": listed} | more


def test_steps_without_output_are_left_out_of_json_and_missing_in_tables(w):
    listing = step(name="list", every=2)
    listing["update"] = sql(
        "(<s=int64,r=int64> -> <state=int64,output=<n=int64,all=<v=int64>*>>)",
        {
            "state": "SELECT s FROM input",
            "output": {"n": "SELECT r FROM input", "all": "SELECT s AS v FROM input"},
        },
    )
    write(w, "k.jsonl", ["a", "b"], ["é"], [], [])
    job = steps(step(name="top", aggregate="max"), listing)
    assert run(w, job, "--cohorts", "k.jsonl", "--rounds", 4, "--run-id", "r") == {
        1: {"top": 2},
        2: {"top": 5, "list": {"n": 3, "all": [{"v": 5}]}},
        3: None,
        4: {"list": {"n": 0, "all": [{"v": 5}]}},
    }
    assert list(csv.reader(w.run("results", "r", "--out-format", "csv").splitlines())) == [
        ["round", "top", "list.n", "list.all"],
        ["1", "2", "", "[]"],
        ["2", "5", "3", '[{"v":5}]'],
        ["3", "", "", "[]"],
        ["4", "", "0", '[{"v":5}]'],
    ]
    w.run("results", "r", "--out", "o.avro")
    with (w.folder / "o.avro").open("rb") as file:
        assert [record["output"] for record in fastavro.reader(file)] == [
            {"top": 2, "list": {"n": None, "all": []}},
            {"top": 5, "list": {"n": 3, "all": [{"v": 5}]}},
            {"top": None, "list": {"n": None, "all": []}},
            {"top": None, "list": {"n": 0, "all": [{"v": 5}]}},
        ]


@on_both_queues
def test_a_topic_goes_on_when_its_run_is_extended(w):
    topic = w.create("out")
    write(w, "k.jsonl", ["a"], [], ["b", "é"], [])
    job = ADDING | step(aggregate="max")
    options = ["--cohorts", "k.jsonl", "--run-id", "r", "--out", f"kafka:{topic}"]
    for rounds in (2, 4):
        run(w, job, *options, "--rounds", rounds)
        status = w.status(topic, "r")
        assert (status["state"], status["records"]) == ("succeeded", rounds)
    w.run("results", "r", "--out", f"kafka:{topic}")
    lines = [f'{{"round":{n},"output":{x}}}' for n, x in enumerate([2, "null", 5, "null"], 1)]
    assert w.lines(topic) == list(zip("1234", lines, strict=True))
    assert w.run("results", "r").splitlines() == lines
    if "--brokers" in w.queue:
        results = consumer.read_results(w.brokers, w.name, "r")
        assert [consumer.column_rows(r["values"]) for _, r in results] == [[2], [], [5], []]


def training(key="int64", trained="-(w / 4.0 + delta)", **lookup):
    """Each client adds 0.5 to the total of its keys, and the output sums the rows that they saw."""
    totals = f"<k={key},delta=float64,seen=float64>"
    write_back = sql(
        f"(<stored=<w=float64>,change={totals}> -> <w=float64>)",
        f"SELECT {trained} AS w FROM stored, change",
    )
    return {
        "format": 1,
        "form": "mapreduce",
        "aggregate": "sum_by_key",
        "select": {
            "client_keys": sql(
                f"(<k={key}[?],c=<>> -> {key}[?])", "SELECT value FROM k ORDER BY rowid"
            ),
            "lookup": {"type": "<w=float64>", "write_back": write_back}
            | (lookup if "query" in lookup else {"table": "t"} | lookup),
        },
        "work": sql(
            f"(<k={key}[?],c=<>,s=<w=float64>*> -> {totals}*)",
            "SELECT k.value AS k, 0.5 AS delta, w AS seen FROM k JOIN s ON s.rowid = k.rowid",
        ),
        "update": sql(
            f"(<s=<>,r={totals}*> -> <state=<>,output=float64>)",
            {"output": "SELECT total(seen) FROM r"},
        ),
    }


def query(w, name, statement):
    with closing(sqlite3.connect(w.folder / name)) as db:
        return db.execute(statement).fetchall()


def make_database(w, script):
    with closing(sqlite3.connect(w.folder / "s.db")) as db:
        db.executescript(script)


def offline(w, *words):
    queue, w.queue = w.queue, []
    printed = w.run(*words)
    w.queue = queue
    return printed


@pytest.mark.parametrize(
    ("w", "kind", "keys"),
    [("embedded", "int64", [1, 2, 3, -(2**40)]), ("kafka", "str", ["x", "007", "7", "new"])],
    indirect=["w"],
)
def test_the_trained_database_continues_the_run(w, kind, keys):
    table = dict(zip(keys[:3], [8, 16, 5], strict=True))
    write(w, "t.jsonl", *({"id": key, "w": value} for key, value in table.items()))
    for name in ("t", "other"):
        offline(w, "db", "import", "t.jsonl", "--db", "s.db", "--table", name, "--key-column", "id")
    original = (w.folder / "s.db").read_bytes()
    data = {"a": [keys[0], keys[3]], "b": [keys[0], keys[1]]}
    write(w, "c.jsonl", *clients(data))
    rows, outputs = dict(table), {}
    for number in range(1, 5):
        asked = [key for chosen in data.values() for key in chosen]
        outputs[number] = sum(rows.get(key, 1) for key in asked)
        rows |= {key: -(rows.get(key, 1) / 4 + asked.count(key) / 2) for key in asked}

    job = training(kind, default={"w": 1})
    first = run(w, job, "--db", "s.db", "--rounds", 2, "--db-out", "2.db")
    options = ["--db", "2.db", "--first-round", 3, "--rounds", 2, "--run-id", "r"]
    assert first | run(w, job, *options, says="goes on from those in 2.db") == outputs
    w.run("results", "r", "--db-out", "4.db", status=2, says="give --db")
    w.run("results", "r", "--db-out", "4.db", "--db", "s.db", status=2, says="not the run's")
    w.run("results", "r", "--db-out", "4.db", "--db", "2.db")
    assert dict(query(w, "4.db", "SELECT id, w FROM t")) == rows
    assert dict(query(w, "4.db", "SELECT id, w FROM other")) == table
    printed = offline(w, "db", "get", "--db", "4.db", "--table", "t", str(keys[0]))
    assert f'{{"w":{rows[keys[0]]}}}' in printed
    assert (w.folder / "s.db").read_bytes() == original


def test_a_table_made_elsewhere_keeps_its_other_columns_and_the_sign_of_zero(w):
    make_database(
        w,
        """PRAGMA journal_mode = WAL; CREATE TABLE t(id INTEGER PRIMARY KEY, W REAL, note TEXT);
        INSERT INTO t VALUES (1, 2, 'one'), (2, 0, 'two'), (3, 4, 'three');
        CREATE TRIGGER spoil AFTER UPDATE ON t BEGIN DELETE FROM t WHERE id = 3; END;""",
    )
    write(w, "c.jsonl", *clients({"a": [1, 2]}))
    run(w, training(trained="w * -1.0"), "--db", "s.db", "--db-out", "o.db")
    found = query(w, "o.db", "SELECT id, w, note FROM t")
    assert repr(found) == repr([(1, -2.0, "one"), (2, -0.0, "two"), (3, 4.0, "three")])


def test_keys_that_are_one_row_only_by_their_collation_are_not_trained(w):
    make_database(w, "CREATE TABLE t(id TEXT COLLATE NOCASE PRIMARY KEY, w REAL)")
    write(w, "c.jsonl", *clients({"a": ["Tea", "tea"]}))
    run(w, training("str", default={"w": 1}), "--db", "s.db", status=2, says="COLLATE BINARY")


def test_rows_of_any_length_are_each_trained_once(w):
    lengths = {key: 3 if key % 50 else 1_500_000 for key in range(400)}
    make_database(w, "CREATE TABLE t(id INTEGER PRIMARY KEY, w TEXT)")
    with closing(sqlite3.connect(w.folder / "s.db")) as db, db:
        db.executemany("INSERT INTO t VALUES (?, ?)", [(k, "x" * n) for k, n in lengths.items()])
    write(w, "c.jsonl", *clients({"a": list(lengths)}))
    job = json.loads(json.dumps(training(trained="w || k")).replace("<w=float64>", "<w=str>"))
    job["work"]["query"] = "SELECT value AS k, 0.5 AS delta, 0.0 AS seen FROM k"
    run(w, job, "--db", "s.db", "--db-out", "o.db")
    assert query(w, "o.db", "SELECT id, w FROM t") == [
        (key, "x" * length + str(key)) for key, length in lengths.items()
    ]


def test_the_results_outlive_a_database_that_cannot_be_saved(w):
    make_database(
        w, "CREATE TABLE t(id INTEGER PRIMARY KEY, w CHECK (w > 0)); INSERT INTO t VALUES (1, 8)"
    )
    write(w, "c.jsonl", *clients({"a": [1]}))
    saving = ["--db", "s.db", "--db-out", "o.db"]
    run(w, training(), *saving, "--out", "1.jsonl", "--run-id", "r", status=1, says="key 1")
    w.run("results", "r", *saving, "--out", "2.jsonl", status=1, says="key 1")
    assert read(w, "1.jsonl") == read(w, "2.jsonl") == [{"round": 1, "output": 8}]
    assert not (w.folder / "o.db").exists()


def test_a_row_that_overflows_is_named(w):
    make_database(w, "CREATE TABLE t(id INTEGER PRIMARY KEY, w); INSERT INTO t VALUES (1, 8.0)")
    write(w, "c.jsonl", *clients({"a": [1]}))
    run(w, training(trained="w * 1e308"), "--db", "s.db", status=1, says='key 1: "row.w" is no')


@pytest.mark.parametrize("aggregate", ["max", "min"])
def test_a_cohort_that_is_all_skipped_is_like_an_empty_one(w, aggregate):
    write(w, "k.jsonl", ["a"], ["b"], ["é"])
    job = ADDING | step(work="nullif(x, 1)", aggregate=aggregate)
    options = ["--cohorts", "k.jsonl", "--rounds", 3, "--on-client-error", "skip"]
    assert run(w, job, *options, says='skipped client "b"') == {1: 2, 2: None, 3: 5}


def remembering(kind="int64", first="SELECT 0", following="seen + 1"):
    given = f"<x=int64,s=int64,seen={kind}>"
    return ADDING | {
        "client_state": {"initialize": sql(f"( -> {kind})", first)},
        "work": sql(
            f"({given} -> <total=int64,seen={kind}>)",
            f"SELECT x AS total, {following} AS seen FROM input",
        ),
    }


@on_both_queues
def test_clients_go_on_from_their_saved_states(w):
    write(w, "k.jsonl", ["b", "a"], ["a"], ["a", "é"])
    write(w, "s.jsonl", *clients({"stranger": 70, "b": 10}))
    options = ["--cohorts", "k.jsonl", "--client-state", "s.jsonl", "--client-state-out", "s.jsonl"]
    run(w, remembering(), *options, "--rounds", 2, "--run-id", "r")
    assert read(w, "s.jsonl") == clients({"a": 2, "b": 11, "stranger": 70})
    run(w, remembering(), *options, "--rounds", 2, "--run-id", "r", status=2, says="another input")
    run(w, remembering(), *options, "--first-round", 3, "--record", "tape")
    offline(w, "replay", "tape")
    assert read(w, "s.jsonl") == clients({"a": 3, "b": 11, "stranger": 70, "é": 1})
    w.run("results", "r", "--client-state-out", "r.csv")
    assert (w.folder / "r.csv").read_text() == "client_id,value\na,2\nb,11\nstranger,70\n"


@pytest.mark.parametrize("extension", ["json", "csv", "tsv", "avro"])
def test_states_read_back_from_every_format(w, extension):
    kind = "<error=float32[?],inner=<n=int64?>>"
    job = ADDING | {
        "client_state": {
            "initialize": sql(f"( -> {kind})", {"error": "SELECT 1", "inner": "SELECT 1"})
        },
        "work": sql(
            f"(<x=int64,s=int64,k={kind}> -> <total=int64,k={kind}>)",
            {"total": "SELECT 1", "k": {"error": "SELECT 2.5", "inner": "SELECT 7"}},
        ),
    }
    given = {
        "": {"error": [], "inner": {"n": None}},
        "007": {"error": [-0.0, 1e-45, 0.1], "inner": {"n": 2**63 - 1}},
        'a,"b\n': {"error": [3.4028235e38], "inner": {"n": -1}},
    }
    write(w, "c.jsonl", *clients({"z": 1}))
    write(w, "0.jsonl", *clients(given))
    run(w, job, "--client-state", "0.jsonl", "--client-state-out", f"1.{extension}")
    run(w, job, "--client-state", f"1.{extension}", "--client-state-out", "2.jsonl")
    expected = clients(given | {"z": {"error": [2.5], "inner": {"n": 7}}})
    assert repr(read(w, "2.jsonl")) == repr(expected)


def saved(w, name):
    """The metadata and the one number of a safetensors file."""
    data = (w.folder / name).read_bytes()
    (size,) = struct.unpack_from("<Q", data)
    metadata = json.loads(data[8 : 8 + size])["__metadata__"]
    place = [value for key, value in metadata.items() if key.startswith("fedcast.")]
    return (*place, *struct.unpack("<q", data[8 + size :]))


def test_going_on_without_the_clients_states_says_so(w):
    job = ADDING | {
        "client_state": {"initialize": sql("( -> int64)", "SELECT 0")},
        "work": sql(
            "(<x=int64,s=int64,k=int64> -> <u=int64,k=int64>)",
            "SELECT k AS u, k + x AS k FROM input",
        ),
    }
    run(w, job, "--state-out", "m.safetensors")
    assert run(w, job, "--server", "m.safetensors", says="state starts afresh") == {2: 0}


def test_steps_that_cannot_share_clients_are_told_to_get_their_own(w):
    texts = step(name="b") | {"work": sql("(<x=str,s=int64> -> int64)", "SELECT s FROM input")}
    run(w, steps(step(name="a"), texts), status=2, says="its own with --clients-of STEP=FILE")


@on_both_queues
def test_a_saved_state_brings_its_round(w):
    saving = ["--save-every", 2, "--state-out", "m.safetensors"]
    run(w, ADDING, "--rounds", 3, *saving)
    again = ["--server", "m.safetensors", "--rounds", 4, "--run-id", "r"]
    assert run(w, ADDING, *again, *saving, says="begins with round 4") == {
        n: 6 * n for n in range(4, 8)
    }
    states = {path.name: saved(w, path) for path in w.folder.glob("m*")}
    assert states == {f"m-{n}.safetensors": (str(n), 6 * n) for n in (2, 4, 6)} | {
        "m.safetensors": ("7", 42)
    }
    early = ["--server", "m-2.safetensors"]
    assert run(w, ADDING, *early, "--first-round", 1) == {1: 18}
    run(w, ADDING, *early, "--first-round", 2, *saving, status=2, says="would replace m-2")
    assert run(w, ADDING, *early, *saving) == {3: 18}

    w.run("results", "r", "--state-out", "j.json", says="give --first-round 8")
    states = {path.name: read(w, path) for path in w.folder.glob("j[.-]*")}
    assert states == {"j-4.json": [24], "j-6.json": [36], "j.json": [42]}
    run(w, ADDING, "--server", "j.json", "--cohort", 1, says="give --first-round N+1")


def test_numbered_states_come_while_the_run_goes_on(w):
    write(w, "job.json", ADDING)
    options = ["--rounds", 10**6, "--save-every", 3, "--state-out", "m.safetensors"]
    process = w.start("run", "job.json", "--clients", "c.jsonl", *options, "--out", "o.jsonl")
    wait_for((w.folder / "m-6.safetensors").exists)
    os.kill(process.pid, signal.SIGTERM)
    process.wait()
    assert saved(w, "m-3.safetensors") == ("3", 18)
    last, state = saved(w, "m.safetensors")
    assert state == 6 * int(last)


@on_both_queues
def test_a_live_run_is_saved_at_one_moment_though_it_frees_its_log(w):
    """Each round adds a character to every client's large state, and so replaces the whole log."""
    write(w, "job.json", remembering("str", "SELECT hex(zeroblob(100000))", "seen || '.'"))
    options = ["--rounds", 10**6, "--run-id", "r", "--save-every", 1, "--state-out", "up.json"]
    w.start("run", "job.json", "--clients", "c.jsonl", *options, "--out", "o.jsonl")
    wait_for((w.folder / "up-2.json").exists)
    saving = ["--state-out", "m.safetensors", "--client-state-out", "s.jsonl"]
    w.run("results", "r", "--wait", "--timeout", "200ms", *saving, status=1, says="s.jsonl holds")
    last, state = saved(w, "m.safetensors")
    assert state == 6 * int(last)
    assert [line["data"].count(".") for line in read(w, "s.jsonl")] == [int(last)] * 3


def test_an_interrupted_run_keeps_the_input_that_it_needs_to_go_on(w):
    write(w, "job.json", ADDING)
    write(w, "m.json", 100)
    options = ["--server", "m.json", "--state-out", "m.json", "--save-every", 2, "--run-id", "r"]
    process = w.start("run", "job.json", "--clients", "c.jsonl", "--rounds", 10**6, *options)
    wait_for((w.folder / "m-2.json").exists)
    os.kill(process.pid, signal.SIGINT)
    assert "the run needs its input to go on" in process.communicate()[1]
    assert read(w, "m.json") == [100]


def test_a_failure_between_steps_saves_one_moment_and_says_which(w):
    counting = remembering()
    train = step(name="train") | {"work": counting["work"], "uses_client_state": True}
    check = step(name="check", work="CASE WHEN s < 18 THEN 0 ELSE 'late' END")
    job = steps(train, check, client_state=counting["client_state"])
    saving = ["--state-out", "m.safetensors", "--client-state-out", "s.jsonl"]
    says = "s.jsonl holds the clients' states within round 13 of 15, after its step train"
    run(w, job, "--first-round", 11, "--rounds", 5, *saving, status=1, says=says)
    assert saved(w, "m.safetensors") == ("12", "train", 18)
    assert read(w, "s.jsonl") == clients({"a": 3, "b": 3, "é": 3})
    run(w, job, "--server", "m.safetensors", status=2, says="give --first-round 13 to run all")

    says = "m.safetensors holds the state after 13 of 15 rounds"
    job["steps"] = [step(name="rare", every=100), check, train]
    run(w, job, "--first-round", 11, "--rounds", 5, *saving, status=1, says=says)
    assert saved(w, "m.safetensors") == ("13", 18)


@pytest.mark.parametrize(
    ("w", "sampling"),
    [("kafka", ["--cohort", 5]), ("embedded", ["--sample-rate", 0.1]), ("embedded", [])],
    indirect=["w"],
)
def test_listed_cohorts_are_the_clients_that_took_part(w, sampling):
    """Each client's data is a bit of its own, so a round's sum tells its cohort."""
    bits = {f'c"{n}': 2**n for n in range(40)}
    write(w, "c.jsonl", *clients(bits))
    write(w, "own.jsonl", *clients({"other": 0}))
    job = steps(step(name="own", state="s", output="r"), step(name="sum", state="s", output="r"))
    rounds = ["--first-round", 3, "--rounds", 4, "--clients-of", "own=own.jsonl"]
    outputs = run(w, job, *rounds, *sampling, "--run-id", "r", "--cohorts-out", "k.jsonl")
    cohorts = [[name for name, bit in bits.items() if o["sum"] & bit] for o in outputs.values()]
    assert read(w, "k.jsonl") == parse(w.run("cohorts", "r")) == [[], [], *cohorts]
    assert parse(w.run("cohorts", "r", "--round", 4)) == [cohorts[1]]
    for outside in (2, 7):
        w.run("cohorts", "r", "--round", outside, status=2, says="only the rounds 3 to 6")
    assert run(w, job, *rounds, "--cohorts", "k.jsonl") == outputs


def test_a_file_of_cohorts_may_list_ids_in_any_order_but_each_once(w):
    """The ids begin alike, and their order as texts is not that of the clients."""
    names = [f"customer-{n}" for n in range(200)]
    write(w, "c.jsonl", *clients({name: n * n for n, name in enumerate(names)}))
    job = steps(step(name="sum", state="s", output="r"))
    write(w, "k.jsonl", names[::-2], names[::3])
    outputs = run(w, job, "--rounds", 2, "--cohorts", "k.jsonl")
    totals = [sum(n * n for n in cohort) for cohort in (range(199, 0, -2), range(0, 200, 3))]
    assert [output["sum"] for output in outputs.values()] == totals
    for extra, says in (
        ("customer-17", 'line 2: the client "customer-17" is listed twice'),
        ("customer-", 'line 2: there is no client "customer-"'),
    ):
        write(w, "k.jsonl", names, [*names, extra], names)
        run(w, job, "--rounds", 3, "--cohorts", "k.jsonl", status=2, says=says)


def test_cohorts_name_the_data_set_that_took_their_ids_away(w):
    write(w, "job.json", ADDING)
    w.run("data", "add", "d", "--clients", "c.jsonl", "--type", "int64")
    w.run("run", "job.json", "--data", "d", "--cohort", 2, "--run-id", "r")
    w.run("data", "remove", "d")
    w.run("cohorts", "r", status=1, says='the data set "d" has been removed')


def test_a_repeat_without_its_clients_states_is_told_so(w):
    write(w, "s.jsonl", *clients({"a": 5}))
    run(w, remembering(), "--client-state", "s.jsonl", "--run-id", "r")
    run(w, remembering(), "--run-id", "r", status=2, says="with another --client-state")


def test_what_could_not_be_saved_is_refused_before_any_work(w):
    w.queue = []
    make_database(w, "CREATE TABLE t(id INTEGER PRIMARY KEY, w, note NOT NULL)")
    write(w, "k.jsonl", ["a"])
    write(w, "k-4.json", ["a"])
    write(w, "twice.jsonl", *clients({"a": 1}) * 2)
    write(w, "formula.jsonl", *clients({"=1+1": 1}))
    (w.folder / "twice.csv").write_text("client_id,value\na,1\na,2\n")
    counting, two = remembering(), steps(step(name="a"), step(name="b"))
    saving = "--db s.db --db-out o.db"
    cases = [
        (ADDING, "--db-out o.db", "the job trains no table"),
        (training(query="SELECT w FROM t WHERE id = :key"), saving, "is a query"),
        (training(default={"w": 1}), saving, 'no value for the column "note"'),
        (training("str", default={"w": 1}), saving, "--key-type str"),
        (training(), "--db s.db --db-out ./s.db", "--db-out would replace s.db"),
        (training(), "--db s.db --db-out /dev/null", "must be a regular file"),
        (training(), f"{saving} --cohorts-out o.db", "--db-out and --cohorts-out both name"),
        (ADDING, "--client-state k.jsonl", "needs a job with client_state"),
        (ADDING, "--client-state-out o.jsonl", "needs a job with client_state"),
        (counting, "--client-state twice.jsonl", 'line 2: the client id "a" is repeated'),
        (counting, "--client-state twice.csv", 'line 3: the client id "a" is repeated'),
        (counting, "--client-state-out c.jsonl", "the file of --clients"),
        (counting, "--client-state-out -", "would both go to standard output"),
        (counting, "--client-state k.jsonl --out k.jsonl", "the file of --client-state"),
        (counting, "--client-state formula.jsonl --client-state-out o.csv", "--csv-text exact"),
        (remembering("str", "SELECT ''", "seen"), "--client-state-out o.csv", "cannot hold"),
        (ADDING, "--cohorts k.jsonl --cohorts-out k.jsonl", "the file of --cohorts"),
        (two, "--clients-of b=k.jsonl --state-out k.jsonl", "the file of --clients-of"),
        (ADDING, "--cohorts k-4.json --save-every 2 --state-out k.json", "replace k-4.json"),
        (ADDING, "--out m-2.json --save-every 2 --state-out m.json", "both name m-2.json"),
        (ADDING, "--save-every 2", "needs a place for the states"),
    ]
    write(w, "job.json")
    before = sorted(w.folder.iterdir())
    for job, options, says in cases:
        assert run(w, job, *options.split(), status=2, says=says) == {}
        assert sorted(w.folder.iterdir()) == before
