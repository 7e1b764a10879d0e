"""Starts three brokers and two workers for every stage, and keeps a broadcast, a select, a
multi-round and a training run going while it kills and pauses workers and kills leading brokers.
Then it checks that no result was lost, repeated or changed, in fedcast's topic or in the one that
`--out` names.
The seed fixes the faults and their order, though not what the pipeline is doing when each lands."""

import argparse
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain, cycle, islice, repeat
from pathlib import Path
from typing import NamedTuple

from cluster import Cluster
from output_topic import OutputTopic
from places import NAMESPACE, RESULTS_TOPIC, SESSION_SECONDS, ChaosError
from results_topic import STATUS_TOPIC, ResultsTopic
from runs import KINDS, CallLog, Run, make_database
from workers import STAGES, Worker

STALL_SECONDS = 240
POLL_SECONDS = 0.1
BURST = 3  # Faults between two recoveries.
WORKER_FAULTS = [(action, stage) for action in ("kill", "pause") for stage in STAGES]
FAULT_KINDS = [*WORKER_FAULTS, ("kill", "every worker"), ("kill", "leading broker")]


class Fault(NamedTuple):
    action: str
    target: str
    delay_seconds: float
    pause_seconds: float  # Mostly, but not always, past the session.
    choice: int  # Picks among the possible victims.
    awaits_recovery: bool  # If not, it lands on a pipeline that is still mending.


def draw_faults(seed: int) -> Iterator[Fault]:
    """Every kind comes once at first. Later a broker, which is slow to start, goes less often."""
    chance = random.Random(seed)
    decks = chain([FAULT_KINDS], repeat(FAULT_KINDS + WORKER_FAULTS))
    kinds = (kind for deck in decks for kind in chance.sample(deck, len(deck)))
    for number, (action, target) in enumerate(kinds):
        yield Fault(
            action,
            target,
            delay_seconds=chance.uniform(0, 0.8),
            pause_seconds=chance.uniform(0.6, 2) * SESSION_SECONDS,
            choice=chance.randrange(60),
            awaits_recovery=number % BURST == 0,
        )


class Chaos:
    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        self._folder = folder
        self._cluster = Cluster(folder / "kafka")
        cleanup.callback(self._cluster.destroy)
        self._cluster.start()
        self._background = cleanup.enter_context(ThreadPoolExecutor(1))
        self._broker_restart: Future[None] | None = None
        self._dead_broker: int | None = None

        make_database(folder)
        self.calls = CallLog(folder)
        self.runs: list[Run] = []
        self._kinds_in_turn = cycle(KINDS)
        self._live = {kind: self._submit(kind) for kind in KINDS}
        self._cluster.check_replication()
        self._output = OutputTopic(self._cluster.address)
        cleanup.callback(self._output.close)
        self._results = ResultsTopic(self._cluster.address)
        cleanup.callback(self._results.close)

        self._workers: list[Worker] = []
        for stage in STAGES:
            for number in (1, 2):
                self._workers.append(Worker(stage, number, self._cluster.address, folder))
                cleanup.callback(self._workers[-1].end)

    def _submit(self, kind: str) -> Run:
        self.runs.append(Run(kind, len(self.runs), self._cluster.address, self._folder))
        return self.runs[-1]

    def _tend(self) -> None:
        self._output.read(POLL_SECONDS)
        self._results.read(0)
        self.calls.read()
        for worker in self._workers:
            worker.wake_if_due()
            worker.check_alive()

    def _await(self, what: str, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + STALL_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise ChaosError(f"waited {STALL_SECONDS} s for {what}")
            self._tend()

    def _is_in_flight(self, run: Run) -> bool:
        """Workers have begun some of its clients, and have not yet begun others."""
        return 0 < self.calls.begun(run.serial) < run.calls

    def _has_all_kinds_in_flight(self) -> bool:
        """Also puts a new run behind one that is about to end."""
        self.calls.read()
        for kind, run in self._live.items():
            if self.calls.begun(run.serial) == run.calls:
                self._live[kind] = self._submit(kind)
        return all(map(self._is_in_flight, self._live.values()))

    def _committed(self, kind: str) -> int:
        return sum(len(self._output.runs[run.id].rows) for run in self.runs if run.kind == kind)

    def _await_recovery(self) -> None:
        """Waits for new output, of each kind in turn. Only then does a killed broker come back."""
        kind = next(self._kinds_in_turn)
        self._tend()
        before = self._committed(kind)
        self._await(
            f"new output from a {kind} run",
            lambda: self._has_all_kinds_in_flight() and self._committed(kind) > before,
        )
        if self._dead_broker is not None:
            self._broker_restart = self._background.submit(self._cluster.restart, self._dead_broker)
            self._dead_broker = None

    def _await_whole_cluster(self) -> None:
        if self._dead_broker is not None:
            self._await_recovery()
        if self._broker_restart:
            self._await("the broker to start", self._broker_restart.done)
            self._broker_restart.result()
        self._await("all replicas to be in sync", self._cluster.is_whole)

    def _awake(self, stage: str) -> list[Worker]:
        return [w for w in self._workers if w.stage == stage and not w.is_paused]

    def _choose_worker(self, fault: Fault) -> Worker:
        awake = self._awake(fault.target)
        live = [run.id for run in self._live.values()]
        victims = [worker for worker in awake if worker.has_served(live)] or awake
        return victims[fault.choice % len(victims)]

    def _choose_broker(self, fault: Fault) -> int:
        """The leader of the checkpoints, of a live run's output, or of the user's topics."""
        partitions = [(f"{NAMESPACE}.runs", 0), (RESULTS_TOPIC, 0), (STATUS_TOPIC, 0)]
        for run in self._live.values():
            partitions.append((f"{NAMESPACE}.output", self._output.runs[run.id].partition))
        return self._cluster.leader(*partitions[fault.choice % len(partitions)])

    def _prepare(self, fault: Fault) -> None:
        if fault.target == "leading broker":
            self._await_whole_cluster()
        elif fault.target in STAGES:
            self._await("a worker to wake", lambda: bool(self._awake(fault.target)))
        if fault.awaits_recovery:
            self._await_recovery()
        due = time.monotonic() + fault.delay_seconds
        self._await(
            "every kind of run to be in flight",
            lambda: time.monotonic() >= due and self._has_all_kinds_in_flight(),
        )

    def inflict(self, fault: Fault) -> list[str]:
        """Gives the kinds of run that were in flight both before and after it landed."""
        self._prepare(fault)
        if fault.target == "leading broker":
            self._dead_broker = self._choose_broker(fault)
            self._cluster.kill(self._dead_broker)
        elif fault.target == "every worker":
            for worker in self._workers:
                worker.kill_and_replace()
        elif fault.action == "kill":
            self._choose_worker(fault).kill_and_replace()
        else:
            self._choose_worker(fault).pause(fault.pause_seconds)
        self.calls.read()
        return [kind for kind, run in self._live.items() if self._is_in_flight(run)]

    def check(self) -> None:
        """One reader has followed the topic all along, so compaction cannot have hidden a repeat
        from it. A second reads what the brokers hold in the end."""
        self._await("the runs to end", lambda: self._has_read_all(self._output))
        self._await("workers to wake", lambda: not any(w.is_paused for w in self._workers))
        for run in self.runs:
            run.check_printed_results()
        afresh = OutputTopic(self._cluster.address)

        def has_caught_up() -> bool:
            afresh.read(POLL_SECONDS)
            return self._has_read_all(afresh)

        self._await("a new reader of the output", has_caught_up)
        afresh.close()
        self._tend()
        for run in self.runs:
            run.check_topic(self._output.runs[run.id])
            run.check_topic(afresh.runs[run.id])
        self._check_deliveries()

    def _check_deliveries(self) -> None:
        """The second reader goes on to the topic's end, where a late repeat would lie."""
        self._await(
            "the results to be delivered",
            lambda: all(self._results.runs[run.id].is_whole for run in self.runs),
        )
        afresh = ResultsTopic(self._cluster.address)
        self._await("a new reader of the results", lambda: afresh.read_to_end(POLL_SECONDS))
        afresh.close()
        for run in self.runs:
            run.check_delivery(self._results.runs[run.id])
            run.check_delivery(afresh.runs[run.id])

    def _has_read_all(self, output: OutputTopic) -> bool:
        return all(output.runs[run.id].has_ended for run in self.runs)


def print_counts(title: str, counts: Counter[str]) -> None:
    print(title)
    for name, count in sorted(counts.items()):
        print(f"  {count:5} {name}")


def wreak(fault_count: int, seed: int, folder: Path) -> None:
    began = time.monotonic()
    faults: Counter[str] = Counter()
    in_flight: Counter[str] = Counter()
    with ExitStack() as cleanup:
        chaos = Chaos(folder, cleanup)
        for number, fault in enumerate(islice(draw_faults(seed), fault_count), 1):
            in_flight.update(chaos.inflict(fault))
            name = f"{fault.action} {fault.target}"
            faults[name] += 1
            seconds = time.monotonic() - began
            print(f"{time.strftime('%X')} {seconds:5.0f} s  {number}: {name}", file=sys.stderr)
        chaos.check()

    print_counts(f"{fault_count} faults, with seed {seed}:", faults)
    print_counts("Faults that landed with a run of each kind in flight:", in_flight)
    print_counts("Runs:", Counter(run.kind for run in chaos.runs))
    needed = sum(run.calls for run in chaos.runs)
    results = sum(run.result_count for run in chaos.runs)
    print(f"{chaos.calls.total} client computations, of which {needed} were needed")
    print(f"{results} results in {time.monotonic() - began:.0f} s: none lost, repeated or changed")


def main() -> int:
    parser = argparse.ArgumentParser(prog="ops/chaos", description=__doc__)
    parser.add_argument(
        "--faults", type=int, default=len(FAULT_KINDS), metavar="N", help="one of each if not given"
    )
    parser.add_argument("--seed", type=int, default=1, metavar="N")
    options = parser.parse_args()
    if options.faults < 1:
        parser.error("--faults must be at least 1")

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="fedcast-chaos-"))
    try:
        wreak(options.faults, options.seed, folder)
    except (ChaosError, KeyboardInterrupt) as error:
        print(f"ops/chaos: {str(error) or 'interrupted'}; logs are in {folder}", file=sys.stderr)
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
