"""The benchmark's own Kafka broker."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from .places import ROOT
from .processes import Failure, Tree, bytes_under, output_of

# Unlike ops/kafka's defaults, these leave the optimising compiler on.
JAVA_OPTIONS = "-Xms1g -Xmx1g -XX:+UseParallelGC"


class Broker:
    def __init__(self, folder: Path, starts_quickly: bool) -> None:
        self._folder = folder
        self._env = {**os.environ, "FEDCAST_KAFKA_DIR": str(folder)}
        if not starts_quickly:
            self._env["FEDCAST_KAFKA_JAVA"] = JAVA_OPTIONS
        self.address = ""

    def _command(self, *words: str) -> str:
        return output_of([ROOT / "ops/kafka", *words], self._env)

    def start(self) -> None:
        self.address = self._command("start").splitlines()[-1]

    def destroy(self) -> None:
        self._command("destroy")

    def processes(self) -> Tree:
        return Tree(int(self._command("pid", "1")))

    def stored_bytes(self, topics: str) -> int:
        return bytes_under(self._folder / "node1/data", f"{topics}-*[0-9]/*.log")

    def produce(self, topic: str, values: Iterable[str]) -> None:
        """Makes the topic."""
        admin = AdminClient({"bootstrap.servers": self.address, "log_level": 4})
        admin.create_topics([NewTopic(topic, 2)])[topic].result()
        settings = {"enable.idempotence": True, "queue.buffering.max.messages": 0}
        producer = Producer({"bootstrap.servers": self.address, **settings})
        for value in values:
            producer.produce(topic, value)
        if producer.flush(60):
            raise Failure(f"cannot write to {topic}")

    def consume(self, topic: str) -> Iterator[bytes]:
        """All the committed values that the topic has."""
        settings = {"group.id": topic, "enable.auto.commit": False, "enable.partition.eof": True}
        with Consumer({"bootstrap.servers": self.address, **settings}) as consumer:
            unread = set(consumer.list_topics(topic, 30).topics[topic].partitions)
            consumer.assign([TopicPartition(topic, each, OFFSET_BEGINNING) for each in unread])
            while unread:
                if (message := consumer.poll(30)) is None:
                    raise Failure(f"cannot read {topic}")
                if message.error():
                    unread.discard(message.partition() or 0)
                else:
                    yield message.value() or b""

    def drop(self, namespace: str) -> None:
        """Deletes a namespace's topics, so that they are not compacted during later timings."""
        admin = AdminClient({"bootstrap.servers": self.address, "log_level": 4})
        topics = admin.list_topics(timeout=30).topics
        doomed = [name for name in topics if name.startswith(f"{namespace}.")]
        for deletion in admin.delete_topics(doomed).values():
            deletion.result()
