"""What `status` says of a round's time. Code that sleeps gives the least that it may say."""

import contextlib
import json

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition
from operating import MARKUP, sql, until
from python_jobs import python

SLEEPER = """
import time

def work(ms, state):
    time.sleep(ms / 1000)
    while ms == 1 and not os.path.exists(os.environ["TMPDIR"] + "/go"):
        time.sleep(0.01)
    return 1.0

def update(state, total):
    time.sleep(0.05)
    return state, total
"""
JOB = {
    "form": "mapreduce",
    "aggregate": "sum",
    "work": python("(<int32,<>> -> float64)", "work"),
    "update": python("(<<>,float64> -> <<>,float64>)", "update"),
}
SLOW = "\x1b[2J" + MARKUP


def status(project, *flags):
    return project.call("status", "r", *flags, *project.queue).stdout


def report(project):
    found = json.loads(status(project, "--json"))
    return found | {each["stage"]: each for each in found["stage_times"]}


def timings(project):
    lines = project.call("topic", "events", *project.queue).stdout.splitlines()
    return [each for each in map(json.loads, lines) if each["kind"] == "Timing"]


def latest_values(project):
    """Of the run's keys in the topic events: what compaction will keep."""
    brokers, namespace = project.queue[1], project.queue[project.queue.index("--namespace") + 1]
    settings = {"bootstrap.servers": brokers, "group.id": "times", "enable.partition.eof": True}
    with contextlib.closing(Consumer(settings | {"fetch.wait.max.ms": 10})) as reader:
        reader.assign([TopicPartition(f"{namespace}.events", 0, OFFSET_BEGINNING)])
        latest = {}
        while not (record := reader.poll(60)).error():
            latest[record.key()] = record.value()
    return [value for key, value in latest.items() if value and key.startswith(b"r/")]


@pytest.mark.parametrize(
    ("queue", "command"),
    [("embedded", "run"), ("kafka", "run"), ("embedded", "submit"), ("kafka", "submit")],
)
def test_an_ended_run_shows_its_stages_and_slowest_clients_until_gc(project, queue, command):
    project.use_queue(queue)
    clients = {str(n): 0 for n in range(50)} | {SLOW: 200, "second": 60}
    job = [*project.define(JOB, SLEEPER, clients), "--run-id", "r", "--rounds", 2]
    project.call(command, *job, *project.queue)
    if command == "submit":
        with project.worker("--allow-python"):
            project.await_status("r", "succeeded")
    found = report(project)
    assert found["map"]["code_ms"] >= 260 and found["collect"]["code_ms"] >= 50
    assert found["fanout"]["code_ms"] == found["map"]["slices_ms"] == 0 < found["map"]["other_ms"]
    assert found["round_ms"] == found["elapsed_ms"] / 2
    slowest = {each["client_id"]: each for each in found["slowest_clients"]}
    assert slowest[SLOW]["time_ms"] >= 200 and slowest["second"]["time_ms"] >= 60
    assert slowest[SLOW]["part"] == "work" and len(slowest) == len(found["slowest_clients"])
    text = status(project)
    assert "Time in a mean round" in text and 'client "\\u001b[2J<img' in text

    stored = latest_values if queue == "kafka" else timings
    assert len(stored(project)) >= 4
    project.call("gc", *project.queue)
    assert report(project)["slowest_clients"] == []
    assert stored(project) == []


def test_a_live_run_shows_the_client_that_holds_it_up(project):
    project.use_queue("embedded")
    job = project.define(JOB, SLEEPER, {"quick": 0, "stuck": 1})
    run = project.start("run", *job, "--run-id", "r")
    until(lambda: (project.folder / "queue").exists() and timings(project))
    until(lambda: "stuck" in [each["client_id"] for each in report(project)["slowest_clients"]])
    assert "Time in the round so far" in status(project)
    (project.temp / "go").touch()
    assert run.wait(60) == 0


def test_a_job_with_privacy_names_no_client(project):
    project.use_queue("embedded")
    job = JOB | {"privacy": {"clip": 1, "noise_multiplier": 1, "delta": 1e-6}}
    arguments = project.define(job, SLEEPER, {"member": 30, "another": 30})
    project.call("run", *arguments, "--run-id", "r", *project.queue)
    assert [each["client_id"] for each in report(project)["slowest_clients"]] == [None, None]
    calls = [call for each in timings(project) for call in each["message"]["slow_calls"]]
    assert [call["client_id"] for call in calls] == [{"bytes": 0}] * 2


def test_the_first_calls_of_processes_are_marked_and_crowd_out_no_client(project):
    project.use_queue("embedded")
    source = SLEEPER.replace("ms / 1000", "ms / 1000 + cold.pop() * 0.1") + "cold = [0] * 9 + [1]"
    clients = {f"c{n}": 0 if n == 0 else 15 for n in range(7)}
    job = project.define(JOB, source, clients)
    project.call("run", *job, "--run-id", "r", "--workers", 1, *project.queue)
    slowest = report(project)["slowest_clients"]
    assert [each["client_id"] for each in slowest if each["first_call"]] == ["c0"]
    times = [each["time_ms"] for each in slowest]
    assert len(times) == 6 and times == sorted(times, reverse=True) and times[-1] >= 15


def test_sql_clients_are_timed_and_reports_do_not_pile_up(project):
    project.use_queue("embedded")
    count = """WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n
               WHERE i < (SELECT x FROM input) AND (SELECT s FROM input) = 70)
               SELECT max(i) FROM n"""
    job = {"form": "mapreduce", "aggregate": "sum", "initialize": sql("( -> int64)", "SELECT 1")}
    job["work"] = sql("(<x=int64,s=int64> -> int64)", count)
    job["update"] = sql(
        "(<s=int64,t=int64> -> <state=int64,output=int64>)",
        {"state": "SELECT s + 1 FROM input", "output": "SELECT t FROM input"},
    )
    arguments = project.define(job, "", {"light": 1, "heavy": 1_000_000, "last": 1})
    project.call(
        "run", *arguments, "--run-id", "r", "--rounds", 100, "--workers", 1, *project.queue
    )
    slowest = report(project)["slowest_clients"]
    assert ("heavy", 70) in [(each["client_id"], each["round"]) for each in slowest]
    stages = sorted(each["message"]["stage"] for each in timings(project))
    assert stages == ["collect", "context", "fanout", "map"]
