"""The runs that faults land on, and what each of them must give."""

import json
import sqlite3
import subprocess
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import training
from output_topic import RunOutput
from places import FEDCAST, JOBS, RESULTS_TOPIC, ChaosError, queue_options
from results_topic import Delivery

# Job, clients, calls in all, options.
KINDS = {
    "broadcast": ("broadcast", 300, 300, "--shard-size 3"),
    "select": ("select", 300, 300, "--shard-size 3 --db ../server.db"),
    "multi-round": ("model", 40, 96, "--shard-size 3 --rounds 8 --cohort 12"),
    "training": (
        "chaos_training",
        training.CLIENTS,
        training.ROUNDS * training.COHORT,
        f"--shard-size 3 --rounds {training.ROUNDS} --db ../server.db --cohorts cohorts.jsonl "
        "--clients-of evaluate=held-out.jsonl",
    ),
}
CLIENTS_PER_SERIAL = 1000  # A client's number tells its run.
COMMAND_SECONDS = 300


def make_database(folder: Path) -> None:
    with closing(sqlite3.connect(folder / "server.db")) as db, db:
        db.execute("CREATE TABLE slices(key INTEGER PRIMARY KEY, value INTEGER)")
        db.executemany("INSERT INTO slices VALUES(?, ?)", [(key, key**2) for key in range(10)])
        db.execute("CREATE TABLE weights(key INTEGER PRIMARY KEY, n INTEGER, pad TEXT)")
        rows = [(key, training.first_weight(key)) for key in range(training.KEYS)]
        db.executemany("INSERT INTO weights VALUES(?, ?, '')", rows)


def write_clients(path: Path, numbers: range) -> None:
    path.write_text("".join(f'{{"client_id":"c{n}","data":{n}}}\n' for n in numbers))


class CallLog:
    """Follows the file in which tests/pipeline/probe.c notes every call."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "calls"
        self._path.touch()
        self._offset = 0
        self._begun: defaultdict[int, set[tuple[int, int]]] = defaultdict(set)
        self.total = 0

    def read(self) -> None:
        with self._path.open("rb") as file:
            file.seek(self._offset)
            lines = [line for line in file if line.endswith(b"\n")]
        for line in lines:
            round_number, client, *_ = map(int, line.split())
            self._begun[client // CLIENTS_PER_SERIAL].add((round_number, client))
            self._offset += len(line)
        self.total += len(lines)

    def begun(self, serial: int) -> int:
        return len(self._begun[serial])


class Run:
    def __init__(self, kind: str, serial: int, brokers: str, folder: Path) -> None:
        """Runs the job on the embedded queue for its expected bytes, and then submits it."""
        job, clients, self.calls, options = KINDS[kind]
        self.kind, self.serial, self.id = kind, serial, f"{kind}-{serial:04}"
        self._queue = queue_options(brokers)
        self._folder = folder / self.id
        self._folder.mkdir()
        first = serial * CLIENTS_PER_SERIAL
        numbers = range(first, first + clients)
        write_clients(self._folder / "clients.jsonl", numbers)
        if kind == "training":
            write_clients(self._folder / "held-out.jsonl", range(training.KEYS))
            lines = (json.dumps([f"c{n}" for n in cohort]) for cohort in training.cohorts(numbers))
            (self._folder / "cohorts.jsonl").write_text("\n".join(lines))

        inputs = [str(JOBS / f"{job}.json"), "--clients", "clients.jsonl", "--seed", str(serial)]
        inputs += options.split()
        self._expected = self._fedcast("run", *inputs)
        printed = [json.loads(line) for line in self._expected.splitlines()]
        if kind == "training" and printed != training.expected_lines(numbers):
            raise ChaosError(f"{self.id}: the embedded run differs from training.py: {printed}")
        inputs += ["--out", f"kafka:{RESULTS_TOPIC}"]
        self._fedcast("submit", *inputs, "--run-id", self.id, *self._queue)

    def _fedcast(self, *words: str) -> bytes:
        done = subprocess.run(
            [str(FEDCAST), *words],
            cwd=self._folder,
            capture_output=True,
            timeout=COMMAND_SECONDS,
            check=False,
        )
        if done.returncode != 0:
            raise ChaosError(f"{self.id}: fedcast {words[0]}: {done.stderr.decode()}")
        return done.stdout

    @property
    def result_count(self) -> int:
        return self._expected.count(b"\n")

    def check_printed_results(self) -> None:
        if self._fedcast("results", self.id, "--wait", *self._queue) != self._expected:
            raise ChaosError(f"{self.id}: `results` does not give the embedded run's bytes")

    def check_topic(self, output: RunOutput) -> None:
        if output.sequences != list(range(len(output.sequences))):
            raise ChaosError(f"{self.id}: records are lost or repeated: {output.sequences}")
        if output.rows != [json.loads(line) for line in self._expected.splitlines()]:
            raise ChaosError(f"{self.id}: the output topic differs from the embedded run")

    def check_delivery(self, delivery: Delivery) -> None:
        expected = [
            (str(next(iter(json.loads(line).values()))).encode(), line)
            for line in self._expected.splitlines()
        ]
        if sorted(delivery.records) != sorted(expected):
            raise ChaosError(
                f"{self.id}: {RESULTS_TOPIC} has {len(delivery.records)} records, which are not "
                f"the embedded run's {len(expected)} lines"
            )
