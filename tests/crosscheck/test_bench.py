"""The benchmark's report must not call a missed target met, nor hide what it lacks."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/bench"))

from driver import report  # noqa: E402
from driver.processes import Failure  # noqa: E402
from driver.results import Check, Result  # noqa: E402

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


@pytest.mark.parametrize(("value", "is_met"), [(2, True), (2.01, False), (float("nan"), False)])
def test_a_target_is_met_up_to_its_bound(value, is_met):
    assert Check("time", value, 2).is_met == is_met


def test_results_without_the_peers_start_up_are_not_reported():
    with pytest.raises(Failure, match="run its workload again"):
        Result.load(FIXTURES / "bench-result-1.json")


@pytest.fixture
def pages(tmp_path, monkeypatch):
    """Blank ones, and the sample's saved results beside them."""
    markers = {"PAGE": ["summary", "peers", "promises", "model"], "README": ["headlines"]}
    for page, names in markers.items():
        text = "".join(f"<!-- bench:{name} -->\nstale\n<!-- /bench:{name} -->\n" for name in names)
        (tmp_path / page).write_text(f"before\n{text}after\n")
        monkeypatch.setattr(report, page, tmp_path / page)
    Result.load(FIXTURES / "bench-result-2.json").save(tmp_path)
    return tmp_path


def test_the_report_names_the_fastest_peer_and_marks_missed_targets(pages):
    report.write(pages, ["sample"])
    page, readme = (pages / "PAGE").read_text(), (pages / "README").read_text()
    row = "| Sums | 3 s, 20 MB | Quick: 2 s, 400 MB | "
    assert f"{row}**1.5×** | 1× | Slow 0.5× (target 0.8×) |" in page
    assert "| Heap | embedded 90 MB, Kafka **300 MB** | 256 MB |" in page
    assert "2 of 4 targets are met on any.\n" in page
    assert f"{row}1.5× |" in readme
    for text in page, readme:
        assert text.startswith("before") and text.endswith("after\n") and "stale" not in text


def test_the_report_says_what_it_lacks(pages):
    Result("broken", "any", has_failed=True, notes=["Slow is left out."]).save(pages)
    report.write(pages, ["sample", "broken", "absent"])
    lacks = "`absent` was not measured. `broken` failed, and lacks rows. Slow is left out."
    assert lacks in (pages / "PAGE").read_text()
