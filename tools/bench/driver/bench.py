"""What every workload is given: the settings, the queues, and ways to time a contender."""

import contextlib
import itertools
import json
import shutil
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import inputs, peers
from .answers import Checker
from .broker import Broker
from .places import EXAMPLES, FEDCAST, JOBS
from .processes import Failure, Process, Word, execute
from .results import Result, Timing

EMBEDDED, KAFKA = "embedded", "Kafka"

Contender = Callable[[], Timing]  # Runs a whole command, and checks its results.


@dataclass(frozen=True)
class Settings:
    scale: float
    repeats: int
    without: Sequence[str]  # Peers' names, and "kafka".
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
        self.queues = [EMBEDDED]
        self.result = Result("")
        self._scratch = scratch
        self._serials = itertools.count()
        self._paths: list[Path] = []
        self._broker = Broker(scratch / "kafka", starts_quickly=settings.is_smoke)
        self._namespaces: set[str] = set()

    def close(self) -> None:
        self._broker.destroy()

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        """A failure in the block fails the workload, but what follows the block still runs."""
        try:
            yield
        except Exception as problem:
            say(f"  FAILED: {problem if isinstance(problem, Failure) else traceback.format_exc()}")
            self.result.has_failed = True

    def tidy(self) -> None:
        """Frees what a workload left behind, so that the next is not disturbed."""
        while self._paths:
            path = self._paths.pop()
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        while self._namespaces and not self.settings.is_smoke:
            self._broker.drop(self._namespaces.pop())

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
        queue = self.queue(KAFKA, "warm-up")
        for job, rounds in (("sum.json", 1000), ("model.json", 200)):
            words: list[Word] = [JOBS / job, "--clients", inputs.ones(100), "--rounds", rounds]
            execute([FEDCAST, "run", *words, "--cohort", 4, *queue])
        self._broker.drop(str(queue[-1]))
        self._namespaces.remove(str(queue[-1]))

    def _create_topics(self, queue: Sequence[Word]) -> None:
        """A cold broker on a busy machine may need longer for this than fedcast waits."""
        words: list[Word] = [FEDCAST, "run", JOBS / "sum.json", "--clients", inputs.ones(1), *queue]
        for _ in range(3):
            with contextlib.suppress(Failure):
                execute(words)
                return
        execute(words)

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

    def fedcast(
        self, kind: str, words: Sequence[Word], expected: Checker, suffix: str = ".jsonl"
    ) -> Contender:
        """`fedcast run`, writing to a file."""
        out = self.path(suffix)

        def contend() -> Timing:
            out.unlink(missing_ok=True)
            process = execute([FEDCAST, "run", *words, "--out", out, *self.queue(kind)])
            expected.check(f"fedcast ({kind})", out)
            return Timing.of(process)

        return contend

    def command(self, words: Sequence[Word], expected: Checker) -> Contender:
        """A command that prints JSON Lines."""
        printed = self.path(".jsonl")

        def contend() -> Timing:
            process = execute(words, printed)
            expected.check(Path(str(words[0])).name, printed)
            return Timing.of(process)

        return contend

    def has(self, peer: peers.Peer) -> bool:
        """Whether a peer is wanted and can be run. If not, the result says why."""
        python = "not wanted" if peer.name in self.settings.without else peers.prepare(peer)
        if isinstance(python, str):
            self.result.notes.append(f"{peer.title} is left out of `{self.result.name}`: {python}.")
        return isinstance(python, Path)

    def peer(
        self, peer: peers.Peer, task: str, settings: Mapping[str, Word], expected: Checker
    ) -> dict[str, Contender]:
        """The peer under its title, for `race`; or nothing if it is left out."""

        def contend() -> Timing:
            folder = self.path()
            timing = peers.run(peer, task, settings, folder)
            expected.check(peer.title, next(folder.glob("results*")))
            shutil.rmtree(folder)
            return timing

        return {peer.title: contend} if self.has(peer) else {}

    def race(self, contenders: Mapping[str, Contender], repeats: int = 0) -> dict[str, Timing]:
        """Times the contenders in turns, so that a slow spell of the machine hits them alike."""
        runs: dict[str, list[Timing]] = {label: [] for label in contenders}
        for _ in range(repeats or self.settings.repeats):
            for label, contend in contenders.items():
                runs[label].append(run := contend())
                say(f"  {label}: {run.total_s:.3f} s, CPU {run.cpu_s:.2f} s, {run.peak_mb:.0f} MB")
        return {label: Timing.median(each) for label, each in runs.items()}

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
