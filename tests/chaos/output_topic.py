"""Reads the output topic with confluent-kafka, fastavro and schemas/: none of fedcast's code."""

import io
import struct
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition
from fastavro import schemaless_reader
from fastavro.schema import load_schema, load_schema_ordered
from places import NAMESPACE, PARTITIONS, QUIET_CLIENT, ROOT, ChaosError

SCHEMAS = ROOT / "schemas"
OUTPUT = load_schema(str(SCHEMAS / "output.avsc"))
RESULTS = load_schema_ordered([str(SCHEMAS / "column.avsc"), str(SCHEMAS / "results.avsc")])
SINGLE_OBJECT_HEADER_BYTES = 10
STRUCT_FORMATS = {"int64": "<q", "float64": "<d"}


@dataclass
class RunOutput:
    partition: int = 0
    sequences: list[int] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)  # As `fedcast run` prints them.
    has_ended: bool = False


def scalars_of(node: Any) -> list[Any]:
    return [value for [value] in struct.iter_unpack(STRUCT_FORMATS[node["dtype"]], node["data"])]


def rows_of(record: Any) -> list[dict[str, Any]]:
    """The chaos jobs' results are scalars, or one for each step, and a shard's fit one record."""
    results: Any = schemaless_reader(io.BytesIO(record["data"]), RESULTS, None)
    if record["chunks"] != 1 or results["failures"]:
        raise ChaosError(f"unexpected output: {record}")
    node, *steps = results["values"]["nodes"]
    values = [{step["name"]: scalars_of(step)[0] for step in steps}] if steps else scalars_of(node)
    if not results["client_ids"]:
        return [{"round": record["round"], "output": value} for value in values]
    pairs = zip(results["client_ids"], values, strict=True)
    return [{"client_id": client, "result": value} for client, value in pairs]


def consume(brokers: str, partition_counts: dict[str, int]) -> Consumer:
    """Reads the committed records of these topics from their start."""
    consumer = Consumer(
        {
            "bootstrap.servers": brokers,
            "group.id": "chaos-check",
            "enable.auto.commit": False,
            "isolation.level": "read_committed",
            "auto.offset.reset": "earliest",
            "enable.partition.eof": True,
            "fetch.wait.max.ms": 100,
            **QUIET_CLIENT,
        }
    )
    consumer.assign(
        [
            TopicPartition(topic, number, OFFSET_BEGINNING)
            for topic, count in partition_counts.items()
            for number in range(count)
        ]
    )
    return consumer


class OutputTopic:
    """Keeps every committed record from the start of the topic, repeats included."""

    def __init__(self, brokers: str) -> None:
        self.runs: defaultdict[str, RunOutput] = defaultdict(RunOutput)
        self._consumer = consume(brokers, {f"{NAMESPACE}.output": PARTITIONS})

    def read(self, seconds: float) -> None:
        for message in self._consumer.consume(1000, seconds):
            value, partition = message.value(), message.partition()
            if message.error() or value is None or partition is None:
                continue
            body = io.BytesIO(value[SINGLE_OBJECT_HEADER_BYTES:])
            record: Any = schemaless_reader(body, OUTPUT, None)
            output = self.runs[record["run"]]
            output.partition = partition
            output.sequences.append(record["sequence"])
            output.rows += rows_of(record)
            output.has_ended |= record["is_last"]

    def close(self) -> None:
        self._consumer.close()
