"""Rewrites the measured parts of docs/performance.md."""

from collections.abc import Iterable
from pathlib import Path

from . import chart, model, tables
from .places import ROOT
from .processes import Failure
from .results import Result

PAGE = ROOT / "docs/performance.md"
CHART = ROOT / "docs/performance.svg"


def _fill(page: str, name: str, content: str) -> str:
    begin, end = f"<!-- bench:{name} -->\n", f"<!-- /bench:{name} -->"
    if begin not in page or end not in page:
        raise Failure(f"{PAGE} lacks the markers of bench:{name}")
    return f"{page[: page.index(begin)]}{begin}\n{content}\n{page[page.index(end) :]}"


def write(folder: Path, names: Iterable[str]) -> None:
    paths = {name: folder / f"{name}.json" for name in names}
    results = [Result.load(path) for path in paths.values() if path.exists()]
    if not results:
        raise Failure(f"there are no results in {folder}")
    checks = [check for result in results for check in result.checks if check.bound]
    machines = "; and on ".join(dict.fromkeys(result.machine for result in results))
    summary = (
        f"{sum(check.is_met for check in checks)} of {len(checks)} targets are met on {machines}."
    )
    if missing := [f"`{name}`" for name, path in paths.items() if not path.exists()]:
        summary += f" Not measured: {', '.join(missing)}."
    picture = f"![Each measurement against its target]({CHART.name})"

    page = PAGE.read_text()
    page = _fill(page, "targets", f"{summary}\n\n{picture}\n\n{tables.targets(results)}")
    page = _fill(page, "timings", tables.timings(results))
    page = _fill(page, "model", "".join(map(model.describe, results)) or "Not measured.\n")
    CHART.write_text(chart.draw(results))
    PAGE.write_text(page)
