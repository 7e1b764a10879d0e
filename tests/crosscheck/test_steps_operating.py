"""What `plan`, `doctor`, `status`, `topic` and the dashboard say of a job of steps."""

import pytest
from operating import Site, sql, until
from test_dashboard import api, get, serving

ROUNDS = 530
TRAIN = {
    "name": "train",
    "aggregate": "sum",
    "work": sql("(<data=int64,n=int64> -> int64)", "SELECT data FROM input"),
    "update": sql(
        "(<n=int64,total=int64> -> <state=int64,output=<n=int64>>)",
        {"state": "SELECT n + 1 FROM input", "output": "SELECT n + 1 AS n FROM input"},
    ),
}
# Its data is as wide as train's, so a page of one would decode as the other's.
EVALUATE = {
    "name": "evaluate",
    "every": 10,
    "aggregate": "sum",
    "prepare": sql("(int64 -> float64)", "SELECT value / 2.0 FROM input"),
    "work": sql("(<data=float64,half=float64> -> float64)", "SELECT data * half FROM input"),
    "update": sql(
        "(<n=int64,total=float64> -> <state=int64,output=<accuracy=float64>>)",
        {"state": "SELECT n FROM input", "output": "SELECT total AS accuracy FROM input"},
    ),
}
JOB = {"form": "steps", "initialize": sql("( -> int64)", "SELECT 0"), "steps": [TRAIN, EVALUATE]}


@pytest.fixture
def site(build, tmp_path):
    site = Site(build, tmp_path, "--queue", tmp_path / "q")
    held_out = tmp_path / "held_out.jsonl"
    held_out.write_text('{"client_id": "t", "data": 0.5}\n')
    inputs = site.inputs("r", JOB, {"a": 1, "b": 2})
    site.job, site.run = inputs[0], [*inputs, "--clients-of", f"evaluate={held_out}"]
    return site


def test_the_plan_and_the_doctor_name_the_steps(build, site):
    no_queue = Site(build, site.job)
    plan = no_queue.call("plan", site.job)
    assert plan.startswith("A round runs train, then evaluate (every 10 rounds).\n")
    assert "evaluate: context float64\n" in plan and "select" not in plan
    assert "evaluate.prepare loads" in no_queue.call("doctor", site.job)


def test_a_type_for_stored_clients_needs_a_step_where_steps_differ(site):
    add = ["data", "add", "set", "--job", site.job, "--clients", site.job / "clients.jsonl"]
    site.call(*add, status=2)
    site.call(*add, "--step", "test", status=2)
    site.call(*add, "--step", "evaluate")
    assert site.lines("data", "show", "set", "--json")[0]["type"] == "float64"


def test_status_counts_each_steps_clients_from_the_first_round(site):
    site.call("submit", *site.run, "--first-round", 10, "--rounds", 11)
    status = site.status("r")
    assert (status["clients_total"], status["round"], status["step"]) == (2 * 11 + 2, 10, "train")
    assert [(s["name"], s["total"], s["own_clients"]) for s in status["steps"]] == [
        ("train", 11, None),
        ("evaluate", 2, 1),
    ]
    site.call("retry", "r", "--rounds", 21)
    assert site.status("r")["clients_total"] == 2 * 21 + 3


def test_topics_are_decoded_with_each_steps_types(site):
    site.call("run", *site.run, "--first-round", 10, "--rounds", 2, "--keep")
    pages = [r["values"] for r in site.lines("topic", "clients") if "values" in r]
    assert sorted(pages, key=len) == [
        {"clients": [{"client_id": "a", "data": 1}, {"client_id": "b", "data": 2}]},
        {"step": "evaluate", "clients": [{"client_id": "t", "data": 0.5}]},
    ]
    contexts = [r for r in site.lines("topic", "contexts") if r["kind"] == "Context"]
    assert {(r["round"], r["step"]): r["values"]["context"] for r in contexts} == {
        (10, "train"): 0,
        (10, "evaluate"): 0.5,
        (11, "train"): 1,
    }
    assert [r["values"]["data"][0]["result"] for r in site.lines("topic", "output")] == [
        {"train": {"n": 1}, "evaluate": {"accuracy": 0.25}},
        {"train": {"n": 2}},
    ]
    assert site.status("r")["latest_output"] == {"train": {"n": 2}}


def test_a_step_that_is_not_always_due_keeps_its_own_points(site, browser):
    site.call("run", *site.run, "--rounds", 20)
    with serving(site) as url:
        until(lambda: api(url, "runs/r/curves").get("rounds") == [*range(1, 21)])
        site.call("run", *site.run, "--rounds", ROUNDS)
        until(lambda: api(url, "runs/r/curves")["rounds"][-1] == ROUNDS)
        thinned, due = [*range(1, ROUNDS, 2), ROUNDS], [*range(10, ROUNDS + 1, 10)]
        report = api(url, "runs/r/curves")
        assert report["rounds"] == thinned and report["curves"][0]["values"] == thinned
        assert report["curves"][1:] == [
            {"name": "evaluate.accuracy", "rounds": due, "values": [n / 4 for n in due]}
        ]
        rows = get(url, "/api/runs/r/metrics.csv").text.splitlines()
        assert [rows[0], *rows[9:11]] == ["round,train.n,evaluate.accuracy", "9,9,", "10,10,2.5"]
        assert f"fedcast_rounds_total {ROUNDS}\n" in get(url, "/metrics").text
        browser.open(f"{url}#r?round=11", "none in round 11")
    assert {"evaluate.work", "10 rounds", "53 of 53", "1 of its own"} <= set(browser.texts("td"))
    assert len(browser.texts('[data-name="evaluate.accuracy"] circle')) == len(due)
