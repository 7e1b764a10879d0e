"""Seeded messages of every layout, written by fastavro from schemas/ and read by fedcast."""

import io
import json
import os
import random
import subprocess
import uuid

import confluent_kafka
import consumer
import fastavro

RECORDS = {schema["name"]: schema for schema in consumer.BY_NAME.values()}
NOT_MESSAGES = {"Page", "Index", "Results", "Column", "Accumulator", "Job", "Recorded", "Manifest"}
PARTS = {"Payload", "Reference", "ClientFailure", "Lack", "Step", "ChangedPage", "SlowCall"}


def sample(node, field, earlier, rng):
    """A value within the field's bounds, and what `fedcast topic` should show of it."""
    if isinstance(node, str) and node in RECORDS:
        return sample(RECORDS[node], field, earlier, rng)
    kind = node["type"] if isinstance(node, dict) else node
    if kind == "record" and node["name"] == "fedcast.Payload":
        data = rng.randbytes(rng.randrange(1, 9))
        head = {"size": len(data), "digest": rng.randrange(-(2**63), 2**63)}
        return head | {"content": data}, head | {"content": {"bytes": len(data)}}
    if kind == "record":
        value, shown = {}, {}
        for each in node["fields"]:
            value[each["name"]], seen = sample(each["type"], each, value, rng)
            if not each.get("secret"):
                shown[each["name"]] = seen
        return value, shown
    if kind == "array":
        items = [sample(node["items"], field, earlier, rng) for _ in range(rng.randrange(1, 3))]
        if node["items"] == "long":
            items = sorted(set(items))
        return [value for value, _ in items], [shown for _, shown in items]
    if kind == "bytes":
        return b"abc", {"bytes": 3}
    if kind == "enum":
        value = rng.choice(node["symbols"])
    elif kind == "string":
        value = f"text-{rng.randrange(1000)}"
    elif kind == "double":
        value = rng.uniform(0, 100)
    elif kind == "boolean":
        value = rng.random() < 0.5
    elif field.get("bits"):
        value = rng.randrange(-(2**63), 2**63)
    else:
        least, most = (earlier.get(b, b) for b in (field.get("min", 0), field.get("max", 60000)))
        value = rng.choice([least, most, rng.randint(least, most)])
    return value, value


def test_each_field_of_each_layout_is_read_as_written(build):
    brokers, namespace = os.environ["FEDCAST_TEST_BROKERS"], f"layouts-{uuid.uuid4().hex}"
    queue = ["--brokers", brokers, "--namespace", namespace]
    job = consumer.SCHEMAS.parent / "tests" / "pipeline" / "jobs" / "plain.json"
    submit = [build / "fedcast", "submit", job, "--clients", "-", "--partitions", "1", *queue]
    subprocess.run(submit, input=b'{"client_id": 1, "data": 1}', check=True, capture_output=True)

    rng, expected = random.Random(1), []
    producer = confluent_kafka.Producer({"bootstrap.servers": brokers})
    for header, name in sorted(consumer.BY_HEADER.items()):
        kind = name.rpartition(".")[2]
        for _ in range(0 if kind in NOT_MESSAGES | PARTS else 10):
            value, shown = sample(consumer.BY_NAME[name], {}, {}, rng)
            datum = io.BytesIO()
            fastavro.schemaless_writer(datum, consumer.BY_NAME[name], value)
            producer.produce(f"{namespace}.slices", header + datum.getvalue(), name, partition=0)
            expected.append((kind, shown))
    assert producer.flush(60) == 0

    listing = [build / "fedcast", "topic", "slices", *queue]
    lines = subprocess.run(listing, check=True, capture_output=True).stdout.splitlines()
    assert len(lines) == len(expected) > 200
    for line, (kind, shown) in zip(map(json.loads, lines), expected, strict=True):
        assert line["kind"] == kind, (line, shown)
        # A listing has the oldest layout that holds the message, so it may lack fields that are 0.
        assert line["message"] == {k: v for k, v in shown.items() if v or k in line["message"]}
        assert not {"seed", "key", "key_id"} & line["message"].keys()
