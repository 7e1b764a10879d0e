"""A consumer of fedcast's topics that knows nothing but the files in schemas/."""

import io
import json
import math
from pathlib import Path

import confluent_kafka
import fastavro
import numpy as np
from fastavro.schema import fingerprint, to_parsing_canonical_form

SCHEMAS = Path(__file__).parents[2] / "schemas"


def load_schemas():
    """Each schema by name ("Run", "v2.Run"), with the records of other files written into it."""
    files = [json.loads(path.read_text()) for path in SCHEMAS.rglob("*.avsc")]
    by_name = {
        f"{schema['namespace']}.{schema['name']}".removeprefix("fedcast."): schema
        for schema in files
    }

    def resolve(node, seen):
        if isinstance(node, list):
            return [resolve(item, seen) for item in node]
        if isinstance(node, dict):
            nested = {k: resolve(node[k], seen) for k in ("type", "items", "fields") if k in node}
            return node | nested
        name = node.removeprefix("fedcast.")
        if name not in by_name or name in seen:
            return node
        seen.add(name)
        return resolve(by_name[name], seen)

    return {name: fastavro.parse_schema(resolve(name, set())) for name in by_name}


BY_NAME = load_schemas()
BY_HEADER = {
    b"\xc3\x01" + bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO")): name
    for name, schema in BY_NAME.items()
}


def decode(name, data):
    stream = io.BytesIO(data)
    datum = fastavro.schemaless_reader(stream, BY_NAME[name])
    assert stream.tell() == len(data), f"bytes after a {name}"
    return datum


def decode_message(value):
    name = BY_HEADER[value[:10]]
    return name.rpartition(".")[2], decode(name, value[10:])


def read_topic(brokers, topic):
    """The values of all committed records, partition by partition."""
    consumer = confluent_kafka.Consumer(
        {
            "bootstrap.servers": brokers,
            "group.id": "crosscheck",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "isolation.level": "read_committed",
            "fetch.wait.max.ms": 10,
        }
    )
    try:
        for partition in sorted(consumer.list_topics(topic, 30).topics[topic].partitions):
            consumer.assign([confluent_kafka.TopicPartition(topic, partition, 0)])
            while not (record := consumer.poll(60)).error():
                if record.value():  # Neither a tombstone nor the claim of an identity.
                    yield record.value()
            assert record.error().code() == confluent_kafka.KafkaError._PARTITION_EOF
    finally:
        consumer.close()


def split(items, lengths):
    ends = np.cumsum(lengths, dtype=int)
    return [items[end - length : end] for length, end in zip(lengths, ends, strict=True)]


def tensor_rows(node):
    if node["dtype"] == "str":
        texts = [text.decode() for text in split(node["data"], node["lengths"])]
        elements = np.array(texts, dtype=object)
    else:
        elements = np.frombuffer(node["data"], np.dtype(node["dtype"]).newbyteorder("<"))
    if node["shape"] is None or -1 in node["shape"]:
        dims = iter(node["dims"])
        shapes = [[next(dims) for _ in range(rank)] for rank in dims]
    else:
        shapes = [node["shape"]] * node["rows"]
    pieces = split(elements, [math.prod(shape) for shape in shapes])
    return [piece.reshape(shape).tolist() for piece, shape in zip(pieces, shapes, strict=True)]


def column_rows(column):
    nodes = iter(column["nodes"])

    def build():
        node = next(nodes)
        children = [build() for _ in range(node["children"])]
        if node["kind"] == "TENSOR":
            missing = children[0][1] if children else [False] * node["rows"]
            rows = zip(tensor_rows(node), missing, strict=True)
            return node["name"], [None if is_missing else row for row, is_missing in rows]
        if node["kind"] == "SEQUENCE":
            return node["name"], split(children[0][1], node["lengths"])
        structs = [{name: rows[i] for name, rows in children} for i in range(node["rows"])]
        return node["name"], structs

    return build()[1]


def read_results(brokers, namespace, run):
    """Yields (round, Results) in order, and checks that the output is whole. An extended run has
    is_last at each of its ends."""
    joined, sequence, has_ended = b"", 0, False
    for value in read_topic(brokers, f"{namespace}.output"):
        _, output = decode_message(value)
        if output["run"] != run:
            continue
        assert output["sequence"] == sequence
        joined += output["data"]
        if output["chunk"] + 1 == output["chunks"]:
            yield output["round"], decode("Results", joined)
            joined, sequence, has_ended = b"", sequence + 1, output["is_last"]
    assert has_ended
