"""Steps in a `before`, kept values and server_result, against models in Python."""

import contextlib
import copy
import json
import os
import sqlite3
import statistics
import subprocess
import uuid
from pathlib import Path

import pytest
from operating import Site, sql

STAGES = ["context", "fanout", "select", "map", "collect", "all"]
SKIP = ["--on-client-error", "skip"]

MEAN = {
    "name": "mean",
    "work": sql(
        "(<x=float64,shift=float64> -> <value=float64,weight=int64>)",
        "SELECT nullif(x, 13) + shift AS value, 1 AS weight FROM input",
    ),
    "aggregate": "mean",
    "update": sql(
        "(<shift=float64,mean=float64> -> <shift=float64,mean=float64>)", "SELECT * FROM input"
    ),
}
AROUND = "<shift=float64,mean=float64>"
SPREAD = {
    "form": "mapreduce",
    "initialize": sql("( -> float64)", "SELECT 0"),
    "before": [MEAN],
    "work": sql(
        f"(<x=float64,c={AROUND}> -> <value=float64,weight=int64>)",
        "SELECT (value + shift - mean) * (value + shift - mean) AS value, 1 AS weight FROM x, c",
    ),
    "aggregate": "mean",
    "update": sql(
        f"(<c={AROUND},v=float64> -> <state=float64,output=<mean=float64,variance=float64>>)",
        {
            "state": "SELECT shift + 1 FROM c",
            "output": "SELECT mean, value AS variance FROM c, v",
        },
    ),
}
CENTRED = {
    "form": "broadcast",
    "before": [MEAN],
    "client_processing": sql(
        f"(<c={AROUND},x=float64> -> float64)", "SELECT value + shift - mean FROM x, c"
    ),
    "server_result": sql(f"({AROUND} -> <mean=float64>)", "SELECT mean FROM input"),
}

# The state and the kept values are too large to ride in a message. A client of 13 fails in `draw`,
# one of 14 in the keys of `pick`, one of 15 in its work, and one of 16 in `train`.
STATE = "<n=int64,pad=str>"
KEPT = "<key=int32,visits=int64,pad=str>"
DRAWN = "<n=int64,total=int64>"
DRAW = {
    "name": "draw",
    "keeps": True,
    "work": sql(
        f"(<x=int64,s={STATE},visits=int64> -> <u=int64,kept={KEPT}>)",
        {
            "u": "SELECT nullif(x.value, 13) + n + visits.value FROM x, s, visits",
            "kept": "SELECT (x.value + n) % 7 AS key, visits.value AS visits, "
            "substr(pad, 1, 300) AS pad FROM x, s, visits",
        },
    ),
    "aggregate": "sum",
    "update": sql(
        f"(<s={STATE},total=int64> -> {DRAWN})", "SELECT n, value AS total FROM s, total"
    ),
}
PICK = {
    "name": "pick",
    "select": {
        "client_keys": sql(
            f"(<x=int64,c={DRAWN},kept={KEPT}> -> int32[?])",
            "SELECT key + 0 * nullif(value, 14) FROM x, kept",
        ),
        "max_key": sql(f"({DRAWN} -> int32)", "SELECT 6 FROM input"),
        "select_fn": sql(f"(<c={DRAWN},k=int32> -> int64)", "SELECT total % 11 * value FROM c, k"),
    },
    "work": sql(
        f"(<x=int64,c={DRAWN},slices=int64*,kept={KEPT}> -> int64)",
        "SELECT slices.value + visits + length(pad) + 0 * nullif(x.value, 15) FROM x, slices, kept",
    ),
    "aggregate": "sum",
    "update": sql(
        f"(<c={DRAWN},t=int64> -> int64[?])", "SELECT n FROM c UNION ALL SELECT * FROM t"
    ),
}
PADDED = f"'{'x' * 9000}' AS pad"
TRAIN = {
    "name": "train",
    "uses_client_state": True,
    "before": [DRAW, PICK],
    "work": sql(
        "(<x=int64,c=int64[?],visits=int64> -> <u=int64,visits=int64>)",
        "SELECT 1 + 0 * nullif(x.value, 16) AS u, visits.value + 1 AS visits FROM x, visits",
    ),
    "aggregate": "sum",
    "update": sql(
        f"(<c=int64[?],count=int64> -> <state={STATE},output=<picked=int64,count=int64>>)",
        {
            "state": f"SELECT sum(value) % 101 AS n, {PADDED} FROM c",
            "output": "SELECT c.value AS picked, count.value AS count FROM c, count "
            "WHERE c.rowid = 2",
        },
    ),
}
EVALUATE = {
    "name": "evaluate",
    "every": 2,
    "before": [
        {
            "name": "top",
            "work": sql(f"(<x=int64,s={STATE}> -> int64)", "SELECT value FROM x"),
            "aggregate": "max",
            "update": sql(
                f"(<s={STATE},t=int64> -> {DRAWN})", "SELECT n, value AS total FROM s, t"
            ),
        }
    ],
    "work": sql(f"(<x=int64,c={DRAWN}> -> int64)", "SELECT total - value + n FROM x, c"),
    "aggregate": "sum",
    "update": sql(
        f"(<c={DRAWN},t=int64> -> <state={STATE},output=int64>)",
        {"state": f"SELECT n, {PADDED} FROM c", "output": "SELECT value FROM t"},
    ),
}
EXPERIMENT = {
    "form": "steps",
    "initialize": sql(f"( -> {STATE})", f"SELECT 5 AS n, {PADDED}"),
    "client_state": {"initialize": sql("( -> int64)", "SELECT 0")},
    "steps": [TRAIN, EVALUATE],
}
FAILS_IN = {13: "draw.work", 14: "pick.client_keys", 15: "pick.work", 16: "train.work"}


def experiment(clients, cohorts, held_out=None):
    """Each round's line, the last `n`, and the clients' visits."""
    n, visits, lines = 5, {}, []
    for number, cohort in enumerate(cohorts, 1):
        left = [id for id in cohort if clients[id] != 13]
        total = sum(clients[id] + n + visits.get(id, 0) for id in left)
        left = [id for id in left if clients[id] not in (14, 15)]
        picked = sum(total % 11 * ((clients[id] + n) % 7) + visits.get(id, 0) + 300 for id in left)
        left = [id for id in left if clients[id] != 16]
        visits |= {id: visits.get(id, 0) + 1 for id in left}
        n = (n + picked) % 101
        output = {"train": {"picked": picked, "count": len(left)}}
        tested = held_out or [clients[id] for id in cohort]
        if number % 2 == 0 and tested:
            output["evaluate"] = sum(max(tested) - x + n for x in tested)
        lines.append({"round": number, "output": output})
    return lines, n, visits


def numbered(values):
    return {f"c{i}": x for i, x in enumerate(values)}


def write_lines(path, values):
    path.write_text("".join(json.dumps(value) + "\n" for value in values))
    return path


def write_clients(path, clients):
    return write_lines(path, ({"client_id": id, "data": x} for id, x in clients.items()))


def read_clients(path):
    return {line["client_id"]: line["data"] for line in map(json.loads, path.open())}


def attempt(site, *arguments, status):
    done = subprocess.run(site.command(*arguments), capture_output=True, text=True, timeout=90)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture
def local(build, tmp_path):
    """For commands without a queue, and runs on a temporary one."""
    (tmp_path / "local").mkdir()
    return Site(build, tmp_path / "local")


@pytest.fixture(params=["embedded", "kafka"])
def site(request, build, tmp_path):
    if request.param == "embedded":
        return Site(build, tmp_path, "--queue", tmp_path / "q")
    brokers = os.environ["FEDCAST_TEST_BROKERS"]
    return Site(build, tmp_path, "--brokers", brokers, "--namespace", f"b{uuid.uuid4().hex[:12]}")


def assert_replays(local, recording):
    for stage in STAGES:
        local.call("replay", recording, "--stage", stage)


def test_a_mean_and_then_a_variance_leave_only_the_state_and_the_output(local):
    clients = numbered([1.0, 2.0, 13.0, 6.0, 7.0])
    cohorts = [list(clients), [], ["c2"], ["c0", "c3"]]
    listed = write_lines(local.folder / "cohorts.jsonl", cohorts)
    state, recording = local.folder / "s.json", local.folder / "recording"
    run = ["run", *local.inputs("r", SPREAD, clients), "--rounds", 4, "--cohorts", listed, *SKIP]
    done = attempt(local, *run, "--state-out", state, "--record", recording, status=0)
    outputs = [json.loads(line)["output"] for line in done.stdout.splitlines()]
    assert outputs == [
        {"mean": 4, "variance": statistics.pvariance([1, 2, 6, 7])},
        None,
        None,
        {"mean": 4.5, "variance": statistics.pvariance([1, 6])},
    ]
    assert json.loads(state.read_text()) == 2
    assert done.stderr.count('skipped client "c2": mean.work: ') == 2
    assert "skipped 2 of 8 clients" in done.stderr
    assert_replays(local, recording)
    assert local.call(*run, "--out-format", "csv").splitlines()[:3] == [
        "round,mean,variance",
        "1,4.0,6.5",
        "2,,",
    ]


def test_a_private_step_skips_clients_for_the_steps_after_it(local):
    privacy = {"clip": 100, "noise_multiplier": 1e-6, "delta": 1e-6, "expected_clients": 2}
    inputs = local.inputs(
        "r", SPREAD | {"before": [MEAN | {"privacy": privacy}]}, numbered([1, 13, 5])
    )
    [line] = local.lines("run", *inputs, "--record", local.folder / "recording")
    assert line["output"] == pytest.approx({"mean": 3, "variance": 4}, abs=0.01)
    assert line["epsilon"] > 0
    assert_replays(local, local.folder / "recording")


def test_an_experiment_skips_each_client_once_and_replays(local):
    clients = numbered([13, 3, 14, 13, 13, 8, 15, 21, 16, 14, *range(20, 620), 13])
    expected, n, visits = experiment(clients, [list(clients)] * 2)
    state, states, recording = (local.folder / name for name in ("s.json", "k.jsonl", "recording"))
    inputs = local.inputs("r", EXPERIMENT, clients)
    saving = ["--state-out", state, "--client-state-out", states, "--record", recording]
    done = attempt(
        local, "run", *inputs, "--rounds", 2, "--shard-size", 300, *SKIP, *saving, status=0
    )
    assert [json.loads(line) for line in done.stdout.splitlines()] == expected
    assert json.loads(state.read_text()) == {"n": n, "pad": "x" * 9000}
    assert read_clients(states) == visits
    skipped = [line.split(": ")[1:4] for line in done.stderr.splitlines() if ": skipped c" in line]
    assert skipped == [
        [f"round {number}", f'skipped client "{id}"', FAILS_IN[x]]
        for number in (1, 2)
        for id, x in clients.items()
        if x in FAILS_IN
    ]
    assert_replays(local, recording)

    shown = local.call("replay", recording, "--client", "c5", "--round", 2, "--step", "pick")
    assert f'"key":{(8 + experiment(clients, [list(clients)])[1]) % 7},"visits":1,' in shown
    assert "pick.work" in local.call("replay", recording, "--client", "c6")
    assert "draw.work" in local.call("replay", recording, "--client", "c0", "--step", "train")

    changed = copy.deepcopy(EXPERIMENT)
    queries = changed["steps"][0]["before"][0]["work"]["query"]
    queries["kept"] = queries["kept"].replace("300", "299")
    other = local.inputs("other", changed, {})[0]
    for stage in ("map", "all"):
        differs = attempt(local, "replay", recording, "--job", other, "--stage", stage, status=1)
        assert 'step draw: client "c1": keeps' in differs.stdout + differs.stderr


def test_workers_carry_on_through_kills_and_an_extension(site):
    clients, held_out = numbered([3, 13, 8, 15, 21, 16, 14, 40, 2]), [4, 9, 30]
    cohorts = [[id for i, id in enumerate(clients) if (i + r) % 4 and r % 7] for r in range(1, 31)]
    inputs = [
        *site.inputs("r", EXPERIMENT, clients),
        *("--cohorts", write_lines(site.folder / "cohorts.jsonl", cohorts)),
        *("--clients-of", f"evaluate={write_clients(site.folder / 't.jsonl', numbered(held_out))}"),
        *("--shard-size", 2, "--save-every", 10, *SKIP),
    ]
    site.call("submit", *inputs, "--rounds", 20)
    status = site.status("r")
    assert [step["name"] for step in status["steps"]] == [
        "draw",
        "pick",
        "train",
        "top",
        "evaluate",
    ]
    assert "select holds" in status["waiting"]
    worker = ["worker", "--stage", "all", "--patience", "500ms"]
    with site.started(*worker):
        site.call("results", "r", "--wait")
        site.call("retry", "r", "--rounds", 30)
        state, states = site.folder / "s.json", site.folder / "k.jsonl"
        lines = site.lines(
            "results", "r", "--wait", "--state-out", state, "--client-state-out", states
        )
    expected, n, visits = experiment(clients, cohorts, held_out)
    assert lines == expected and read_clients(states) == visits
    assert json.loads(state.read_text())["n"] == n
    tenth = json.loads((site.folder / "s-10.json").read_text())
    assert tenth["n"] == experiment(clients, cohorts[:10], held_out)[1]
    status = site.status("r")
    assert status["clients_done"] + status["clients_failed"] == sum(map(len, cohorts)) + 15 * 3

    private = ["run", *(word if word != "r" else "p" for word in inputs), "--rounds", 30]
    for rounds in (3, 11):
        with site.started(*private) as run:
            for _ in range(rounds):
                run.stdout.readline()
    assert site.lines(*private) == expected


def test_a_failure_between_steps_saves_the_state_and_a_retry_begins_there(site):
    clients = numbered([3, 8, 15, 21])
    cohorts = [["c0", "c1"], ["c0", "c1", "c2", "c3"]]
    listed = write_lines(site.folder / "cohorts.jsonl", cohorts)
    state, states = site.folder / "s.json", site.folder / "k.jsonl"
    run = ["run", *site.inputs("r", EXPERIMENT, clients), "--cohorts", listed, "--rounds", 2]
    _, n, visits = experiment(clients, cohorts[:1])
    for _ in range(2):
        done = attempt(site, *run, "--state-out", state, "--client-state-out", states, status=1)
        assert 'round 2: step pick: client "c2": pick.work' in done.stderr
        assert "holds the state after 1 of 2 rounds" in done.stderr
        assert json.loads(state.read_text()) == {"n": n, "pad": "x" * 9000}
        assert read_clients(states) == visits
        site.call("retry", "r")
    assert site.status("r")["step"] == "pick"


def test_results_at_the_clients_and_at_the_server(site, local):
    clients = numbered([1.0, 13.0, 2.0, 9.0])
    shift = write_lines(site.folder / "shift.json", [10])
    inputs = [*site.inputs("r", CENTRED, clients), "--server", shift, "--shard-size", 1, *SKIP]
    site.call("submit", *inputs)
    assert site.status("r")["clients_total"] == 4
    with site.started("worker", "--stage", "all"):
        lines = site.lines("results", "r", "--wait")
    servers = {"round": 1, "output": {"mean": 14}}
    assert lines.pop() == servers and lines[1].pop("error").startswith("mean.work: ")
    assert lines == [
        {"client_id": "c0", "result": -3},
        {"client_id": "c1"},
        {"client_id": "c2", "result": -2},
        {"client_id": "c3", "result": 5},
    ]
    table = site.folder / "out.csv"
    assert site.lines("results", "r", "--out", table) == [servers]
    assert table.read_text().splitlines()[-1] == "c3,5.0,"
    assert "spoil" in attempt(site, "results", "r", "--out-format", "csv", status=2).stderr
    assert site.lines("topic", "output", "--run", "r")[-1]["values"]["data"] == [
        {"result": {"mean": 14}}
    ]

    recording = site.folder / "recording"
    site.call("record", "r", "--out", recording)
    assert_replays(local, recording)
    changed = CENTRED | {"server_result": sql(f"({AROUND} -> <mean=float64>)", "SELECT 1 AS mean")}
    other = local.inputs("other", changed, {})[0]
    differs = attempt(local, "replay", recording, "--job", other, status=1)
    assert "server_result" in differs.stdout + differs.stderr


def test_a_mean_of_no_clients_leaves_the_server_without_a_result(local):
    nobody = write_lines(local.folder / "cohorts.jsonl", [[]])
    shift = write_lines(local.folder / "shift.json", [10])
    run = ["run", *local.inputs("r", CENTRED, {"a": 1}), "--server", shift, "--cohorts", nobody]
    assert local.lines(*run) == [{"round": 1, "output": None}]


def test_a_step_before_looks_up_the_rows_that_its_owner_trains(local):
    """Each round adds the product of the rows to every row."""
    lookup = {"type": "<w=int64>", "table": "t"}
    times = sql("(<a=int64,b=int64> -> int64)", "SELECT a * b FROM input")
    totals = "<key=int32,w=int64>"
    product = {
        "name": "product",
        "keeps": True,
        "select": {
            "client_keys": sql("(<x=int32,c=<>> -> int32[?])", "SELECT value FROM x"),
            "lookup": lookup,
        },
        "work": sql(
            "(<x=int32,c=<>,rows=<w=int64>*> -> <u=int64,kept=int64>)",
            "SELECT w AS u, w AS kept FROM rows",
        ),
        "zero": sql("( -> int64)", "SELECT 1"),
        "accumulate": times,
        "merge": times,
        "report": sql("(int64 -> int64)", "SELECT * FROM input"),
        "update": sql("(<s=<>,r=int64> -> int64)", "SELECT * FROM r"),
    }
    write_back = sql(f"(<old=<w=int64>,new={totals}> -> <w=int64>)", "SELECT w FROM new")
    job = {
        "form": "mapreduce",
        "before": [product],
        "select": {
            "client_keys": sql("(<x=int32,c=int64> -> int32[?])", "SELECT x FROM input"),
            "lookup": lookup | {"write_back": write_back},
        },
        "work": sql(
            f"(<x=int32,c=int64,rows=<w=int64>*,kept=int64> -> {totals}*)",
            "SELECT x.value AS key, kept.value + c.value AS w FROM x, c, kept",
        ),
        "aggregate": "sum_by_key",
        "update": sql(
            f"(<c=int64,t={totals}*> -> <state=<>,output=int64>)", {"output": "SELECT * FROM c"}
        ),
    }
    with contextlib.closing(sqlite3.connect(local.db)) as db:
        db.executescript(
            "CREATE TABLE t (id INTEGER PRIMARY KEY, w); INSERT INTO t VALUES (0, 2), (1, 3)"
        )
    recording = local.folder / "recording"
    run = ["run", *local.inputs("r", job, numbered([0, 1])), "--db", local.db, "--rounds", 3]
    lines = local.lines(*run, "--record", recording)
    assert [line["output"] for line in lines] == [2 * 3, 8 * 9, 80 * 81]
    assert_replays(local, recording)


def test_a_stored_recording_that_ends_between_steps_replays(local):
    stored = Path(__file__).parents[1] / "fixtures" / "recording-before-v4"
    assert_replays(local, stored)
    _, n, _ = experiment(numbered([3, 8]), [["c0", "c1"]])
    shown = json.loads(local.call("replay", stored, "--client", "c2"))
    assert (shown["round"], shown["step"], shown["keys"]) == (2, "pick", [(15 + n) % 7])
    assert shown["error"].startswith("pick.work: ")


def test_a_server_result_needs_no_step_before_it(local):
    job = {
        "form": "broadcast",
        "client_processing": sql("(<s=int64,x=int64> -> int64)", "SELECT s * x FROM input"),
        "server_result": sql("(int64 -> int64)", "SELECT 100 / value FROM input"),
    }
    inputs = local.inputs("r", job, {"a": 2})
    four, zero = (write_lines(local.folder / f"{n}.json", [n]) for n in (4, 0))
    assert local.lines("run", *inputs, "--server", four) == [
        {"client_id": "a", "result": 8},
        {"round": 1, "output": 25},
    ]
    out = local.folder / "out.jsonl"
    done = attempt(local, "run", *inputs, "--server", zero, "--out", out, status=1)
    assert "server_result: " in done.stderr and not out.exists()


def test_a_job_without_work_takes_no_clients(site, local):
    update = {"state": "SELECT 2 * value FROM n", "output": "SELECT value + 1 FROM n"}
    job = {
        "form": "mapreduce",
        "update": sql("(<n=int64,nothing=<>> -> <state=int64,output=int64>)", update),
    }
    path, *clients = site.inputs("r", job, {"a": []})
    run = ["run", path, "--server", write_lines(site.folder / "n.json", [3]), "--rounds", 3]
    done = attempt(site, *run, "--record", site.folder / "recording", status=0)
    assert [json.loads(line)["output"] for line in done.stdout.splitlines()] == [4, 7, 13]
    assert done.stderr == ""
    assert "no work for clients" in attempt(site, *run, *clients, status=2).stderr
    assert_replays(local, site.folder / "recording")
    assert "update" in local.call("plan", path)


def test_without_initialize_every_client_is_given_its_state(local):
    clients = numbered([3, 8, 21])
    inputs = ["run", *local.inputs("r", EXPERIMENT | {"client_state": {}}, clients)]
    assert "give --client-state" in attempt(local, *inputs, status=2).stderr
    given = write_clients(local.folder / "k.jsonl", {"c0": 0, "c2": 0})
    done = attempt(local, *inputs, "--client-state", given, status=1)
    assert 'client "c1": --client-state has no state for it' in done.stderr
    lines = local.lines(*inputs, "--client-state", given, *SKIP)
    assert lines == experiment(clients, [["c0", "c2"]])[0]


def test_the_plan_names_the_steps_and_only_their_owner_takes_clients(local):
    job, _, clients, *_ = local.inputs("r", EXPERIMENT, {"a": 1})
    plan = local.call("plan", job)
    assert plan.startswith("A round runs draw, then pick, then train, then top (every 2 rounds)")
    assert f"draw: what each client keeps {KEPT}\n" in plan
    assert f"draw: for the next step {DRAWN}\n" in plan
    assert "pick.select_fn" in local.call("summary", job)
    run = ["run", job, "--clients", clients, "--clients-of", f"top={clients}"]
    assert "top has the clients of evaluate" in attempt(local, *run, status=2).stderr
