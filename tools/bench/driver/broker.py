"""The benchmark's own Kafka broker."""

import os
from pathlib import Path

from .places import FLOOR, ROOT
from .processes import Tree, bytes_under, execute, output_of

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

    def drop(self, namespace: str) -> None:
        execute([FLOOR, "kafka-drop", self.address, namespace])
