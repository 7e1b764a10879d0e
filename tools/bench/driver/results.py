"""What a workload found, and its JSON file."""

import json
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from .processes import Failure, Process

FORMAT = 1
Bound = Literal["at least", "at most"]


@dataclass(frozen=True)
class Timing:
    """One run of a contender, or the medians of several."""

    total_s: float
    startup_s: float = 0
    peak_mb: float = 0
    heap_mb: float = 0
    repeats: int = 1

    @classmethod
    def of(cls, process: Process, startup_s: float = 0) -> Self:
        return cls(process.total_s, startup_s, process.peak_mb, process.heap_mb)

    @classmethod
    def median(cls, runs: Sequence[Self]) -> Self:
        return cls(
            statistics.median(run.total_s for run in runs),
            statistics.median(run.startup_s for run in runs),
            max(run.peak_mb for run in runs),
            max(run.heap_mb for run in runs),
            len(runs),
        )

    @property
    def steady_s(self) -> float:
        """The whole time, if a run was too short to tell its work from its start-up."""
        return self.total_s - self.startup_s if self.total_s > self.startup_s else self.total_s

    def with_steady(self, steady_s: float) -> Self:
        return replace(self, startup_s=self.total_s - steady_s)


@dataclass(frozen=True)
class Check:
    """A figure beside its target. One without a bound is there for comparison only."""

    what: str
    value: float
    bound: Bound | None = None
    target: float = 0
    unit: str = "×"

    @property
    def is_met(self) -> bool:
        return self.value >= self.target if self.bound == "at least" else self.value <= self.target


@dataclass
class Result:
    name: str
    title: str = ""
    machine: str = ""
    has_failed: bool = False
    is_partial: bool = False  # The options left out a peer or a queue.
    timings: dict[str, Timing] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    costs: dict[str, dict[str, float]] = field(default_factory=dict)

    def at_least(self, target: float, what: str, value: float, unit: str = "×") -> None:
        self.checks.append(Check(what, value, "at least", target, unit))

    def at_most(self, target: float, what: str, value: float, unit: str = "×") -> None:
        self.checks.append(Check(what, value, "at most", target, unit))

    def beside(self, what: str, value: float, unit: str = "×") -> None:
        self.checks.append(Check(what, value, unit=unit))

    def against_itself(
        self, what: str, bound: Bound, target: float, pair: tuple[Timing, Timing]
    ) -> None:
        """Holds whole commands against the target, and shows how much start-up matters."""
        over, under = pair
        self.checks.append(Check(what, over.total_s / under.total_s, bound, target))
        self.beside(f"{what}, without start-up", over.steady_s / under.steady_s)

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
        saved["timings"] = {label: Timing(**each) for label, each in saved["timings"].items()}
        saved["checks"] = [Check(**each) for each in saved["checks"]]
        return cls(**saved)
