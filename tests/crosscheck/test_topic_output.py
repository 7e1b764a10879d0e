"""--out kafka:TOPIC, with the jobs and traps of tests/pipeline."""

import json
import subprocess
from pathlib import Path

import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource
from user_topics import World, wait_for

FIXTURE = Path(__file__).parents[1] / "fixtures" / "topic-status-1.json"
on_both_queues = pytest.mark.parametrize("w", ["kafka", "embedded"], indirect=True)


@pytest.fixture
def w(build, tmp_path, request):
    world = World(build, tmp_path, getattr(request, "param", "embedded"))
    yield world
    world.close()


def numbered(w, count, job="broadcast"):
    path = w.folder / f"clients-{count}.jsonl"
    path.write_text("".join(f'{{"client_id":"{n}","data":{n}}}\n' for n in range(count)))
    return [f"jobs/{job}.json", "--clients", path]


def expected(count):
    return sorted((str(n), f'{{"client_id":"{n}","result":{7 * n + 1}}}') for n in range(count))


def delivery(w, run):
    return json.loads(w.run("status", run, "--json"))


def padded(w, sizes):
    """A job whose clients' results have these sizes."""
    work = {
        "type": "(<context=<>,data=str> -> str)",
        "engine": "sql",
        "query": "SELECT value FROM data",
    }
    job = {"format": 1, "form": "broadcast", "client_processing": work}
    (w.folder / "echo.json").write_text(json.dumps(job))
    lines = [{"client_id": f"c{n}", "data": "x" * size} for n, size in enumerate(sizes)]
    (w.folder / "padded.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return ["echo.json", "--clients", "padded.jsonl"]


def sizes_in(w, topic):
    return [len(json.loads(record.value())["result"]) for record in w.read(topic)]


def set_limit(w, topic, limit):
    entry = ConfigEntry(
        "max.message.bytes", str(limit), incremental_operation=AlterConfigOpType.SET
    )
    resource = ConfigResource("topic", topic, incremental_configs=[entry])
    w.admin.incremental_alter_configs([resource])[resource].result()
    wait_for(
        lambda: (
            w.admin.describe_configs([resource])[resource].result()[entry.name].value == entry.value
        )
    )


@on_both_queues
def test_each_result_arrives_once_however_often_it_is_asked_for(w):
    topic = w.create("out", partitions=3)
    out = ["--out", f"kafka:{topic}"]
    command = ["run", *numbered(w, 45000, "plain"), "--run-id", "r", *out, "--record", "tape"]
    assert w.run(*command) == ""
    w.run(*command)
    w.run("results", "r", *out)
    subprocess.run([w.program, "replay", "tape"], cwd=w.folder, check=True, capture_output=True)
    assert w.lines(topic) == expected(45000)
    assert len({record.partition() for record in w.read(topic)}) == 3
    status = w.status(topic, "r")
    assert (status["state"], status["records"]) == ("succeeded", 45000)


def test_rounds_are_keyed_by_number_and_a_run_without_clients_still_ends(w):
    topic = f"{w.name}-out"
    rounds = [*numbered(w, 5, "rounds"), "--rounds", 3]
    printed = w.run("run", *rounds).splitlines()
    w.run("run", *rounds, "--run-id", "rounds", "--out", f"kafka:{topic}")
    w.run("run", *numbered(w, 0), "--run-id", "none", "--out", f"kafka:{topic}")
    assert printed[0] == '{"round":1,"output":15}'
    assert w.lines(topic) == list(zip("123", printed, strict=True))
    status = w.status(topic, "none")
    assert (status["state"], status["records"]) == ("succeeded", 0)


@on_both_queues
def test_a_killed_run_goes_on_where_the_topic_ends(w):
    topic = f"{w.name}-out"
    command = ["run", *numbered(w, 60), "--run-id", "r", "--shard-size", 2, "--workers", 1]
    for held in (20, 40):
        (w.folder / f"hold.1.{held}").touch()
        process = w.start(*command, "--out", f"kafka:{topic}")
        wait_for(lambda held=held: w.status(topic, "r").get("records") == held)
        process.kill()
        (w.folder / f"hold.1.{held}").unlink()
    assert w.status(topic, "r")["state"] == "running"
    w.run(*command, "--out", f"kafka:{topic}")
    assert w.lines(topic) == expected(60)


def test_copiers_that_are_killed_or_compete_write_nothing_twice(w):
    topic, count = w.create("out", partitions=2), 80000
    w.run("run", *numbered(w, count, "plain"), "--run-id", "r", "--out", "/dev/null")
    command = ["results", "r", "--out", f"kafka:{topic}"]
    doomed = w.start(*command)
    wait_for(lambda: w.status(topic, "r").get("records"))
    doomed.kill()
    for rival in [w.start(*command) for _ in range(3)]:
        assert rival.wait() == 0, rival.stderr.read()
    assert w.lines(topic) == expected(count)


@on_both_queues
def test_workers_deliver_through_a_kill_a_failure_a_cancel_and_retries(w):
    topic = f"{w.name}-out"
    job = [*numbered(w, 3, "rounds"), "--rounds", 8]
    printed = w.run("run", *job).splitlines()
    for trap in ("hold.3.1", "crash.5.1", "hold.7.1"):
        (w.folder / trap).touch()
    w.run("submit", *job, "--run-id", "r", "--out", f"kafka:{topic}")
    worker = w.worker()
    wait_for(lambda: w.status(topic, "r").get("records") == 2)
    worker.kill()
    (w.folder / "hold.3.1").unlink()
    w.worker()
    status = w.await_state(topic, "r", "failed")
    assert status["records"] == 4 and 'round 5: client "1"' in status["error"]

    (w.folder / "crash.5.1").unlink()
    w.run("retry", "r")
    wait_for(lambda: w.status(topic, "r")["records"] == 6)
    assert w.status(topic, "r")["state"] == "running"
    w.run("cancel", "r")
    assert w.await_state(topic, "r", "cancelled")["records"] == 6

    (w.folder / "hold.7.1").unlink()
    w.run("retry", "r")
    assert w.await_state(topic, "r", "succeeded")["records"] == 8
    assert w.lines(topic) == list(zip("12345678", printed, strict=True))
    wait_for(lambda: delivery(w, "r")["delivery"] == "complete")
    assert "freed 2 ended runs" in w.run("gc")


def test_a_private_run_says_that_it_was_cancelled(w):
    topic = f"{w.name}-out"
    (w.folder / "hold.1.3").touch()
    process = w.start("run", *numbered(w, 5), "--run-id", "r", "--out", f"kafka:{topic}")
    w.await_state(topic, "r", "running")
    w.run("cancel", "r")
    w.await_state(topic, "r", "cancelled")
    assert process.wait() == 1


@on_both_queues
def test_a_deleted_topic_holds_only_its_own_run_and_gc_spares_it(w):
    bad, good = f"{w.name}-bad", f"{w.name}-good"
    for run, topic in (("bad", bad), ("good", good), ("hopeless", bad + "2")):
        w.run("submit", *numbered(w, 30, "plain"), "--run-id", run, "--out", f"kafka:{topic}")
    w.delete(bad, bad + "2")
    w.worker()
    w.await_state(good, "good", "succeeded")
    for run in ("bad", "hopeless"):
        w.run("results", run, "--wait")
        assert "does not exist" in wait_for(lambda run=run: delivery(w, run)["delivery_error"])
    assert not w.exists(bad)
    assert "left 2 whose results are yet to reach their topic" in w.run("gc")
    assert "freed 1 ended run" in w.run("gc", "hopeless")
    assert delivery(w, "hopeless")["delivery"] == "abandoned"

    w.create("bad")
    w.await_state(bad, "bad", "succeeded")
    assert w.lines(bad) == w.lines(good) == expected(30)


def test_gc_refuses_a_run_whose_results_no_worker_has_taken_up(w):
    topic = f"{w.name}-out"
    command = ["submit", *numbered(w, 3), "--run-id", "r"]
    w.run(*command, "--out", f"kafka:{topic}")
    w.run(*command, status=2, says="with another --out")
    w.run("cancel", "r")
    w.run("gc", "r", status=1, says="still on their way")
    w.run("results", "r", "--out", f"kafka:{topic}", status=1, says="cancelled")
    assert w.status(topic, "r")["state"] == "cancelled"
    w.run("gc", "r")


def test_a_loaded_recording_delivers_nothing_by_itself_and_nothing_twice(w):
    topic = f"{w.name}-out"
    w.run("submit", *numbered(w, 9, "plain"), "--run-id", "r", "--out", f"kafka:{topic}")
    w.worker()
    w.await_state(topic, "r", "succeeded")
    w.run("record", "r", "--out", "tape")
    w.queue += ["--namespace", f"{w.name}-loaded"]
    del w.queue[:2]
    w.run("load", "tape")
    assert "out_topic" not in delivery(w, "r")
    w.run("results", "r", "--out", f"kafka:{topic}")
    assert w.lines(topic) == expected(9)


def test_a_topic_that_was_made_again_gets_all_results_again(w):
    topic = w.create("out")
    w.run("run", *numbered(w, 5), "--run-id", "r", "--out", f"kafka:{topic}")
    for others in (0, 20):
        w.delete(topic)
        w.create("out")
        w.write(topic, [b"theirs"] * others)
        w.run("results", "r", "--out", f"kafka:{topic}")
        assert len(w.read(topic)) == others + 5


def test_workers_begin_again_in_a_topic_that_is_made_again_midway(w):
    topic = w.create("out")
    (w.folder / "hold.2.1").touch()
    job = [*numbered(w, 3, "rounds"), "--rounds", 3]
    w.run("submit", *job, "--run-id", "r", "--out", f"kafka:{topic}")
    w.worker()
    wait_for(lambda: w.status(topic, "r").get("records"))
    w.delete(topic)
    w.create("out")
    (w.folder / "hold.2.1").unlink()
    w.await_state(topic, "r", "succeeded")
    assert [key for key, _ in w.lines(topic)] == ["1", "2", "3"]


def test_a_line_that_is_too_large_is_named_and_can_follow_later(w):
    sizes = [1500] * 50 + [2000, 20_000_000, 7]
    topic = w.create("out", max_message_bytes=2000)
    out = ["--out", f"kafka:{topic}"]
    w.run("run", *padded(w, sizes), "--run-id", "r", "--out", "/dev/null")
    w.run("results", "r", *out, status=1, says='the record of client "c50" has 20')
    status = w.status(topic, "r")
    assert status["state"] == "failed" and "max.message.bytes" in status["error"]
    assert sizes_in(w, topic) == sizes[:50]

    set_limit(w, topic, 21_000_000)
    w.run("results", "r", *out)
    assert sizes_in(w, topic) == sizes


def test_the_status_of_the_first_format_is_obeyed(w):
    """The fixture says that 3 results were written, the last at offset 2."""
    topic = w.create("out")
    w.create("out.fedcast-status")
    w.run("run", *numbered(w, 5), "--run-id", "r", "--out", f"kafka:{w.name}-first")
    nonce = w.status(f"{w.name}-first", "r")["nonce"]
    status = FIXTURE.read_bytes()
    producer = w.producer()
    for _ in range(3):
        producer.produce(topic, b"earlier", "k", headers={"fedcast.nonce": nonce})
    producer.flush()
    w.write(f"{topic}.fedcast-status", [status], keys=[f"r/{nonce}"])
    w.run("results", "r", "--out", f"kafka:{topic}")
    assert [record.key() for record in w.read(topic)] == [b"k", b"k", b"k", b"3", b"4"]


@pytest.mark.parametrize("w", ["kafka"], indirect=True)
def test_what_is_no_topic_of_a_users_is_refused_before_any_work(w):
    job = numbered(w, 3)
    for command in ("run", "submit"):
        for name, says in [
            (f"{w.name}.runs", "fedcast's"),
            (f"{w.name}-x.fedcast-status", "fedcast's"),
            ("__consumer_offsets", "Kafka's own"),
            ("", "not a topic's name"),
            ("//host/topic", "not a topic's name"),
            ("x" * 235, "1 to 234"),
        ]:
            w.run(command, *job, "--out", f"kafka:{name}", status=2, says=says)
    w.run("submit", *job, "--out", "x.jsonl", status=2, says="workers write no files")
    w.run("run", *job, "--out", "kafka:x", "--out-format", "csv", status=2, says="are JSON")
    assert "no runs" in w.run("status")

    w.queue = ["--topic-brokers", w.brokers]
    w.run("run", *job, "--out", f"kafka:{w.name}.output", status=2, says="fedcast's")
    w.run("run", *job, "--out", f"kafka:{w.name}-shop.events")
    w.queue = []
    w.run("run", *job, "--out", "kafka:x", status=2, says="needs brokers")
