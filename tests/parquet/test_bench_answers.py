"""The benchmark's driver must notice a wrong answer, in every form in which it gets one."""

import json
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/bench"))

from driver.answers import Expected, read  # noqa: E402
from driver.processes import Failure  # noqa: E402


def write(path, results):
    lines = [json.dumps({"client_id": who, "result": result}) for who, result in results]
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ([("0", 1), ("1", 2.2)], "disagrees in 1 rows. Row 1"),
        ([("0", 2), ("1", 1)], "disagrees in 2 rows. Row 0"),
        ([("0", 1), ("1", None)], "disagrees in 1 rows"),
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
    ("name", "text", "member"),
    [
        ("peer.jsonl", '{"client_id":1,"n":3,"x":4.5}\n{"client_id":0,"n":1,"x":2}', ()),
        ("ours.csv", "client_id,n,x\n1,3,4.5\n0,1,2\n", ()),
        ("ours.json", '[{"client_id":"1","result":[3,4.5]},{"client_id":"0","result":[1,2]}]', ()),
        (
            "rounds.jsonl",
            '{"round":1,"output":{"a":0,"b":[{"k":1,"v":2}]}}\n'
            '{"round":2,"output":{"a":0,"b":[{"k":3,"v":4.5}]}}',
            ("b",),
        ),
    ],
)
def test_results_become_rows_in_the_order_of_their_ids(tmp_path, name, text, member):
    (tmp_path / name).write_text(text)
    assert read(tmp_path / name, member).tolist() == [[1, 2], [3, 4.5]]
