"""Two worker processes for every stage, each of which can be killed or paused."""

import os
import signal
import subprocess
import time
from pathlib import Path

from places import FEDCAST, JOBS, ChaosError, queue_options

STAGES = ("context", "fanout", "select", "map", "collect")
CLIENT_MS = 40  # Clients sleep rather than compute, so runs last without loading the machine.


class Worker:
    def __init__(self, stage: str, number: int, brokers: str, folder: Path) -> None:
        self.stage = stage
        self._folder = folder
        self._log = folder / f"{stage}-{number}.log"
        self._command = [
            *(str(FEDCAST), "worker", "--stage", stage, "--workers", "2", "--patience", "2s"),
            *("--plugin-dir", str(JOBS), "--db", "server.db", *queue_options(brokers)),
        ]
        self._start()

    def _start(self) -> None:
        self._wake_time: float | None = None
        with self._log.open("ab") as log:
            self._log_start = log.tell()
            self._process = subprocess.Popen(
                self._command,
                cwd=self._folder,
                env=os.environ | {"PROBE_PAUSE_MS": str(CLIENT_MS)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def end(self) -> None:
        self._process.kill()
        self._process.wait()

    def kill_and_replace(self) -> None:
        self.check_alive()
        self.end()
        self._start()

    def pause(self, seconds: float) -> None:
        self._process.send_signal(signal.SIGSTOP)
        self._wake_time = time.monotonic() + seconds

    @property
    def is_paused(self) -> bool:
        return self._wake_time is not None

    def wake_if_due(self) -> None:
        if self._wake_time is not None and time.monotonic() >= self._wake_time:
            self._process.send_signal(signal.SIGCONT)
            self._wake_time = None

    def check_alive(self) -> None:
        if self._process.poll() is not None:
            raise ChaosError(f"a worker ended by itself: see {self._log}")

    def has_served(self, runs: list[str]) -> bool:
        log = self._log.read_bytes()[self._log_start :]
        return any(run.encode() in log for run in runs)
