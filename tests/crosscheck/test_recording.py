"""Recordings, read by avrocat, and by fastavro with schemas/ alone."""

import csv
import json
import subprocess
from pathlib import Path

import consumer
import fastavro
import pytest
from fastavro.schema import to_parsing_canonical_form

TESTS = Path(__file__).parents[1]
SHOP = TESTS / "replay" / "shop"


@pytest.fixture(scope="module", params=["recording-v1", "recording-v2", "fresh"])
def recording(request, build, tmp_path_factory):
    if request.param != "fresh":
        return TESTS / "fixtures" / request.param
    folder = tmp_path_factory.mktemp("recording")
    for command in [
        ["db", "import", SHOP / "items.csv", "--db", "items.db", "--key-column", "id"],
        ["run", SHOP, "--server", SHOP / "state.json", "--clients", SHOP / "clients.jsonl"]
        + ["--db", "items.db", "--rounds", "3", "--cohort", "4", "--shard-size", "2"]
        + ["--on-client-error", "skip", "--run-id", "shop", "--seed", "2", "--record", "r"],
    ]:
        subprocess.run([build / "fedcast", *command], cwd=folder, check=True, capture_output=True)
    return folder / "r"


def read(recording, name):
    expected = consumer.BY_NAME["Manifest" if name == "manifest" else "Recorded"]
    with open(recording / f"{name}.avro", "rb") as file:
        reader = fastavro.reader(file)
        assert reader.metadata["fedcast.recording"] == "1"
        assert to_parsing_canonical_form(reader.writer_schema) == to_parsing_canonical_form(
            expected
        )
        return list(reader)


def messages(recording, topic):
    return [consumer.decode_message(record["value"])[1] for record in read(recording, topic)]


def content(recording, topic, payload):
    """A payload's bytes. All of this run's fit one chunk."""
    place = payload["content"]
    if isinstance(place, bytes):
        return place
    (record,) = [
        record
        for record in read(recording, topic)
        if (record["partition"], record["offset"]) == (place["partition"], place["offset"])
    ]
    assert record["key"].decode() == f"shop/{place['round']}/{place['nonce'] % 2**64:016x}/0"
    return consumer.decode_message(record["value"])[1]["data"]


def test_the_manifest_lists_every_file_and_each_holds_the_runs_records_in_order(recording):
    (manifest,) = read(recording, "manifest")
    assert manifest["run"] == "shop"
    names = {topic["name"] for topic in manifest["topics"]}
    assert {path.stem for path in recording.iterdir()} == names | {"manifest"}
    for topic in manifest["topics"]:
        assert (recording / f"{topic['name']}.avro").stat().st_size == topic["size"]
        records = read(recording, topic["name"])
        places = [(record["partition"], record["offset"]) for record in records]
        assert places == sorted(set(places))
        for record in records:
            kind, message = consumer.decode_message(record["value"])
            assert record["partition"] < topic["partitions"]
            assert record["key"].startswith(b"Heartbeat:" if kind == "Heartbeat" else b"shop/")
            assert message.get("run", "shop") == "shop"
            assert record["description"].startswith(f"{kind} {{")


def test_avrocat_prints_every_record(recording):
    for path in recording.iterdir():
        printed = subprocess.run(["avrocat", path], check=True, capture_output=True)
        assert printed.stderr == b""
        assert len(printed.stdout.splitlines()) == len(read(recording, path.stem))


def test_the_content_is_the_input_and_what_follows_from_it(recording):
    clients = [json.loads(line) for line in (SHOP / "clients.jsonl").read_text().splitlines()]
    with open(SHOP / "items.csv") as file:
        prices = {int(row["id"]): float(row["price"]) for row in csv.DictReader(file)}

    payload = messages(recording, "runs")[0]["index"]
    for _ in range(2):
        (entry,) = consumer.decode("Index", content(recording, "clients", payload))["entries"]
        payload = entry["payload"]
    page = consumer.decode("Page", content(recording, "clients", payload))
    assert page["client_ids"] == [client["client_id"] for client in clients]
    assert consumer.column_rows(page["data"]) == [client["data"] for client in clients]

    skipped_in_all = 0
    for number, rate in [(1, 2.0), (2, 1.0), (3, 0.5)]:
        tasks = [task for task in messages(recording, "tasks") if task["round"] == number]
        cohort = [clients[member] for task in tasks for member in task["members"]]
        done = [client for client in cohort if set(client["data"]) <= set(prices)]
        spent = rate * sum(prices[key] for client in done for key in client["data"])
        *skipped, output = [
            consumer.decode("Results", output["data"])
            for output in messages(recording, "output")
            if output["round"] == number
        ]
        assert len(cohort) == 4
        assert consumer.column_rows(output["values"]) == [{"spent": spent, "clients": len(done)}]
        assert [results["client_ids"] for results in skipped] == [["cy"]] * (4 - len(done))
        skipped_in_all += len(skipped)
    assert skipped_in_all > 0
