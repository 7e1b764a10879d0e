"""Runs commands, and watches the time and memory of all that they start."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

Word = str | int | float | Path
SAMPLE_S = 0.025
TIMEOUT_S = 300
MAPPING = re.compile(r"^\w+-\w+ \S+ \S+ \S+ (\d+) (?:.*\n)+?Pss: +(\d+)", re.MULTILINE)  # Of smaps.


class Failure(Exception):
    """A command failed, or results disagree."""


@dataclass(frozen=True)
class Memory:
    peak_mb: float
    resident_mb: float
    heap_mb: float


def _stat(pid: int) -> list[str]:
    """The fields of /proc/PID/stat from the third on, or none if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []


def _memory(pid: int) -> Memory:
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        lines = []
    sizes = {
        line.split(":")[0]: int(line.split()[1]) * 1024 / 1e6
        for line in lines
        if line.startswith(("VmHWM", "VmRSS", "RssAnon"))
    }
    return Memory(sizes.get("VmHWM", 0), sizes.get("VmRSS", 0), sizes.get("RssAnon", 0))


def _memory_files(pid: int) -> dict[int, int]:
    """The bytes of each that the process has open, by inode."""
    sizes = {}
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            if os.readlink(link).startswith(("/memfd:", "/dev/shm/")):
                about = link.stat()
                sizes[about.st_ino] = about.st_blocks * 512
    return sizes


def _footprint_mb(pids: set[int]) -> float:
    """Memory files count whole, mapped or not. Other pages are divided among their sharers."""
    files: dict[int, int] = {}
    mappings: list[tuple[str, str]] = []
    for pid in pids:
        with contextlib.suppress(OSError):
            files |= _memory_files(pid)
            mappings += MAPPING.findall(Path(f"/proc/{pid}/smaps").read_text())
    mapped = sum(1024 * int(kib) for inode, kib in mappings if int(inode) not in files)
    return (mapped + sum(files.values())) / 1e6


def _all_pids() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


class Tree:
    """A process and its descendants. Each process of the machine is looked at only once."""

    def __init__(self, root: int, older: Iterable[int] = ()) -> None:
        self._members = {root}
        self._seen = {root, *older}

    def pids(self) -> set[int]:
        alive = _all_pids()
        for pid in sorted(alive - self._seen):
            fields = _stat(pid)
            if fields and int(fields[1]) in self._members:
                self._members.add(pid)
        self._seen = alive
        self._members &= alive
        return self._members

    def memory(self) -> dict[int, Memory]:
        return {pid: _memory(pid) for pid in self.pids()}

    def cpu_s(self) -> float:
        """User and system time so far, with that of the children that have ended."""
        ticks = sum(int(field) for pid in self.pids() for field in _stat(pid)[11:15])
        return ticks / os.sysconf("SC_CLK_TCK")


class Process:
    """A running command. Leaving the `with` block ends it and its process group."""

    def __init__(
        self,
        words: Sequence[Word],
        stdout: IO[bytes] | int = subprocess.PIPE,
        env: Mapping[str, str] | None = None,
        counts_pages_once: bool = False,  # This slows the command, so it is not for timings.
    ) -> None:
        self._counts_pages_once = counts_pages_once
        self._words = [str(word) for word in words]
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        older = _all_pids()  # A brief command would end before these were all looked at.
        self.started = time.perf_counter()
        self._child = subprocess.Popen(
            self._words,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=self._log,
            env=env,
            start_new_session=True,
        )
        self.pid = self._child.pid
        self.total_s = self.cpu_s = self.peak_mb = self.heap_mb = 0.0
        self._ended = threading.Event()
        self._watcher = threading.Thread(target=self._watch, args=[older], daemon=True)
        self._watcher.start()

    def _watch(self, older: set[int]) -> None:
        tree = Tree(self.pid, older)
        while not self._ended.is_set():
            now = tree.memory().values()
            if self._counts_pages_once:
                self.peak_mb = max(self.peak_mb, _footprint_mb(tree.pids()))
            else:
                self.peak_mb = max(self.peak_mb, sum(each.peak_mb for each in now))
            self.heap_mb = max([self.heap_mb, *(each.heap_mb for each in now)])
            age_s = time.perf_counter() - self.started
            if age_s > TIMEOUT_S:
                self._signal(signal.SIGKILL)
            self._ended.wait(min(SAMPLE_S, age_s / 4))  # A brief command must be seen too.

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    def lines(self) -> Iterator[bytes]:
        """Its output as it comes. At the end, fails if the command did."""
        assert self._child.stdout
        yield from self._child.stdout
        self.wait()

    def wait(self) -> None:
        _, status, usage = os.wait4(self.pid, 0)
        self.total_s = time.perf_counter() - self.started
        self.cpu_s = usage.ru_utime + usage.ru_stime
        self._child.returncode = code = os.waitstatus_to_exitcode(status)
        if code != 0:
            self._log.seek(0)
            said = self._log.read()[-3000:].decode(errors="replace")
            raise Failure(
                f"{' '.join(self._words)}\nended with status {code} "
                f"after {self.total_s:.0f} s:\n{said}"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._child.returncode is None:
            self._child.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.communicate(timeout=10)
        self._signal(signal.SIGKILL)
        self._child.wait()
        self._ended.set()
        self._watcher.join()
        self._log.close()


def execute(
    words: Sequence[Word], stdout: Path | None = None, env: Mapping[str, str] | None = None
) -> Process:
    """Runs a command to its end."""
    with open(stdout or os.devnull, "wb") as sink, Process(words, sink, env) as process:
        process.wait()
    return process


def output_of(words: Sequence[Word], env: Mapping[str, str] | None = None) -> str:
    with Process(words, env=env) as process:
        return b"".join(process.lines()).decode().strip()


def bytes_under(folder: Path, pattern: str = "**/*") -> int:
    """The disk space of files that may be coming and going."""
    total = 0
    for path in folder.glob(pattern):
        with contextlib.suppress(FileNotFoundError):
            about = path.stat()
            total += min(about.st_size, about.st_blocks * 512)
    return total
