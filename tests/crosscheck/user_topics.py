"""Users' own topics and the commands that use them, seen through confluent-kafka alone."""

import json
import os
import subprocess
import time
import uuid

from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

PATIENCE_SECONDS = 120


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


class World:
    """A folder, a queue and a prefix for topics. It ends the processes that it starts."""

    def __init__(self, build, folder, kind):
        self.program, self.folder = build / "fedcast", folder
        self.brokers = os.environ["FEDCAST_TEST_BROKERS"]
        self.name = f"own-{uuid.uuid4().hex[:12]}"
        self.queue = ["--namespace", self.name, "-X", "session.timeout.ms=6000"]
        if kind == "kafka":
            self.queue += ["--brokers", self.brokers, "--partitions", "2"]
        else:
            self.queue += ["--queue", "queue", "--topic-brokers", self.brokers]
        self.admin = AdminClient({"bootstrap.servers": self.brokers})
        self.processes = []
        (folder / "jobs").symlink_to(build / "tests/pipeline/jobs")

    def close(self):
        for process in self.processes:
            process.kill()
            process.communicate()
        ours = [t for t in self.admin.list_topics().topics if t.startswith(self.name)]
        if ours:
            self.delete(*ours)

    def start(self, *words):
        process = subprocess.Popen(
            [self.program, *map(str, words), *self.queue],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.processes.append(process)
        return process

    def run(self, *words, status=0, says=""):
        process = self.start(*words)
        out, err = process.communicate(timeout=PATIENCE_SECONDS)
        self.processes.remove(process)
        assert process.returncode == status and says in err, err
        return out

    def worker(self):
        return self.start("worker", "--stage", "all", "--workers", 1, "--plugin-dir", "jobs")

    def exists(self, topic):
        return topic in self.admin.list_topics().topics

    def create(self, label, partitions=1, **settings):
        topic = f"{self.name}-{label}"
        config = {key.replace("_", "."): str(value) for key, value in settings.items()}
        self.admin.create_topics([NewTopic(topic, partitions, config=config)])[topic].result()
        wait_for(lambda: self.exists(topic))
        return topic

    def delete(self, *topics):
        for deletion in self.admin.delete_topics(list(topics)).values():
            deletion.result()
        wait_for(lambda: not set(topics) & set(self.admin.list_topics().topics))

    def producer(self, transactional=False):
        settings = {"bootstrap.servers": self.brokers, "enable.idempotence": True}
        if transactional:
            settings["transactional.id"] = f"{self.name}-{uuid.uuid4().hex}"
        producer = Producer(settings)
        if transactional:
            producer.init_transactions()
        return producer

    def write(self, topic, values, partition=0, keys=None):
        producer = self.producer()
        producer.list_topics(topic)
        for key, value in zip(keys or [None] * len(values), values, strict=True):
            producer.produce(topic, value, key, partition=partition)
        assert producer.flush(PATIENCE_SECONDS) == 0

    def read(self, topic):
        """The committed records, by partition and offset."""
        if not self.exists(topic):
            return []
        consumer = Consumer(
            {
                "bootstrap.servers": self.brokers,
                "group.id": self.name,
                "enable.auto.commit": False,
                "enable.partition.eof": True,
                "isolation.level": "read_committed",
                "fetch.wait.max.ms": 10,
            }
        )
        unread = set(consumer.list_topics(topic).topics[topic].partitions)
        consumer.assign([TopicPartition(topic, number, 0) for number in unread])
        records = []
        while unread:
            message = consumer.poll(PATIENCE_SECONDS)
            if message.error():
                assert message.error().code() == KafkaError._PARTITION_EOF
                unread.discard(message.partition())
            else:
                records.append(message)
        consumer.close()
        return sorted(records, key=lambda record: (record.partition(), record.offset()))

    def lines(self, topic, run=None):
        return sorted(
            (record.key().decode(), record.value().decode())
            for record in self.read(topic)
            if run is None or dict(record.headers())["fedcast.run"] == run.encode()
        )

    def status(self, topic, run):
        """The run's latest record in the status topic, or {}."""
        values = [json.loads(record.value()) for record in self.read(f"{topic}.fedcast-status")]
        return next((value for value in reversed(values) if value["run"] == run), {})

    def await_state(self, topic, run, state):
        return wait_for(lambda: (s := self.status(topic, run)).get("state") == state and s)
