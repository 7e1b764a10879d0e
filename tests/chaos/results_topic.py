"""Reads the topic that `--out kafka:` names, as docs/topics.md tells a consumer to."""

import json
from collections import defaultdict
from dataclasses import dataclass, field

from confluent_kafka import KafkaError, Message
from output_topic import consume
from places import PARTITIONS, RESULTS_TOPIC

STATUS_TOPIC = f"{RESULTS_TOPIC}.fedcast-status"


@dataclass
class Delivery:
    records: list[tuple[bytes, bytes]] = field(default_factory=list)  # Keys and values.
    promised: int | None = None  # By the status of a run that has succeeded.

    @property
    def is_whole(self) -> bool:
        return self.promised is not None and len(self.records) >= self.promised


class ResultsTopic:
    """Keeps every committed record from the start of the topic, repeats included."""

    def __init__(self, brokers: str) -> None:
        self.runs: defaultdict[str, Delivery] = defaultdict(Delivery)
        self._consumer = consume(brokers, {RESULTS_TOPIC: PARTITIONS, STATUS_TOPIC: 1})
        self._ends_reached: set[tuple[str | None, int | None]] = set()

    def _take(self, message: Message) -> None:
        key, value = message.key() or b"", message.value() or b""
        if message.topic() == RESULTS_TOPIC:
            run = dict(message.headers() or [])["fedcast.run"]
            assert isinstance(run, bytes)
            self.runs[run.decode()].records.append((key, value))
        elif (status := json.loads(value))["state"] == "succeeded":
            self.runs[status["run"]].promised = status["records"]

    def read(self, seconds: float) -> None:
        for message in self._consumer.consume(1000, seconds):
            error = message.error()
            if error is None:
                self._take(message)
            elif error.code() == KafkaError._PARTITION_EOF:
                self._ends_reached.add((message.topic(), message.partition()))

    def read_to_end(self, seconds: float) -> bool:
        """Whether it has reached every partition's end, and has all that the statuses promise."""
        self.read(seconds)
        is_whole = all(delivery.is_whole for delivery in self.runs.values())
        return len(self._ends_reached) == PARTITIONS + 1 and is_whole

    def close(self) -> None:
        self._consumer.close()
