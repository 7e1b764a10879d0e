"""Results as Markdown."""

from collections.abc import Iterable, Sequence

from .results import Check, Result


def figure(value: float) -> str:
    """Three significant digits, and never an exponent."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:.6f}".rstrip("0").rstrip(".")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _verdict(check: Check) -> list[str]:
    if not check.bound:
        return ["", ""]
    return [f"{check.bound} {check.target:g}{check.unit}", "met" if check.is_met else "**missed**"]


def targets(results: Sequence[Result]) -> str:
    rows = [
        ["" if i else result.title, check.what, figure(check.value) + check.unit, *_verdict(check)]
        for result in results
        for i, check in enumerate(result.checks)
    ]
    notes = dict.fromkeys(note for result in results for note in result.notes)
    header = ["workload", "fedcast's", "measured", "target", ""]
    return (table(header, rows) if rows else "") + "".join(f"\n{note}\n" for note in notes)


def timings(results: Sequence[Result]) -> str:
    rows = [
        [
            "" if i else f"`{result.name}`",
            label,
            *(
                figure(value) if value else ""
                for value in (each.steady_s, each.startup_s, each.peak_mb, each.heap_mb)
            ),
            str(each.repeats),
        ]
        for result in results
        for i, (label, each) in enumerate(result.timings.items())
    ]
    header = ["name", "contender", "steady, s", "start-up, s", "peak, MB", "heap, MB", "runs"]
    return table(header, rows) if rows else ""
