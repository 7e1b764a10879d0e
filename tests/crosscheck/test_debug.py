"""`fedcast debug`. Clients note what they get in a file, so the run itself says what to expect."""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from package_rig import fedcast
from python_jobs import python

CHUNK_FLOATS = 832 * 1024 // 4
TALLY = Path(__file__).parents[1] / "replay" / "tally"


def sql(signature, query):
    return {"type": signature, "engine": "sql", "query": query}


def hint(text):
    """The arguments of the command that a message names."""
    return shlex.split(text.splitlines()[-1].split(": ")[-1], comments=True)[1:]


def debug(project, *arguments, status=1, **how):
    done = project.call("debug", *arguments, *project.queue, status=status, **how)
    return json.loads(done.stdout) if done.stdout else None, done.stderr


EXPERIMENT = """
import hashlib, json

def note(step, *got):
    call = fedcast.call()
    arrays = [np.asarray(each).tobytes() for each in got]
    seen = [hashlib.sha1(b"".join(arrays)).hexdigest(), call.seed, np.random.rand()]
    with open("seen.jsonl", "a") as log:
        print(json.dumps([f"{call.round} {step} {call.client_id}", seen]), file=log)
    return call.round

def initialize(): return np.arange(SIZE, dtype=np.float32)
def prepare(state): return state + np.float32(np.random.rand())
def keys(data, context): return np.array([data["item"]], np.int32)

def train(data, context, got, visits):
    if note("train", data["x"], context, got["w"], visits) >= 12 and visits >= LIMIT:
        raise ValueError("worn out")
    return {"item": [data["item"]], "delta": [data["x"]]}, visits + 1

def evaluate(data, context):
    if note("evaluate", data["x"], context) == 11:
        raise ValueError("shy")
    return float(data["x"])

def advance(state, _): return state + 1, 0
def add_noise(state, total): return state + np.float32(total), total
"""


def experiment(project, size, limit=3):
    """Steps, trained rows, clients' states and privacy, with a state of `size` floats."""
    state, data = "float32[?]", "<item=int32,x=int64>"
    change = "<item=int32,delta=int64>"
    write_back = sql(
        f"(<stored=<w=int64>,total={change}> -> <w=int64>)",
        "SELECT w + delta AS w FROM stored, total",
    )
    train = {
        "name": "train",
        "uses_client_state": True,
        "prepare": python(f"({state} -> {state})", "prepare"),
        "select": {
            "client_keys": python(f"(<{data},{state}> -> int32[?])", "keys"),
            "lookup": {"type": "<w=int64>", "table": "items", "write_back": write_back},
        },
        "work": python(f"(<{data},{state},<w=int64>*,int64> -> <{change}*,int64>)", "train"),
        "aggregate": "sum_by_key",
        "update": python(f"(<{state},{change}*> -> <{state},int64>)", "advance"),
    }
    evaluate = {
        "name": "evaluate",
        "work": python(f"(<{data},{state}> -> float64)", "evaluate"),
        "aggregate": "sum",
        "privacy": {"clip": 1, "noise_multiplier": 1, "delta": 1e-6},
        "update": python(f"(<{state},float64> -> <{state},float64>)", "add_noise"),
    }
    job = {
        "form": "steps",
        "initialize": python(f"( -> {state})", "initialize"),
        "client_state": {"initialize": sql("( -> int64)", "SELECT 0")},
        "steps": [train, evaluate],
    }
    clients = {f"c{i}": {"item": i % 2, "x": i, "unread": 0} for i in range(16)}
    project.define(job, f"SIZE, LIMIT = {size}, {limit}\n{EXPERIMENT}", clients)


def take_notes(project):
    path = project.folder / "seen.jsonl"
    notes = dict(map(json.loads, path.read_text().splitlines()))
    path.unlink()
    return notes


def import_items(project):
    project.call("db", "import", TALLY / "items.csv", "--db", "items.db", "--key-column", "id")


def queue_content(project):
    if "--queue" in project.queue:
        folder = project.folder / "queue" / "fedcast"
        files = [*(folder / "bulk").rglob("*"), folder / "index.db"]
        return {f: hashlib.sha1(f.read_bytes()).digest() for f in files if f.is_file()}
    from confluent_kafka import Consumer, TopicPartition

    name = project.queue[project.queue.index("--namespace") + 1]
    consumer = Consumer({"bootstrap.servers": project.queue[1], "group.id": name})
    ends = {
        (topic, each): consumer.get_watermark_offsets(TopicPartition(topic, each), 10)
        for topic, about in consumer.list_topics(timeout=10).topics.items()
        if topic.startswith(name)
        for each in about.partitions
    }
    consumer.close()
    assert len(ends) > 11
    return ends


@pytest.mark.parametrize(
    ("queue", "command", "size"),
    [("embedded", "run", CHUNK_FLOATS + 1), ("kafka", "submit", CHUNK_FLOATS - 100)],
)
def test_a_client_of_a_late_round_gets_all_that_it_had(project, queue, command, size):
    project.use_queue(queue)
    experiment(project, size)
    import_items(project)
    type_ = "<item=int32,x=int64,unread=int64>"
    project.call(
        "data", "add", "all", "--type", type_, "--clients", "clients.jsonl", *project.queue
    )
    inputs = ["job", "--data", "all", "--db", "items.db", "--run-id", "r", *project.queue]
    inputs += ["--rounds", 40, "--sample-rate", 0.6, "--shard-size", 4]
    if command == "run":
        failed = project.call("run", *inputs, status=1)
    else:
        project.call("submit", *inputs)
        with project.worker("--allow-python", "--db", "items.db"):
            failed = project.call("results", "r", "--wait", *project.queue, status=1)
    assert hint(failed.stderr)[:2] == ["debug", "r"]
    assert "6000" not in failed.stderr  # A setting of -X may be a password.
    assert hint(project.call("status", "r", *project.queue).stdout)[:2] == ["debug", "r"]
    in_run, before = take_notes(project), queue_content(project)

    assert "give --allow-python" in debug(project, "r", "--db", "items.db", status=2)[1]
    assert "give --db" in debug(project, "r", "--allow-python", status=2)[1]
    assert not (project.folder / "seen.jsonl").exists()

    shown, said = debug(project, "r", "--allow-python", "--db", "items.db")
    id_, round_ = shown["client_id"], shown["round"]
    assert f'round {round_}: step train: client "{id_}": {shown["error"]}' in failed.stderr
    assert "fails as it did in the run" in said and round_ >= 12
    place = f"{round_} train {id_}"
    assert take_notes(project) == {place: in_run[place]}
    assert shown["context"]["summary"] == f"float32[{size}]"
    visits = sum(f"{each} train {id_}" in in_run for each in range(round_))
    assert shown["client_state"] == visits

    experiment(project, size, limit=100)
    shown, said = debug(project, "r", "--job", "job", "--db", "items.db", status=0)
    assert shown["new_client_state"] == visits + 1 and "another context" not in said
    assert take_notes(project) == {place: in_run[place]}
    assert queue_content(project) == before


def test_a_client_that_a_private_step_skipped(project):
    project.use_queue("embedded")
    experiment(project, 2000, limit=100)
    import_items(project)
    inputs = ["job", "--clients", "clients.jsonl", "--db", "items.db", *project.queue]
    project.write("clients.jsonl", '{"client_id": "a", "data": {"item": 0, "x": 1}}')
    project.call("run", *inputs, "--run-id", "r", "--rounds", 11)
    in_run = take_notes(project)
    shown, said = debug(project, "r", "--job", "job")
    assert (shown["step"], shown["round"]) == ("evaluate", 11) and "as it did" in said
    assert take_notes(project) == {"11 evaluate a": in_run["11 evaluate a"]}


# The client whose data is the round's number fails, as abs() of the least integer overflows.
FAILS_IN_ITS_ROUND = "CASE WHEN x = c THEN abs(-9223372036854775807 - 1) ELSE x END"


def counting(project, work=FAILS_IN_ITS_ROUND, prepare="value", clients=None, update="s + 1"):
    job = {
        "form": "mapreduce",
        "initialize": sql("( -> int64)", "SELECT 1"),
        "prepare": sql("(int64 -> int64)", f"SELECT {prepare} FROM input"),
        "work": sql("(<x=int64,c=int64> -> int64)", f"SELECT {work} FROM input"),
        "aggregate": "sum",
        "update": sql(
            "(<s=int64,r=int64> -> <state=int64,output=int64>)",
            f"SELECT {update} AS state, r AS output FROM input",
        ),
    }
    return project.define(job, "", clients or {"a": 0, "it's": 25, "z": -1})


def test_a_temporary_queue_is_kept_for_the_command_that_it_names(project):
    inputs = counting(project)
    shutil.move(project.folder / "job", project.folder / "it's a job")
    command = ["run", "it's a job", *inputs[1:], "--rounds", 30]
    failed = project.call(*command, status=1, FEDCAST_KEEP_FAILED="1")
    (kept,) = project.temp.iterdir()
    assert kept.stat().st_mode & 0o777 == 0o700 and str(kept) in failed.stderr
    shown = json.loads(project.call(*hint(failed.stderr), status=1).stdout)
    assert shown == {
        "client_id": "it's",
        "round": 25,
        "context": 25,
        "data": 25,
        "error": "work: integer overflow",
    }

    command = hint(failed.stderr)[:4]
    counting(project, prepare="value + 100")
    done = project.call(*command, "--job", "job")
    assert json.loads(done.stdout)["context"] == 125 and "another context" in done.stderr
    assert json.loads(project.call(*command, "--client", "z").stdout)["result"] == -1
    assert 'no client "y"' in project.call(*command, "--client", "y", status=2).stderr


def test_no_queue_is_kept_unless_asked_for_and_a_client_failed_the_run(project):
    inputs = [*counting(project), "--rounds", 30]
    project.call("run", *inputs, "--on-client-error", "skip", FEDCAST_KEEP_FAILED="1")
    assert "FEDCAST_KEEP_FAILED=1" in project.call("run", *inputs, status=1).stderr
    counting(project, update="abs(-9223372036854775807 - s)")
    assert "debug" not in project.call("run", *inputs, status=1, FEDCAST_KEEP_FAILED="1").stderr
    assert list(project.temp.iterdir()) == []


@pytest.mark.parametrize(("choice", "kept"), [("", 1), ("0", 0)])
def test_on_a_terminal_the_queue_is_kept_unless_refused(project, choice, kept):
    _, terminal = os.openpty()
    command = [project.program, "run", *map(str, counting(project)), "--rounds", "30"]
    environment = project.environment | {"FEDCAST_KEEP_FAILED": choice}
    done = subprocess.run(
        command, cwd=project.folder, env=environment, stdout=subprocess.PIPE, stderr=terminal
    )
    assert done.returncode == 1 and len(list(project.temp.iterdir())) == kept


def test_a_later_run_removes_kept_queues_that_are_old_large_or_many(project):
    now = time.time()
    folders = {"stale_": (25 * 3600, 0), "large_": (0, (1 << 30) + 1), "other": (1e6, 0)}
    folders |= {f"{i:06}": (1 + i, 1000) for i in range(18)}
    for name, (age, size) in folders.items():
        path = project.write(f"temp/fedcast-failed-{name}/fedcast/index.db", "")
        os.truncate(path, size)
        os.utime(path.parents[1], (now - age, now - age))
    project.call("run", *counting(project))
    left = sorted(each.name.split("-")[-1] for each in project.temp.iterdir())
    assert left == [*(f"{i:06}" for i in range(16)), "other"]


@pytest.mark.parametrize("queue", ["embedded", "kafka"])
def test_skipped_clients(project, queue):
    project.use_queue(queue)
    clients = {f"c{i}": i // 30 for i in range(3000)}  # 30 fail in each round, on three pages.
    inputs = [*counting(project, clients=clients), "--on-client-error", "skip", *project.queue]
    project.call("run", *inputs, "--rounds", 50, "--run-id", "r")
    shown, said = debug(project, "r")
    assert (shown["client_id"], shown["round"]) == ("c1500", 50) and "as it did" in said
    assert debug(project, "r", "--client", "c1529")[0]["context"] == 50
    assert debug(project, "r", "--client", "c2999", status=0)[0]["round"] == 50
    assert "in round 3 has been freed" in debug(project, "r", "--client", "c95", status=2)[1]
    assert (
        "no work in round 51" in debug(project, "r", "--client", "c0", "--round", 51, status=2)[1]
    )

    project.call("run", *inputs, "--rounds", 12, "--run-id", "kept", "--keep")
    assert debug(project, "kept", "--client", "c95")[0]["context"] == 3
    assert debug(project, "kept", "--round", 7)[0]["client_id"] == "c210"
    if queue == "embedded":
        project.call("gc", "kept", *project.queue)
        assert "freed by gc" in debug(project, "kept", status=2)[1]
        assert "debug" not in project.call("status", "kept", *project.queue).stdout


def test_runs_that_no_one_client_failed(project):
    project.use_queue("embedded")
    inputs = counting(project, clients={f"c{i}": 2 for i in range(50)})
    inputs += ["--rounds", 3, "--on-client-error", "skip", *project.queue]
    failed = project.call("run", *inputs, "--run-id", "all", status=1)
    assert "every client failed" in failed.stderr
    shown = json.loads(project.call(*hint(failed.stderr), status=1).stdout)
    assert (shown["client_id"], shown["round"]) == ("c0", 2)

    counting(project, update="abs(-9223372036854775807 - s)")
    project.call("run", *inputs, "--run-id", "server", status=1)
    assert "no client that failed the run: round 1: update" in debug(project, "server", status=2)[1]


def test_a_key_without_a_row_and_a_mended_database(project):
    project.use_queue("embedded")
    import_items(project)
    project.write("clients.jsonl", '{"client_id": "a", "data": {"item": 0, "x": 1}}')
    project.write("held_out.jsonl", '{"client_id": "h", "data": {"item": 0}}\n')
    with open(project.folder / "held_out.jsonl", "a") as more:
        more.write('{"client_id": "lost", "data": {"item": 77}}')
    inputs = [TALLY, "--clients", "clients.jsonl", "--clients-of", "evaluate=held_out.jsonl"]
    inputs += ["--db", "items.db", "--rounds", 2, "--on-client-error", "skip", *project.queue]
    project.call("run", *inputs, "--run-id", "r")
    shown, said = debug(project, "r", "--db", "items.db")
    assert (shown["client_id"], shown["step"], shown["keys"]) == ("lost", "evaluate", [77])
    assert "as it did" in said and "not the database" not in said
    shown, _ = debug(project, "r", "--db", "items.db", "--client", "h", status=0)
    assert shown["selected"] == [{"w": 12}]  # 10, and 1 in each round.
    shown, _ = debug(project, "r", "--db", "items.db", "--client", "a", status=0)
    assert (shown["selected"], shown["client_state"]) == ([{"w": 11}], 101)

    project.write("items.csv", "id,w\n0,10\n77,5\n")
    project.call("db", "import", "items.csv", "--db", "mended.db", "--key-column", "id")
    shown, said = debug(project, "r", "--db", "mended.db", status=0)
    assert shown["selected"] == [{"w": 5}] and "not the database that the run had" in said


@pytest.mark.parametrize("failing", [0, 1])
def test_a_client_fails_in_or_after_a_before(project, failing):
    project.use_queue("embedded")
    own = [f"CASE WHEN x = {i} THEN abs(-9223372036854775807 - 1) ELSE 2 * x END" for i in (7, -7)]
    work = f"SELECT x AS total, {own[failing]} AS own FROM (SELECT value AS x FROM x)"
    before = {
        "name": "first",
        "keeps": True,
        "work": sql("(<x=int64,c=<>> -> <total=int64,own=int64>)", work),
        "aggregate": "sum",
        "update": sql("(<s=<>,r=int64> -> int64)", "SELECT value FROM r"),
    }
    last = sql("(<c=int64,x=int64,k=int64> -> int64)", f"SELECT {own[1 - failing]} FROM input")
    job = {"form": "broadcast", "before": [before], "client_processing": last}
    inputs = project.define(job, "", {"a": 1, "b": 7})
    project.call("run", *inputs, *project.queue, "--run-id", "skip", "--on-client-error", "skip")
    project.call("run", *inputs, *project.queue, "--run-id", "fail", status=1)
    for run in "skip", "fail":
        shown, said = debug(project, run)
        assert (shown["client_id"], shown["data"]) == ("b", 7) and "as it did" in said
        assert (shown["context"], shown.get("kept")) == ((8, 14) if failing else ([], None))


def test_a_client_that_timed_out_has_no_timeout_unless_it_is_isolated(project):
    project.environment["FEDCAST_KEEP_FAILED"] = "1"
    count = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    inputs = counting(project, work=f"({count})")
    command = hint(project.call("run", *inputs, "--client-timeout", "50ms", status=1).stderr)
    said = project.call(*command, "--isolate", status=1).stderr
    assert "as it did in the run" in said and "no timeout" not in said
    counting(project, work="x")
    assert "no timeout here" in project.call(*command).stderr


def test_pdb_stops_in_the_client(project):
    project.environment["FEDCAST_KEEP_FAILED"] = "1"
    source = (
        "def work(context, x):\n    divisor = int(x) - 7\n    breakpoint()\n    return 6 // divisor"
    )
    failed = project.call(
        "run", *project.broadcast("(<<>,int32> -> int32)", source, {"b": 7}), status=1
    )
    done = project.call(*hint(failed.stderr), stdin="p fedcast.call().client_id\ndivisor = 2\nc\n")
    assert "(Pdb) 'b'" in done.stderr and json.loads(done.stdout)["result"] == 3


def test_native_code_needs_its_library_and_crashes_in_the_process(project, build):
    project.use_queue("embedded")
    (library,) = (build / "tests" / "replay").glob("*replay_test_plugin.so")
    triple = {"type": "(<context=<>,n=int64> -> int64)", "engine": "native", "symbol": "triple"}
    job = {"form": "broadcast", "client_processing": {**triple, "library": library.name}}
    inputs = project.define(job, "", {"a": 1, "unlucky": 13})
    shutil.copy(library, project.folder / "job")
    project.call("run", *inputs, *project.queue, "--run-id", "r", status=1)
    assert "give --job, or --plugin-dir" in debug(project, "r", status=2)[1]
    crashed = project.call("debug", "r", "--plugin-dir", "job", *project.queue, status=-6)
    assert '"data":13' in crashed.stdout
    shown, said = debug(project, "r", "--plugin-dir", "job", "--isolate")
    assert "SIGABRT" in shown["error"] and "as it did" in said


def test_the_package_debugs_the_run_of_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("FEDCAST_KEEP_FAILED", "1")

    def job(work):
        return fedcast.mapreduce(work, lambda state, total: (state + 1, total), state=1, sample=9)

    with pytest.raises(fedcast.RunFailed, match="fedcast debug .* --queue") as caught:
        fedcast.run(job(lambda x, state: 12 // int(x - state)), {"a": 9, "b": 3}, rounds=5)
    run = caught.value.run
    with pytest.raises(fedcast.InputError, match="give allow_python="):
        run.debug()
    shown = run.debug(allow_python=True)
    assert "ZeroDivisionError" in shown.pop("error")
    assert shown == {"client_id": "b", "round": 3, "context": 3, "data": 3}
    assert run.debug(job(lambda x, state: x * state))["result"] == 9
