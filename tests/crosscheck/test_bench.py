"""The benchmark's driver must notice a wrong answer, and must not call a missed target met."""

import json
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/bench"))

from driver import report  # noqa: E402
from driver.answers import Expected  # noqa: E402
from driver.processes import Failure  # noqa: E402
from driver.results import Check, Result, Timing  # noqa: E402

FIXTURE = Path(__file__).resolve().parents[1] / "fixtures/bench-result-1.json"


def write(path, results):
    lines = [json.dumps({"client_id": who, "result": result}) for who, result in results]
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ([("0", 1), ("1", 2.2)], "disagrees in 1 rows. Row 1"),
        ([("0", 2), ("1", 1)], "disagrees in 2 rows. Row 0"),
        ([("0", 1), ("1", "NaN")], "disagrees in 1 rows"),
        ([("0", 1)], r"a table of \(1, 1\), not \(2, 1\)"),
        ([("0", 1), ("0", 2)], "missing or repeated"),
    ],
)
def test_a_wrong_answer_fails_after_a_right_one(tmp_path, results, message):
    expected = Expected([1, 2], tolerance=0.1)
    expected.check("peer", write(tmp_path / "out.jsonl", [("1", 2.05), ("0", 1)]))
    with pytest.raises(Failure, match=message):
        expected.check("peer", write(tmp_path / "out.jsonl", results))


@pytest.mark.parametrize(
    ("bound", "value", "is_met"),
    [
        ("at least", 2, True),
        ("at least", 1.99, False),
        ("at most", 2, True),
        ("at most", 2.01, False),
    ],
)
def test_a_target_is_met_up_to_its_bound(bound, value, is_met):
    assert Check("speed", value, bound, 2).is_met == is_met


def test_saved_results_of_format_1_open():
    result = Result.load(FIXTURE)
    assert result.timings == {"floor": Timing(3, 1, 20, 10, 3)}
    assert result.checks == [Check("speed", 4, "at least", 3)]


def test_fedcast_is_held_against_itself_with_its_start_up():
    result = Result("workers")
    result.against_itself("two against one", "at least", 1.8, (Timing(5, 1), Timing(3, 1)))
    assert [(check.value, check.bound) for check in result.checks] == [
        (5 / 3, "at least"),
        (2, None),
    ]


BLANK_PAGE = "".join(
    f"<!-- bench:{name} -->\n<!-- /bench:{name} -->\n" for name in ("targets", "timings", "model")
)


@pytest.mark.parametrize(
    ("names", "scale", "flaw", "gap"),
    [
        (["a"], 1, {}, None),
        (["a", "b"], 1, {}, "Not measured: `b`."),
        (["a"], 0.5, {}, "The scale is 0.5."),
        (["a"], 1, {"has_failed": True}, "Failed: `a`."),
        (["a"], 1, {"is_partial": True}, "Without some peers or Kafka: `a`."),
    ],
)
def test_only_a_full_run_replaces_the_page(tmp_path, monkeypatch, names, scale, flaw, gap):
    page, saved = tmp_path / "performance.md", tmp_path / "saved"
    page.write_text(BLANK_PAGE)
    monkeypatch.setattr(report, "PAGE", page)
    Result("a", checks=[Check("speed", 4, "at least", 3)], **flaw).save(saved)
    said = report.write(saved, names, scale)
    written = saved / page.name if gap else page
    assert said == " ".join(filter(None, [f"Wrote {written}.", gap]))
    assert "1 of 1 targets are met" in written.read_text()
    assert (page.read_text() == BLANK_PAGE) == bool(gap)
    assert (tmp_path / "performance.svg").exists() != bool(gap)
