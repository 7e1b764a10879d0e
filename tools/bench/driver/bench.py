"""What every workload is given: the settings, the queues, and ways to time a contender."""

import contextlib
import itertools
import json
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import inputs, peers
from .answers import Expected
from .broker import Broker
from .places import EXAMPLES, FEDCAST, FLOOR, JOBS
from .processes import Failure, Process, Word, execute
from .results import Result, Timing

EMBEDDED, KAFKA = "embedded", "Kafka"

Contender = Callable[[], Timing]


@dataclass(frozen=True)
class Settings:
    scale: float
    repeats: int
    queues: Sequence[str]
    peers: Sequence[str]
    is_smoke: bool


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def stream_rounds(process: Process) -> Iterator[tuple[float, Any]]:
    """Each round's record, with the time from the start of the command until it was printed."""
    for line in process.lines():
        yield time.perf_counter() - process.started, json.loads(line)


class Bench:
    def __init__(self, settings: Settings, scratch: Path) -> None:
        self.settings = settings
        self.queues = settings.queues
        self.result = Result("")
        self._scratch = scratch
        self._serials = itertools.count()
        self._paths: list[Path] = []
        self._broker = Broker(scratch / "kafka", starts_quickly=settings.is_smoke)
        self._namespaces: set[str] = set()
        self._startup_s: dict[str, float] = {}

    def close(self) -> None:
        self._broker.destroy()

    def begin(self, name: str, queues: Sequence[str]) -> None:
        self.result, self.queues = Result(name), queues

    def tidy(self) -> None:
        """Frees what a workload left behind, so that the next is not disturbed."""
        while self._paths:
            path = self._paths.pop()
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        while self._namespaces and not self.settings.is_smoke:
            self._broker.drop(self._namespaces.pop())

    @property
    def many_repeats(self) -> int:
        """For the contenders that vary the most: brief ones, and those that fill every core."""
        return 3 * self.settings.repeats - 2

    def scaled(self, full: int, least: int = 1) -> int:
        return max(least, round(full * self.settings.scale))

    def path(self, suffix: str = "") -> Path:
        """A new name, for a file or folder that lasts until the workload ends."""
        self._paths.append(self._scratch / f"{next(self._serials)}{suffix}")
        return self._paths[-1]

    def file_of(self, value: object) -> Path:
        path = self.path(".json")
        path.write_text(json.dumps(value))
        return path

    @property
    def broker(self) -> Broker:
        if not self._broker.address:
            say("  starting the broker")
            self._broker.start()
            if not self.settings.is_smoke:
                self._warm_broker()
        return self._broker

    def _warm_broker(self) -> None:
        """Gives the JVM's compiler small records, transactions and large records to work on."""
        clients = inputs.ones(100)
        queue = self.queue(KAFKA, "warm-up")
        for mode, laps in (("plain", 10_000), ("transaction", 1000)):
            execute([FLOOR, "kafka-hops", self._broker.address, queue[-1], laps, mode])
        for job, rounds in (("sum.json", 1000), ("model.json", 200)):
            words: list[Word] = [JOBS / job, "--clients", clients, "--rounds", rounds]
            execute([FEDCAST, "run", *words, "--cohort", 4, *queue])
        for _ in range(20):
            execute([FEDCAST, "run", JOBS / "sum.json", "--clients", inputs.ones(100_000), *queue])
        self._broker.drop(str(queue[-1]))
        self._namespaces.remove(str(queue[-1]))

    def _run_one_client(self, queue: Sequence[Word]) -> float:
        job: list[Word] = [JOBS / "sum.json", "--clients", inputs.ones(1)]
        return execute([FEDCAST, "run", *job, *queue]).total_s

    def _create_topics(self, queue: Sequence[Word]) -> None:
        """A cold broker on a busy machine may need longer for this than fedcast waits."""
        for _ in range(3):
            with contextlib.suppress(Failure):
                self._run_one_client(queue)
                return
        self._run_one_client(queue)

    def queue(self, kind: str, name: str = "") -> list[Word]:
        """fedcast's options for a queue, ending in its folder or namespace. Kafka's topics exist.
        Without a name, the embedded queue is a temporary one."""
        if kind == EMBEDDED:
            return ["--queue", self.path()] if name else []
        address = self.broker.address
        namespace = "-".join(filter(None, [self.result.name, name]))
        options: list[Word] = ["--brokers", address, "--namespace", namespace]
        if namespace not in self._namespaces:
            self._namespaces.add(namespace)
            few_partitions = ["--partitions", "2"] if self.settings.is_smoke else []
            self._create_topics([*options, *few_partitions])
        return options

    def startup_s(self, kind: str) -> float:
        """The time of a whole run with one client."""
        if kind not in self._startup_s:
            times = [self._run_one_client(self.queue(kind)) for _ in range(self.many_repeats)]
            self._startup_s[kind] = statistics.median(times)
        return self._startup_s[kind]

    def fedcast(
        self, kind: str, words: Sequence[Word], expected: Expected, suffix: str = ".jsonl"
    ) -> Contender:
        """`fedcast run`, writing to a file."""
        out = self.path(suffix)

        def contend() -> Timing:
            startup_s = self.startup_s(kind)
            out.unlink(missing_ok=True)
            process = execute([FEDCAST, "run", *words, "--out", out, *self.queue(kind)])
            expected.check(f"fedcast ({kind})", out)
            return Timing.of(process, startup_s)

        return contend

    def command(
        self, words: Sequence[Word], expected: Expected, out: Path | None = None
    ) -> Contender:
        """A command that writes `out`, or else prints JSON Lines."""
        printed = self.path(".jsonl")

        def contend() -> Timing:
            process = execute(words, printed)
            expected.check(Path(str(words[0])).name, out or printed)
            return Timing.of(process)

        return contend

    def race(self, contenders: Mapping[str, Contender], repeats: int = 0) -> list[Timing]:
        """Times the contenders in turns, so that a slow spell of the machine hits them alike."""
        runs: dict[str, list[Timing]] = {label: [] for label in contenders}
        for _ in range(repeats or self.settings.repeats):
            for label, contend in contenders.items():
                runs[label].append(contend())
                say(f"  {label}: {runs[label][-1].total_s:.3f} s")
        medians = {label: Timing.median(each) for label, each in runs.items()}
        self.result.timings.update(medians)
        return list(medians.values())

    def has(self, peer: peers.Peer) -> bool:
        """Whether a peer is wanted and can be run. If it cannot, the result says why."""
        if peer.name not in self.settings.peers:
            return False
        python = peers.prepare(peer)
        if isinstance(python, str):
            self.result.notes.append(f"{peer.title} could not be installed or started: {python}")
        return isinstance(python, Path)

    def run_peer(
        self, peer: peers.Peer, task: str, settings: Mapping[str, Word]
    ) -> tuple[Timing, Path]:
        """Gives the folder of its results too."""
        folder = self.path()
        folder.mkdir()
        return peers.run(peer, task, settings, folder), folder

    def peer(
        self,
        peer: peers.Peer,
        task: str,
        settings: Mapping[str, Word],
        expected: Expected,
        detail: str = "",
        repeats: int = 1,
    ) -> Timing:
        def contend() -> Timing:
            timing, folder = self.run_peer(peer, task, settings)
            expected.check(peer.title, next(folder.glob("results*")))
            return timing

        return self.race({", ".join(filter(None, [peer.title, detail])): contend}, repeats)[0]

    @contextlib.contextmanager
    def workers(
        self, queue: Sequence[Word], stages: Sequence[str]
    ) -> Iterator[Mapping[str, Process]]:
        """A standing worker process for each stage, with one map worker among them."""
        options: list[Word] = ["--workers", 1, *queue]
        for folder in (JOBS, *(each.parent for each in EXAMPLES.glob("*/*.so"))):
            options += ["--plugin-dir", folder]
        with contextlib.ExitStack() as stack:
            yield {
                stage: stack.enter_context(Process([FEDCAST, "worker", "--stage", stage, *options]))
                for stage in stages
            }
