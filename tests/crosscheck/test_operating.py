"""status, topic, plan and doctor, with Graphviz and Kafka's Python client on the other side."""

import json
import os
import subprocess
import uuid
from xml.etree import ElementTree

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic
from operating import COUNTER, MARKUP, NAMES, PATHS, Site, until


@pytest.fixture
def site(build, tmp_path):
    return Site(build, tmp_path, "--queue", tmp_path / "queue")


@pytest.fixture
def kafka(build, tmp_path):
    brokers, name = os.environ["FEDCAST_TEST_BROKERS"], f"operating-{uuid.uuid4().hex}"
    site = Site(build, tmp_path, "--brokers", brokers, "--namespace", name, "--partitions", 1)
    return site, name, {"bootstrap.servers": brokers}


def test_status_follows_a_run_on_kafka_and_says_what_it_lacks(kafka):
    site, name, settings = kafka
    site.call(
        "submit",
        *site.inputs("r", NAMES, {"a": [1, 2], "b": [3]}),
        "--db",
        site.db,
        "--on-client-error",
        "skip",
    )
    [listed] = site.lines("status", "--json")[0]
    assert (listed["run"], listed["state"], listed["clients_total"]) == ("r", "pending", 2)
    assert listed["waiting"] == "no worker serves context, fanout, select, map or collect"
    assert site.status("r")["stages"][0]["lag"] >= 1

    producer = Producer(settings)
    producer.produce(f"{name}.rounds", b"not ours", key=b"\xff")
    assert producer.flush(30) == 0
    with site.started("worker", "--stage", "all", "--workers", 1, "--db", site.db):
        last = site.lines("status", "r", "--json", "--watch")[-1]
        until(lambda: site.status("r")["records_set_aside"] == 1)
    assert (last["state"], last["clients_done"], last["clients_failed"]) == ("succeeded", 1, 1)
    assert last["slice_bytes"] > 0 and last["waiting"] is None
    assert [failure["client_id"] for failure in last["failures"]] == ["b"]

    foreign = site.lines("topic", "rounds")[1]
    assert f"offset {foreign['offset']}: not a fedcast message" in site.call("status", "r")
    assert (foreign["kind"], foreign["bytes"], foreign["key"]) == ("foreign", 8, "\udcff")
    assert {record["kind"] for record in site.lines("topic", "rounds", "--run", "r")} == {"Round"}
    assert "PROBLEM" not in site.call("doctor")


def test_status_notices_a_killed_worker_and_a_killed_run(site):
    endless = ["--rounds", 1_000_000]
    site.call("submit", *site.inputs("shared", COUNTER, {"a": 1}), *endless)
    with (
        site.started("worker", "--stage", "context"),
        site.started("worker", "--stage", "fanout"),
        site.started("worker", "--stage", "collect"),
    ):
        with (
            site.started("worker", "--stage", "map", "--workers", 2),
            site.started("run", *site.inputs("own", COUNTER, {"a": 1}), *endless),
        ):
            until(lambda: len(site.status("shared")["workers"]) == 5)
            until(lambda: site.status("shared")["rounds_done"] > 0)
            until(lambda: len(site.lines("status", "--json")[0]) == 2)
        until(lambda: site.status("shared")["waiting"] == "no worker serves map")
        until(lambda: "is gone" in (site.status("own")["waiting"] or ""))
    site.call("cancel", "shared")
    assert site.status("shared")["state"] == "cancelled"


def test_status_lists_every_failure_and_round(site):
    clients = {f"c{i}": "$[0]" if i % 2 else "bad" for i in range(100)}
    site.call("run", *site.inputs("paths", PATHS, clients), "--on-client-error", "skip")
    report = site.status("paths")
    assert (report["clients_done"], report["clients_failed"]) == (50, 50)
    failures = site.lines("status", "paths", "--failures", "--json")
    assert [failure["client_id"] for failure in failures] == [f"c{i}" for i in range(0, 100, 2)]
    assert report["failures"] == failures[:20]
    assert "and 30 more" in site.call("status", "paths")

    site.call("run", *site.inputs("stops", PATHS, clients), status=1)
    assert '"c0"' in site.status("stops")["error"]
    assert site.call("status", "stops", "--failures").startswith('round 1, client "c0": ')

    site.call(
        "run", *site.inputs("n", COUNTER, {"a": 1, "b": 2, "c": 3}), "--rounds", 4, "--cohort", 2
    )
    rounds = [{"round": n, "output": {"n": n, "loss": 1 / n, "note": "x"}} for n in range(1, 5)]
    assert site.lines("status", "n", "--history", "--json") == rounds
    assert site.status("n")["latest_output"] == rounds[-1]["output"]
    assert site.status("n")["clients_total"] == 8

    site.call("gc")
    runs = site.lines("status", "--json")[0]
    assert [run["run"] for run in runs if run["freed"]] == ["paths", "stops", "n"]
    site.call("status", "paths", "--failures", status=1)
    site.call("status", "unknown", status=2)


def test_topic_decodes_values_and_follows(site):
    site.call("run", *site.inputs("r", NAMES, {MARKUP: [2, 1, 2]}), "--db", site.db)

    def values(topic):
        return [record["values"] for record in site.lines("topic", topic) if "values" in record]

    result = [{"client_id": MARKUP, "result": ["two", "one", "two"]}]
    assert values("clients") == [{"clients": [{"client_id": MARKUP, "data": [2, 1, 2]}]}]
    assert values("requests") == [{"keys": [1, 2]}]
    assert values("slices") == [{"slices": [{"result": "one"}, {"result": "two"}]}]
    assert values("partials") == [{"parts": result}]
    assert values("output") == [{"data": result}]
    site.call("topic", "outputs", status=2)

    with site.started("topic", "output", "--follow", "--run", "later") as follower:
        site.call("run", *site.inputs("later", PATHS, {"a": "$[0]"}))
        record = json.loads(follower.stdout.readline())
    assert record["values"] == {"data": [{"client_id": "a", "result": 7}]}


def draw(site, job):
    dot = site.call("plan", job, "--dot")
    svg = subprocess.run(["dot", "-Tsvg"], input=dot, capture_output=True, text=True, check=True)
    assert svg.stderr == ""
    groups = ElementTree.fromstring(svg.stdout).findall(".//{*}g/{*}g")
    return {g.findtext("{*}title"): "".join(t.text for t in g.findall("{*}text")) for g in groups}


def test_graphviz_draws_the_plan_of_this_very_job(build, tmp_path):
    site = Site(build, tmp_path)
    names = draw(site, site.inputs("names", NAMES, {})[0])
    assert NAMES["select"]["lookup"]["query"] in names["select"]
    assert "requests" in names["map->select"] and "collect->context" not in names

    job = site.inputs("counter", COUNTER, {})[0]
    counter = draw(site, job)
    assert "select" not in counter and "int64" in counter["collect->context"]
    assert "work (sql): (<data=int64,n=int64> -> int64)" in counter["map"]
    assert "  runs    initialize (sql): ( -> int64)\n" in site.call("plan", job)


def test_doctor_names_the_topics_that_an_administrator_set_up_wrongly(kafka):
    site, name, settings = kafka
    sound = {"cleanup.policy": "compact,delete", "retention.ms": "-1"}
    faults = {
        "blobs": ({"max.message.bytes": "100000"}, "PROBLEM  large records are refused"),
        "clients": ({"retention.ms": "3600000"}, "PROBLEM  records expire within a day"),
        "output": ({"retention.bytes": "1000000"}, "PROBLEM  a size limit"),
        "tasks": ({"cleanup.policy": "delete"}, "warning  without compaction"),
    }
    orders = [NewTopic(f"{name}.{t}", 1, 1, config=sound | c) for t, (c, _) in faults.items()]
    admin = AdminClient(settings)
    for future in admin.create_topics(orders).values():
        future.result()
    until(lambda: {order.topic for order in orders} <= admin.list_topics(timeout=30).topics.keys())

    lines = site.call("doctor", status=1).splitlines()
    for topic, (_, start) in faults.items():
        [at] = [i for i, line in enumerate(lines) if line.startswith(start)]
        assert lines[at].endswith(f": {name}.{topic}") and "-> set " in lines[at + 1]
    assert any("missing" in line and f"{name}.runs" in line for line in lines)


def test_doctor_checks_the_database_and_the_libraries(build, tmp_path):
    site = Site(build, tmp_path)
    job = site.inputs("names", NAMES, {})[0]
    assert "fits the job's lookup" in site.call("doctor", job, "--db", site.db)
    assert "give --db" in site.call("doctor", job)
    site.call("doctor", "--db", job / "job.json", status=1)
    lookup = {"type": "str", "table": "absent"}
    other = site.inputs("other", NAMES | {"select": NAMES["select"] | {"lookup": lookup}}, {})[0]
    assert "absent" in site.call("doctor", other, "--db", site.db, status=1)
    assert "does not exist" in site.call("doctor", "--queue", tmp_path / "none", status=1)

    native = {"type": "(<c=<>,d=int32> -> int32)", "engine": "native", "library": "libx.so"}
    job = site.inputs("x", PATHS | {"client_processing": native | {"symbol": "f"}}, {})[0]
    (job / "libx.so").write_text("not a library")
    assert "lacks the library" in site.call("doctor", job, "--plugin-dir", tmp_path, status=1)
    assert "PROBLEM  client_processing" in site.call("doctor", job, status=1)


def test_a_run_that_waits_for_its_turn_names_the_run_in_its_way(site):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    slow = PATHS | {"client_processing": PATHS["client_processing"] | {"query": endless}}
    runs = [f"slow{i}" for i in range(12)]
    for run in runs:
        site.call("submit", *site.inputs(run, slow, {"a": "x"}))
    with site.started("worker", "--stage", "all", "--workers", 1):
        held = until(
            lambda: [r for r in site.lines("status", "--json")[0] if "busy" in (r["waiting"] or "")]
        )[0]
    other = held["waiting"].removeprefix("a map worker that has its work is busy with the run ")
    assert other in runs and other != held["run"]
    assert held["remedy"].endswith(f"--stage map` for more room, or `fedcast cancel {other}`")
