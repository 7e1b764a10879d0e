"""What a workload found, and its JSON file.

Every ratio is fedcast's cost over the other's, and every target is an upper bound."""

import json
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from .processes import Failure, Process

FORMAT = 2


@dataclass(frozen=True)
class Timing:
    """One run of a whole command, or the median times and the highest memory of several."""

    total_s: float
    cpu_s: float = 0
    peak_mb: float = 0
    heap_mb: float = 0

    @classmethod
    def of(cls, process: Process) -> Self:
        return cls(process.total_s, process.cpu_s, process.peak_mb, process.heap_mb)

    @classmethod
    def median(cls, runs: Sequence[Self]) -> Self:
        return cls(
            statistics.median(run.total_s for run in runs),
            statistics.median(run.cpu_s for run in runs),
            max(run.peak_mb for run in runs),
            max(run.heap_mb for run in runs),
        )


@dataclass(frozen=True)
class Check:
    """A figure beside its target. Those with the same `what` share a row, told apart by `label`."""

    what: str
    value: float
    target: float | None
    unit: str = "×"
    label: str = ""

    @property
    def is_met(self) -> bool:
        return self.target is None or self.value <= self.target


@dataclass(frozen=True)
class Comparison:
    """A row of the table of peers. The targets are for fedcast's time over the named peer's."""

    title: str
    ours: Timing
    peers: dict[str, Timing]
    targets: dict[str, float]
    is_headline: bool = False

    def check(self, peer: str) -> Check:
        ratio = self.ours.total_s / self.peers[peer].total_s
        return Check(self.title, ratio, self.targets.get(peer), label=peer)


@dataclass
class Result:
    name: str
    machine: str = ""
    has_failed: bool = False
    comparisons: list[Comparison] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # On what was left out, and why.
    costs: dict[str, dict[str, float]] = field(default_factory=dict)

    def compare(
        self,
        title: str,
        ours: Timing,
        peers: Mapping[str, Timing],
        targets: Mapping[str, float],
        is_headline: bool = False,
    ) -> None:
        """A headline is in the README too. Without a peer there is no row."""
        if peers:
            self.comparisons.append(Comparison(title, ours, {**peers}, {**targets}, is_headline))

    def at_most(
        self, target: float, what: str, value: float, unit: str = "×", label: str = ""
    ) -> None:
        self.checks.append(Check(what, float(value), target, unit, label))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"{self.name}.draft"
        draft.write_text(json.dumps({"format": FORMAT, **asdict(self)}, indent=1))
        draft.replace(folder / f"{self.name}.json")

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = json.loads(path.read_text())
        if saved.pop("format") != FORMAT:
            raise Failure(f"{path} has another format: run its workload again")
        for each in saved["comparisons"]:
            each["ours"] = Timing(**each["ours"])
            each["peers"] = {name: Timing(**timing) for name, timing in each["peers"].items()}
        saved["comparisons"] = [Comparison(**each) for each in saved["comparisons"]]
        saved["checks"] = [Check(**each) for each in saved["checks"]]
        return cls(**saved)
