"""Writes the figures of docs/performance.md and of the README."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from . import model
from .markdown import figure, table
from .places import ROOT
from .processes import Failure
from .results import Check, Comparison, Result, Timing

PAGE, README = ROOT / "docs/performance.md", ROOT / "README.md"


def _measured(check: Check) -> str:
    text = figure(check.value) + check.unit
    return text if check.is_met else f"**{text}**"


def _target(check: Check) -> str:
    return "" if check.target is None else figure(check.target) + check.unit


def _cost(timing: Timing) -> str:
    return f"{figure(timing.total_s)} s, {figure(timing.peak_mb)} MB"


def _fastest_first(row: Comparison) -> list[Check]:
    return sorted(map(row.check, row.peers), key=lambda check: -check.value)


def _peer_row(row: Comparison) -> list[str]:
    best, *rest = _fastest_first(row)
    others = (
        f"{each.label} {_measured(each)}" + (f" (target {_target(each)})" if each.target else "")
        for each in rest
    )
    theirs = f"{best.label}: {_cost(row.peers[best.label])}"
    return [row.title, _cost(row.ours), theirs, _measured(best), _target(best), "; ".join(others)]


def _promise_rows(checks: Iterable[Check]) -> Iterable[list[str]]:
    rows: dict[str, list[Check]] = defaultdict(list)
    for check in checks:
        rows[check.what].append(check)
    for what, row in rows.items():
        targets = list(map(_target, row))
        measured = ", ".join(f"{check.label} {_measured(check)}".strip() for check in row)
        yield [what, measured, ", ".join(targets if len(set(targets)) > 1 else targets[:1])]


def _headline(row: Comparison) -> list[str]:
    best = _fastest_first(row)[0]
    theirs = f"{best.label}: {_cost(row.peers[best.label])}"
    return [row.title, _cost(row.ours), theirs, figure(best.value) + best.unit]


def blocks(results: Sequence[Result], missing: Sequence[str] = ()) -> dict[str, str]:
    """The Markdown that goes between each pair of markers."""
    rows = [row for result in results for row in result.comparisons]
    checks = [check for result in results for check in result.checks]
    ratios = [row.check(peer) for row in rows for peer in row.peers if peer in row.targets]
    met = [check.is_met for check in checks + ratios]
    machines = "; and on ".join(dict.fromkeys(result.machine for result in results))
    summary = [
        f"{sum(met)} of {len(met)} targets are met on {machines}.",
        *(f"`{name}` was not measured." for name in missing),
        *(f"`{each.name}` failed, and lacks rows." for each in results if each.has_failed),
        *dict.fromkeys(note for result in results for note in result.notes),
    ]
    header = ["workload", "fedcast", "best peer", "time against it"]
    return {
        "summary": " ".join(summary) + "\n",
        "peers": table([*header, "target", "against the others"], map(_peer_row, rows)),
        "promises": table(["promise", "measured", "target"], _promise_rows(checks)),
        "model": "".join(map(model.describe, results)),
        "headlines": table(header, (_headline(row) for row in rows if row.is_headline)),
    }


def _filled(path: Path, contents: Mapping[str, str]) -> str:
    page = path.read_text()
    for name, content in contents.items():
        begin, end = f"<!-- bench:{name} -->\n", f"<!-- /bench:{name} -->"
        if begin not in page or end not in page:
            raise Failure(f"{path} lacks the markers of bench:{name}")
        page = f"{page[: page.index(begin)]}{begin}\n{content}\n{page[page.index(end) :]}"
    return page


def write(folder: Path, names: Sequence[str]) -> None:
    """The page names each workload that is missing or has failed."""
    missing = [name for name in names if not (folder / f"{name}.json").exists()]
    results = [Result.load(folder / f"{name}.json") for name in names if name not in missing]
    if not results:
        raise Failure(f"there are no results in {folder}")
    contents = blocks(results, missing)
    readme = _filled(README, {"headlines": contents.pop("headlines")})
    PAGE.write_text(_filled(PAGE, contents))
    README.write_text(readme)
