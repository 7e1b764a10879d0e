"""Rewrites the measured parts of docs/performance.md, or writes them beside partial results."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from . import chart, model, tables
from .places import ROOT
from .processes import Failure
from .results import Result

PAGE = ROOT / "docs/performance.md"
CHART_NAME = "performance.svg"


def _fill(page: str, name: str, content: str) -> str:
    begin, end = f"<!-- bench:{name} -->\n", f"<!-- /bench:{name} -->"
    if begin not in page or end not in page:
        raise Failure(f"{PAGE} lacks the markers of bench:{name}")
    return f"{page[: page.index(begin)]}{begin}\n{content}\n{page[page.index(end) :]}"


def _gaps(paths: Mapping[str, Path], results: Sequence[Result], scale: float) -> list[str]:
    """Why the results are not those of a full run."""
    causes = {
        "Not measured": [name for name, path in paths.items() if not path.exists()],
        "Failed": [result.name for result in results if result.has_failed],
        "Without some peers or Kafka": [result.name for result in results if result.is_partial],
    }
    gaps = [] if scale == 1 else [f"The scale is {scale:g}."]
    return gaps + [f"{why}: `{'`, `'.join(names)}`." for why, names in causes.items() if names]


def write(folder: Path, names: Iterable[str], scale: float) -> str:
    """Only a full run replaces the published page. Gives a line that says what was written."""
    paths = {name: folder / f"{name}.json" for name in names}
    results = [Result.load(path) for path in paths.values() if path.exists()]
    if not results:
        raise Failure(f"there are no results in {folder}")
    checks = [check for result in results for check in result.checks if check.bound]
    machines = "; and on ".join(dict.fromkeys(result.machine for result in results))
    summary = (
        f"{sum(check.is_met for check in checks)} of {len(checks)} targets are met on {machines}."
    )
    gaps = _gaps(paths, results, scale)
    picture = f"![Each measurement against its target]({CHART_NAME})"
    blocks = {
        "targets": f"{' '.join([summary, *gaps])}\n\n{picture}\n\n{tables.targets(results)}",
        "timings": tables.timings(results),
        "model": "".join(map(model.describe, results)),
    }
    if gaps:
        path, page = folder / PAGE.name, "\n".join(blocks.values())
    else:
        path, page = PAGE, PAGE.read_text()
        for name, content in blocks.items():
            page = _fill(page, name, content)
    path.with_name(CHART_NAME).write_text(chart.draw(results))
    path.write_text(page)
    return " ".join([f"Wrote {path}.", *gaps])
