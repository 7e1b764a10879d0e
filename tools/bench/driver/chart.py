"""An SVG chart of how far each figure is from its target."""

import math
from collections.abc import Sequence
from html import escape

from .results import Check, Result
from .tables import figure

WIDTH, TOP, ROW = 900, 62, 19
LABELS_END, TARGET_X, DECADE = 400, 590, 105  # In pixels.
LEAST_DECADES, MOST_DECADES = -1.7, 1.6
MET, MISSED, INK, FAINT = "#2a7ab0", "#d1611b", "#24292f", "#6e7781"


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(text)}</text>'


def _bar(check: Check, y: int) -> list[str]:
    decades = math.log10(max(check.value, 1e-9) / check.target)
    decades = decades if check.bound == "at least" else -decades
    end = TARGET_X + DECADE * min(max(decades, LEAST_DECADES), MOST_DECADES)
    sign = "≥" if check.bound == "at least" else "≤"
    verdict = f"{figure(check.value)}{check.unit} ({sign} {check.target:g})"
    return [
        _text(LABELS_END, y, check.what, 'text-anchor="end"'),
        f'<rect x="{min(end, TARGET_X):.1f}" y="{y - 10}" height="12" '
        f'width="{max(abs(end - TARGET_X), 1.5):.1f}" fill="{MET if check.is_met else MISSED}"/>',
        _text(max(end, TARGET_X) + 7, y, verdict),
    ]


def _axis(height: int) -> list[str]:
    parts = []
    for decades, label in ((-1, "10× worse"), (0, "target"), (1, "10× better")):
        x, colour = TARGET_X + decades * DECADE, "#d8dee4" if decades else FAINT
        parts.append(f'<path d="M{x} {TOP - 8}V{height - 8}" stroke="{colour}"/>')
        parts.append(_text(x, TOP - 14, label, f'text-anchor="middle" fill="{FAINT}"'))
    return parts


def draw(results: Sequence[Result]) -> str:
    rows, y = [], TOP - ROW // 2
    for result in results:
        checks = [check for check in result.checks if check.bound]
        if checks:
            y += ROW + 5
            rows.append(_text(LABELS_END, y, result.title, 'text-anchor="end" font-weight="bold"'))
        for check in checks:
            y += ROW
            rows += _bar(check, y)
    height, title = y + 16, "Each measurement against its target, on a logarithmic scale"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12" fill="{INK}">',
        '<rect width="100%" height="100%" fill="white"/>',
        _text(16, 24, title, 'font-size="15" font-weight="bold"'),
        *_axis(height),
        *rows,
        "</svg>",
    ]
    return "\n".join(parts) + "\n"
