"""Three brokers on loopback, through ops/kafka."""

import os
import subprocess
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, ConfigResource, PartitionMetadata
from places import NAMESPACE, QUIET_CLIENT, ROOT, ChaosError

NODES = 3
REQUEST_SECONDS = 60


class Cluster:
    def __init__(self, folder: Path) -> None:
        self._environment = os.environ | {"FEDCAST_KAFKA_DIR": str(folder)}
        self.address = ""

    def _order(self, *words: str) -> str:
        command = [str(ROOT / "ops/kafka"), *words]
        return subprocess.check_output(command, env=self._environment, text=True)

    def start(self) -> None:
        self.address = self._order("start", "--nodes", str(NODES)).split()[-1]
        self._admin = AdminClient({"bootstrap.servers": self.address, **QUIET_CLIENT})

    def destroy(self) -> None:
        self._order("destroy")

    def kill(self, node: int) -> None:
        self._order("kill-node", str(node))

    def restart(self, node: int) -> None:
        self._order("start-node", str(node))

    def _partitions(self) -> dict[tuple[str, int], PartitionMetadata]:
        topics = self._admin.list_topics(timeout=REQUEST_SECONDS).topics
        return {
            (name, number): partition
            for name, topic in topics.items()
            for number, partition in topic.partitions.items()
        }

    def leader(self, topic: str, partition: int) -> int:
        return int(self._partitions()[topic, partition].leader)

    def is_whole(self) -> bool:
        """Whether every partition is on all brokers, so that one of them may go."""
        try:
            return all(len(partition.isrs) == NODES for partition in self._partitions().values())
        except KafkaException:
            return False

    def check_replication(self) -> None:
        """The topics are made with fedcast's defaults, which must outlast one broker."""
        if any(len(partition.replicas) != NODES for partition in self._partitions().values()):
            raise ChaosError(f"a topic does not have {NODES} replicas")
        output = ConfigResource(ConfigResource.Type.TOPIC, f"{NAMESPACE}.output")
        settings = self._admin.describe_configs([output])[output].result(REQUEST_SECONDS)
        if settings["min.insync.replicas"].value != "2":
            raise ChaosError("the output topic does not have min.insync.replicas=2")
