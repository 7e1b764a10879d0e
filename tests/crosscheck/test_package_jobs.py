"""Jobs that the Python package makes of functions, against plain NumPy loops."""

import json
import random
import re
import subprocess
import sys

import numpy as np
import pytest
from package_rig import ENVIRONMENT, PROGRAM, ROOT, fedcast, python

RANDOM = np.random.default_rng(1)
CLIENTS = {
    f"c{i}": {"x": (x := RANDOM.normal(size=(3 + i, 4))), "y": x @ [1, -2, 3, 0.5]}
    for i in range(20)
}


def gradient(data, weights):
    error = data["x"] @ weights - data["y"]
    return {"value": data["x"].T @ error / len(error), "weight": len(error)}


def descend(weights, mean):
    return weights - 0.3 * mean, {"norm": np.linalg.norm(mean)}


def regression(**more):
    return fedcast.mapreduce(
        gradient, descend, aggregate="mean", state=np.zeros(4), sample=CLIENTS["c0"], **more
    )


def descended(rounds):
    x, y = (np.concatenate([data[name] for data in CLIENTS.values()]) for name in "xy")
    weights = np.zeros(4)
    for _ in range(rounds):
        weights -= 0.3 * x.T @ (x @ weights - y) / len(y)
    return weights


def test_rounds_equal_a_plain_loop_and_stop():
    job = regression(stop=lambda weights: weights[2] > descended(4)[2] + 1e-9)
    assert (job.server_type, job.data_type) == ("float64[4]", "<x=float64[?,?],y=float64[?]>")
    results = fedcast.run(job, CLIENTS, rounds=50)
    assert [outcome.round for outcome in results] == [1, 2, 3, 4, 5]
    np.testing.assert_allclose(results.state, descended(5), rtol=1e-12)
    assert list(results.to_dict()) == ["round", "norm"]


def test_a_saved_job_runs_under_the_command_with_the_same_bits(tmp_path):
    job = regression()
    job.save(tmp_path / "job")
    with pytest.raises(fedcast.InputError, match="not an empty folder"):
        job.save(tmp_path / "job")
    fedcast.write_clients(tmp_path / "clients.avro", CLIENTS)
    command = "run job --server job/server.json --clients clients.avro --rounds 2"
    printed = subprocess.check_output(
        [PROGRAM, *command.split()], cwd=tmp_path, env={"FEDCAST_PYTHON": sys.executable}
    )
    outputs = [json.loads(line)["output"] for line in printed.splitlines()]
    loaded = fedcast.load_job(tmp_path / "job")
    assert outputs == fedcast.run(loaded, CLIENTS, rounds=2, server=np.zeros(4)).outputs


def test_broadcast_with_a_context_select_and_the_call(monkeypatch):
    monkeypatch.setenv("FEDCAST_PYTHON", "/no/such/python")
    job = fedcast.broadcast(
        lambda tax, basket, prices: (prices.sum() * tax, fedcast.call().client_id, sys.prefix),
        server={"prices": [1.5, 2.0, 4.0], "tax": 2.0},
        context=lambda server: server["tax"],
        select=fedcast.Select(
            lambda _, basket: basket, lambda server, key: server["prices"][key], max_key=2
        ),
        sample=[0, 1],
    )
    results = fedcast.run(job, {"ada": [2, 2, 0], 7: [], "bad": [3]}, on_client_error="skip")
    assert results.by_client == {"ada": (19, "ada", sys.prefix), "7": (0, "7", sys.prefix)}
    [skipped] = results.skipped
    assert skipped.client_id == "bad" and "key 3" in skipped.error
    assert results.to_dict()["0"] == [19, 0, None]


def test_steps_with_client_state_own_clients_and_a_custom_aggregate():
    longest = fedcast.Aggregate(
        lambda: "", lambda a, b: max(a, b, key=len), lambda a, b: max(a, b, key=len), str.upper
    )
    job = fedcast.steps(
        [
            fedcast.Step(
                "count-up",
                lambda x, _, visits: (x * visits, visits + 1),
                lambda total, more: (total + more, more),
                uses_client_state=True,
            ),
            fedcast.Step(
                "words",
                lambda word, total: word * total,
                lambda total, word: (total, word),
                longest,
                every=2,
                sample="a",
                needs_own_clients=True,
            ),
        ],
        state=lambda: 0,
        client_state=0,
        sample=1,
    )
    with pytest.raises(fedcast.InputError, match="words needs clients of its own"):
        fedcast.run(job, [1, 2])
    results = fedcast.run(job, [1, 2], clients_of={"words": ["a", "bc"]}, rounds=3)
    assert results.outputs == [{"count-up": 0}, {"count-up": 3, "words": "BCBCBC"}, {"count-up": 6}]
    assert results.state == 9
    assert results.to_dict()["words"] == [None, "BCBCBC", None]


def test_a_table_trains_through_lookup_and_write_back(tmp_path):
    np.save(tmp_path / "rows.npy", np.array([[1, 1], [2, 2], [3, 3]], np.float32))
    subprocess.run([PROGRAM, "db", "import", "rows.npy", "--db", "db"], cwd=tmp_path, check=True)
    job = fedcast.mapreduce(
        lambda keys, _, rows: {"key": keys, "more": rows},
        lambda state, totals: (state, totals["more"][:, 0]),
        aggregate="sum_by_key",
        select=fedcast.Select(
            lambda keys, _: keys,
            lookup={"type": "float32[2]", "table": "rows"},
            write_back=lambda row, total: row + total["more"],
        ),
        sample=[0],
    )
    results = fedcast.run(job, [[0, 2], [2]], db=tmp_path / "db", rounds=2)
    assert [output.tolist() for output in results.outputs] == [[1, 6], [2, 18]]


def test_sql_and_stated_types_stand_beside_functions():
    job = fedcast.mapreduce(
        fedcast.sql("(<xs=int64[?],c=<>> -> int64)", "SELECT sum(value) FROM xs"),
        fedcast.returns("<<>,int64?>", lambda state, total: (state, total if total > 5 else None)),
        data_type="int64[?]",
    )
    results = fedcast.run(job, [[1, 2], [4]], rounds=2, cohorts=[[0, 1], [1]])
    assert results.outputs == [7, None]


def test_a_private_state_brings_what_was_spent(tmp_path):
    privacy = {"clip": 1.0, "noise_multiplier": 2.0, "delta": 1e-5}
    job = regression(privacy=privacy)
    first = fedcast.run(job, CLIENTS, rounds=2)
    more = fedcast.run(job, CLIENTS, rounds=3, server=first.state.copy())
    asked = "epsilon --noise-multiplier 2 --sample-rate 1 --delta 1e-5 --rounds"
    spent = [float(subprocess.check_output([PROGRAM, *asked.split(), n])) for n in "25"]
    assert [first.epsilon, more.epsilon] == spent
    assert first.to_dict()["epsilon"][1] == spent[0]
    assert fedcast.run(job, CLIENTS, rounds=2).epsilon == spent[0]


def test_a_broadcast_job_may_have_a_result_at_the_server_too(tmp_path):
    def query(type_, text):
        return {"type": type_, "engine": "sql", "query": text}

    total = {
        "name": "total",
        "work": query("(<x=int64,c=<>> -> int64)", "SELECT value FROM x"),
        "aggregate": "sum",
        "update": query("(<s=<>,r=int64> -> int64)", "SELECT value FROM r"),
    }
    job = {
        "format": 1,
        "form": "broadcast",
        "before": [total],
        "client_processing": query("(<t=int64,x=int64> -> int64)", "SELECT t - x FROM input"),
        "server_result": query("(int64 -> int64)", "SELECT value FROM input"),
    }
    (tmp_path / "job.json").write_text(json.dumps(job))
    results = fedcast.run(tmp_path, [1, 2, 4], out=tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split()[1:] == ["0,6,", "1,5,", "2,3,"]
    assert results.to_dict() == {"client_id": ["0", "1", "2"], "result": [6, 5, 3]}
    assert results.outputs == results.to_dict("rounds")["output"] == [7]


def test_defining_a_job_changes_nothing_of_the_callers():
    seen, sample = [], np.ones(2)

    def work(_, data):
        seen.append(random.random() + np.random.rand())
        data *= 2
        return len(seen)

    before = random.getstate(), np.random.get_state()[1].tolist()
    fedcast.broadcast(work, sample=sample)
    assert before == (random.getstate(), np.random.get_state()[1].tolist())
    assert seen == [] and sample.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sample": None}, "give sample="),
        ({"sample": {"a,b": 1}}, "cannot name a field"),
        ({"sample": {1: 2}}, "must be str"),
        ({"sample": {"x": []}}, r"sample: x: \[\] does not show a type"),
        ({"work": lambda *_: None}, "the result of work for the sample: None does not show"),
        ({"work": lambda *_: {"a": object()}}, "a: no type holds"),
        ({"work": 3}, "work must be a function"),
        ({"work": lambda *_: "text", "update": lambda state, _: (state, ())}, "sum"),
        ({"work": lambda x, _: x["y"]}, "work failed on the sample, with IndexError"),
        ({"aggregate": "mean"}, 'expected {"value"'),
        ({"aggregate": "sum_by_key"}, "expected columns or a list of rows"),
        ({"aggregate": "median"}, "median"),
        ({"update": lambda state, total: total}, r"expected \(state, output\)"),
        ({"state": 0}, "the state: expected int64, but got float64; give the first"),
        ({"client_state": 0, "work": lambda *_: 1}, r"expected \(update, client_state\)"),
        ({"privacy": {"clip": 1}}, "noise_multiplier"),
    ],
)
def test_mistakes_are_named(arguments, message):
    good = {"work": lambda x, _: x, "update": lambda s, total: (s + total, ()), "state": 0.0}
    with pytest.raises(fedcast.InputError, match=message):
        fedcast.mapreduce(**{**good, "sample": 1.5, **arguments})


def test_a_failing_client_is_named_and_its_traceback_shows_the_line(capfd):
    def invert(_, number):
        return 1 / int(number)

    with pytest.raises(fedcast.RunFailed, match='"zero".*ZeroDivisionError'):
        fedcast.run(fedcast.broadcast(invert, sample=1), {"one": 1, "zero": 0})
    assert "return 1 / int(number)" in capfd.readouterr().err


def test_a_recording_replays_and_shows_what_a_change_does(tmp_path):
    fedcast.run(regression(), CLIENTS, rounds=2, record=tmp_path / "recording")
    fedcast.replay(tmp_path / "recording", regression())
    values = fedcast.replay(tmp_path / "recording", client="c3", round=2)
    np.testing.assert_allclose(values["context"], descended(1))
    assert values["result"]["weight"] == 6

    def nudged(weights, mean):
        return descend(weights, mean * (1 + 1e-9))

    changed = fedcast.mapreduce(
        gradient, nudged, aggregate="mean", state=np.zeros(4), sample=CLIENTS["c0"]
    )
    fedcast.replay(tmp_path / "recording", changed, tolerance=1e-6)
    with pytest.raises(AssertionError, match="round 1") as raised:
        fedcast.replay(tmp_path / "recording", changed)
    assert "output.norm" in [each.field for each in raised.value.differences]


def test_importing_needs_no_framework_and_no_library():
    check = (
        "import sys, fedcast; assert 'numpy' not in sys.modules; from fedcast import *;"
        "assert not {'tensorflow', 'torch', 'pyarrow', 'pandas'} & set(sys.modules);"
        "fedcast.load_job('job')"
    )
    environment = ENVIRONMENT | {"FEDCAST_LIBRARY": "/no/such/library"}
    ran = subprocess.run([sys.executable, "-c", check], env=environment, capture_output=True)
    assert b"Error: cannot load fedcast's C library" in ran.stderr


def test_the_manuals_examples_hold(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.S)
    program = "\n".join([*blocks, "test_the_estimate_is_as_it_was()"])
    assert python(tmp_path, program) == "1 8.0\n2 4.0\n3 2.0\n"
