"""Private steps, against NumPy and the closed form of the Gaussian mechanism's epsilon."""

import csv
import json
import math
import random
import signal
import sqlite3
import struct
from collections import Counter
from contextlib import closing
from statistics import NormalDist

import consumer
import fastavro
import numpy as np
import pytest
from user_topics import World, wait_for

on_both_queues = pytest.mark.parametrize("w", ["kafka", "embedded"], indirect=True)

DELTA = 1e-5
FAINT = 1e-4  # A noise multiplier that leaves four digits to compare.


@pytest.fixture
def w(build, tmp_path, request):
    world = World(build, tmp_path, getattr(request, "param", "embedded"))
    yield world
    world.close()


def write(w, name, *lines):
    (w.folder / name).write_text("".join(json.dumps(line) + "\n" for line in lines))


def give(w, values, name="c.jsonl"):
    write(w, name, *({"client_id": f"c{i}", "data": value} for i, value in enumerate(values)))


def sql(signature, query):
    return {"type": signature, "engine": "sql", "query": query}


def private(clip=1.0, noise=FAINT, **more):
    return {"clip": clip, "noise_multiplier": noise, "delta": DELTA} | more


def step(privacy, work="x", dtype="float64", aggregate="sum", **more):
    """Each client sends one number, and the output is the aggregate."""
    sent = f"<value={dtype},weight=float64>" if aggregate == "mean" else dtype
    update = "SELECT s + 1 AS state, r AS output FROM input"
    parts = {
        "work": sql(f"(<x=float64,s=int64> -> {sent})", f"SELECT {work} FROM input"),
        "aggregate": aggregate,
        "update": sql(f"(<s=int64,r={dtype}> -> <state=int64,output={dtype}>)", update),
    }
    return parts | more | ({"privacy": privacy} if privacy else {})


START = {"format": 1, "initialize": sql("( -> int64)", "SELECT 0")}


def job(*arguments, **keywords):
    return START | {"form": "mapreduce"} | step(*arguments, **keywords)


def steps(*listed):
    return START | {"form": "steps", "steps": listed}


def echo(kind, privacy, aggregate="sum"):
    """Each client sends its data as it is."""
    return {
        "format": 1,
        "form": "mapreduce",
        "work": sql(f"(<x={kind},c=<>> -> {kind})", "SELECT * FROM x"),
        "aggregate": aggregate,
        "privacy": privacy,
        "update": sql(
            f"(<s=<>,r={kind}> -> <state=<>,output={kind}>)", {"output": "SELECT * FROM r"}
        ),
    }


def run(w, definition, *options, **expected):
    write(w, "job.json", definition)
    printed = w.run("run", "job.json", "--clients", "c.jsonl", *options, **expected)
    return [json.loads(line) for line in printed.splitlines()]


def epsilons(lines):
    return [line["epsilon"] for line in lines]


def gaussian_epsilon(*multipliers, delta=DELTA):
    """Of their composition: Balle and Wang (2018), theorem 8."""
    mu = math.sqrt(sum(z**-2 for z in multipliers))
    low, high = 0, 300

    def below(x):
        return math.erfc(-x / math.sqrt(2)) / 2

    for _ in range(60):
        e = (low + high) / 2
        passes = below(mu / 2 - e / mu) - math.exp(e) * below(-mu / 2 - e / mu) <= delta
        low, high = (low, e) if passes else (e, high)
    return pytest.approx(high * (1 + 1e-5), rel=1.01e-5)


def sampled_epsilon(w, noise, rate, rounds):
    """From the command, which has its own cross-checks."""
    queue, w.queue = w.queue, []
    options = ["--noise-multiplier", noise, "--sample-rate", rate, "--rounds", rounds]
    printed = w.run("epsilon", *options, "--delta", DELTA)
    w.queue = queue
    return pytest.approx(float(printed), rel=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_the_whole_update_is_clipped_as_one_vector(w, seed):
    rng = np.random.default_rng(seed)
    clip = float(rng.choice([40.0, 300.0, 2000.0]))
    names = ["a", "b", "c", "d"]
    data = rng.normal(size=(60, 4)) * 10 ** rng.uniform(0, 3, size=(60, 1))
    data[:, 0] = data[:, 0].astype(np.float32)
    data[:, 2] = data[:, 2].round()
    data[:, 3] = data[:, 3].astype(np.float16)
    data[7, 1] = -1e300
    give(w, [dict(zip(names, row, strict=True)) | {"c": int(row[2])} for row in data])
    kind = "<a=float32,b=float64,c=int32,d=float16>"
    [line] = run(w, echo(kind, private(clip)), "--shard-size", 7)
    lengths = np.hypot.reduce(data, axis=1, keepdims=True)
    total = (data * np.minimum(1, clip / lengths)).sum(axis=0)
    rounding = [0, 0, 0.5, abs(total[3]) / 2**10]
    errors = np.abs([line["output"][name] for name in names] - total)
    assert (errors <= np.add(rounding, 6 * clip * FAINT)).all()


def test_a_total_beyond_its_dtype_is_the_nearest_that_fits(w):
    give(w, [{"a": 100, "b": -100, "c": 60000, "d": 0}] * 3)
    kind = "<a=int8,b=int8,c=float16,d=uint8>"
    for line in run(w, echo(kind, private(1e5, 1e-9)), "--rounds", 12):
        assert [line["output"][name] for name in "abc"] == [127, -127, pytest.approx(65504, 1e-4)]
        assert 0 <= line["output"]["d"] < 40


@pytest.mark.parametrize(
    ("options", "privacy", "divisor"),
    [
        ([], {}, 40),
        (["--cohort", 8], {}, 8),
        (["--sample-rate", 0.05], {}, 2),
        (["--sample-rate", 0.05], {"expected_clients": 5}, 5),
    ],
)
def test_a_mean_ignores_weights_and_who_took_part(w, options, privacy, divisor):
    give(w, [i / 40 for i in range(40)])
    mean = job(private(**privacy), "x AS value, 7 * x - 3 AS weight", aggregate="mean")
    write(w, "key", "k" * 40)
    options = [*options, "--rounds", 30, "--key-file", "key", "--cohorts-out", "cohorts"]
    lines = run(w, mean, *options)
    cohorts = [json.loads(line) for line in (w.folder / "cohorts").read_text().splitlines()]
    assert ([] in cohorts) == ("--sample-rate" in options)
    for line, cohort in zip(lines, cohorts, strict=True):
        total = sum(int(name[1:]) / 40 for name in cohort)
        assert line["output"] == pytest.approx(total / divisor, abs=6 * FAINT / divisor)


@on_both_queues
def test_failing_clients_count_as_zero_and_no_output_lists_them(w):
    give(w, [0.5, 0, 0.25, 1e308, 0])
    fragile = job(private(), "x * x / x")
    said = "counted as zero"
    [line] = run(w, fragile, "--run-id", "r", "--keep", "--shard-size", 2, says=said)
    assert line == {"round": 1, "output": pytest.approx(0.75, abs=1e-3), "epsilon": line["epsilon"]}
    assert json.loads(w.run("status", "r", "--json"))["clients_failed"] == 3
    if "--brokers" in w.queue:
        [record] = consumer.read_topic(w.brokers, f"{w.name}.output")
        output = consumer.decode_message(record)[1]
        assert output["epsilon"] == line["epsilon"] and b"c1" not in output["data"]
    give(w, [0] * 12)
    assert abs(run(w, fragile, says=said)[0]["output"]) < 1e-3


def test_only_a_secret_sample_lowers_epsilon(w):
    give(w, [1] * 50)
    noisy = job(private(noise=2))
    whole = [gaussian_epsilon(*[2] * n) for n in (1, 2, 3)]
    assert epsilons(run(w, noisy, "--rounds", 3)) == whole
    assert epsilons(run(w, noisy, "--rounds", 3, "--cohort", 5, says="not secret")) == whole
    write(w, "cohorts", ["c1"], [], ["c2"])
    assert epsilons(run(w, noisy, "--rounds", 3, "--cohorts", "cohorts", says="secret")) == whole
    sampled = epsilons(run(w, noisy, "--rounds", 3, "--sample-rate", 0.1))
    assert sampled == [sampled_epsilon(w, 2, 0.1, n) for n in (1, 2, 3)]


def test_steps_compose_and_plain_ones_are_named(w):
    give(w, [1] * 50)
    a, b = step(private(noise=3), name="a"), step(private(noise=4), name="b")
    mixed = steps(a, step(None, name="peek"), b | {"every": 2})
    lines = run(w, mixed, "--rounds", 3, says="does not cover the output of peek")
    assert epsilons(lines) == [gaussian_epsilon(*z) for z in ([3], [3, 3, 4], [3, 3, 4, 3])]

    # In one sample they are one release, which spends more than two samples would.
    [shared] = epsilons(run(w, steps(a, b), "--sample-rate", 0.1))
    assert shared == sampled_epsilon(w, 2.4, 0.1, 1)
    run(w, mixed, "--sample-rate", 0.1, says="shows who is in the sample")
    give(w, [1] * 3, "own.jsonl")
    [apart] = epsilons(run(w, steps(a, b), "--sample-rate", 1e-6, "--clients-of", "b=own.jsonl"))
    assert apart == pytest.approx(gaussian_epsilon(4).expected, rel=0.01)


@on_both_queues
def test_max_epsilon_ends_the_run_before_it_is_passed(w):
    give(w, [1] * 5)
    most = gaussian_epsilon(*[2] * 4).expected - 0.01
    bounded = job(private(noise=2, max_epsilon=most))
    options = ["--run-id", "r", "--state-out", "s.json"]
    assert len(run(w, bounded, *options, "--rounds", 2)) == 2
    lines = run(w, bounded, *options, "--rounds", 9, says="would pass max_epsilon")
    assert epsilons(lines) == [gaussian_epsilon(*[2] * n) for n in (1, 2, 3)]
    assert run(w, bounded, *options, "--rounds", 20, says="max_epsilon ended") == lines
    run(w, bounded, "--server", "s.json", status=2, says="max_epsilon is")
    w.run("gc", "r")
    assert json.loads(w.run("status", "r", "--json"))["epsilon"] == lines[-1]["epsilon"]


@pytest.mark.parametrize("state", ["s.json", "s.safetensors"])
def test_a_run_that_goes_on_from_a_file_carries_what_was_spent(w, state):
    give(w, [1] * 5)
    run(w, job(private(noise=2)), "--rounds", 3, "--state-out", state, "--save-every", 2)
    other = job(private(noise=5))
    again = ["--server", state, "--state-out", state]
    assert epsilons(run(w, other, *again)) == [gaussian_epsilon(2, 2, 2, 5)]
    assert epsilons(run(w, other, *again, "--first-round", 1)) == [gaussian_epsilon(2, 2, 2, 5, 5)]
    earlier = state.replace(".", "-2.")
    assert epsilons(run(w, other, "--server", earlier)) == [gaussian_epsilon(2, 2, 5)]


def test_rounds_before_the_first_count_unless_the_state_says_that_they_were_plain(w):
    give(w, [1] * 5)
    noisy = job(private(noise=2))
    assert epsilons(run(w, noisy, "--first-round", 3)) == [gaussian_epsilon(2, 2, 2)]
    run(w, job(None), "--rounds", 2, "--state-out", "public.safetensors")
    assert epsilons(run(w, noisy, "--server", "public.safetensors")) == [gaussian_epsilon(2)]


def test_a_round_that_failed_after_a_private_step_counts_in_the_saved_state(w):
    give(w, [1] * 5)
    failing = step(None, "x / (s - 3)", name="b")
    first = step(private(noise=2), name="a")
    run(w, steps(first, failing), "--rounds", 2, "--state-out", "s.json", status=1)
    lines = run(w, steps(first), "--server", "s.json")
    assert epsilons(lines) == [gaussian_epsilon(2, 2, 2)]


def test_an_update_that_failed_on_a_noised_total_counts_in_the_saved_state(w):
    give(w, [1] * 5)
    failing = job(private(noise=2))
    failing["update"]["query"] = "SELECT s + 1 AS state, r / (1 - s) AS output FROM input"
    run(w, failing, "--rounds", 3, "--state-out", "s.json", status=1, says="round 2: update")
    lines = run(w, job(private(noise=5)), "--server", "s.json")
    assert epsilons(lines) == [gaussian_epsilon(2, 2, 5)]


@on_both_queues
@pytest.mark.parametrize("kind", ["json", "safetensors"])
def test_a_plain_run_passes_on_what_its_first_state_had_spent(w, kind):
    give(w, [1] * 5)
    noisy = job(private(noise=2))
    run(w, noisy, "--state-out", f"a.{kind}")
    saving = ["--state-out", f"b.{kind}", "--save-every", 2]
    assert "epsilon" not in run(w, job(None), "--server", f"a.{kind}", "--rounds", 3, *saving)[0]
    for state in (f"b.{kind}", f"b-2.{kind}"):
        assert epsilons(run(w, noisy, "--server", state)) == [gaussian_epsilon(2, 2)]


def test_the_record_beside_a_state_follows_links_and_is_replaced_only_with_it(w):
    give(w, [1] * 5)
    noisy = job(private(noise=2))
    (w.folder / "latest.json").symlink_to("s.json")
    for written, read in (("s.json", "latest.json"), ("latest.json", "s.json")):
        run(w, job(None), "--state-out", written)
        afresh = run(w, noisy, "--server", read, says="counts as public")
        assert epsilons(afresh) == [gaussian_epsilon(2)]
        run(w, noisy, "--state-out", written)
        run(w, noisy, "--out", "s.json.privacy", status=2, says="record of spent privacy")
        assert epsilons(run(w, noisy, "--server", read)) == [gaussian_epsilon(2, 2)]
    run(w, noisy, "--state-out", "/dev/stdout", says="without its record of spent privacy")


def test_a_run_from_an_unchanged_state_draws_new_samples_under_one_key_file(w):
    give(w, [1] * 100)
    options = ["--sample-rate", 0.5, "--key-file", "key", "--state-out", "s.json"]
    write(w, "s.json", {})
    samples = set()
    for _ in range(3):
        stateless = echo("float64", private(noise=2))
        run(w, stateless, *options, "--server", "s.json", "--cohorts-out", "cohorts")
        samples.add((w.folder / "cohorts").read_text())
    assert len(samples) == 3


@pytest.mark.parametrize(
    "ledger",
    ["", "{", '{"format": 1}', '{"format": 1, "rounds": [{"count": -1}]}', '{"format": 2}'],
)
def test_a_damaged_record_of_what_was_spent_is_refused(w, ledger):
    give(w, [1])
    write(w, "s.json", 0)
    (w.folder / "s.json.privacy").write_text(ledger)
    run(w, job(private()), "--server", "s.json", status=2, says="record of spent privacy")


def test_the_first_formats_of_that_record_and_of_a_private_run_still_open(w):
    give(w, [1])
    stored = consumer.SCHEMAS.parent / "tests/fixtures/privacy-v1"
    lines = run(w, job(private(noise=5)), "--server", stored / "state.json")
    assert epsilons(lines) == [gaussian_epsilon(2, 2, 2, 5)]
    w.queue = []
    for stage in ([], ["--stage", "map"], ["--stage", "collect"]):
        w.run("replay", stored / "recording", *stage)


def saved_clip(path):
    data = path.read_bytes()
    header = json.loads(data[8 : 8 + struct.unpack("<Q", data[:8])[0]])
    return json.loads(header["__metadata__"]["fedcast.privacy"])["clips"]["work"]


@pytest.mark.parametrize(("adaptive", "quantile"), [(True, 0.5), ({"quantile": 0.9}, 0.9)])
def test_an_adaptive_clip_finds_its_quantile_at_no_more_epsilon(w, adaptive, quantile):
    norms = np.geomspace(1, 4, 400)
    give(w, norms.tolist())
    write(w, "key", "k" * 40)
    adapting = job(private(0.1, 3, adaptive_clip=adaptive))
    state = ["--state-out", "s.safetensors", "--key-file", "key"]
    lines = run(w, adapting, "--rounds", 150, *state)
    assert lines[0]["output"] == pytest.approx(40, abs=2)
    assert lines[1]["output"] == pytest.approx(40 * math.exp(0.2 * quantile), abs=3)
    assert lines[3]["epsilon"] == gaussian_epsilon(3, 3, 3, 3)
    clip = saved_clip(w.folder / "s.safetensors")
    assert clip == pytest.approx(np.quantile(norms, quantile), rel=0.08)
    [line] = run(w, adapting, "--server", "s.safetensors", "--key-file", "key")
    assert line["output"] == pytest.approx(np.minimum(norms, clip).sum(), abs=15 * clip)


def test_the_totals_pay_for_the_adaptive_clips_count(w):
    give(w, [[0] * 4000] * 5)
    write(w, "key", "k" * 40)
    vectors = echo("float64[4000]", private(1, 2, adaptive_clip=True))
    [line] = run(w, vectors, "--key-file", "key")
    assert np.std(line["output"]) == pytest.approx((2**-2 - 4**-2) ** -0.5, rel=0.04)


WORDS = "<word=str,n=float64>*"


def counted(line):
    return {row["word"]: row["n"] for row in line["output"]}


@pytest.mark.parametrize("seed", range(3))
def test_a_clients_keys_are_merged_and_then_clipped_together(w, seed):
    rng = random.Random(seed)
    data = [
        [{"word": rng.choice("abcde"), "n": rng.uniform(-1, 3)} for _ in range(rng.randrange(9))]
        for _ in range(80)
    ]
    give(w, [*data, [{"word": "only mine", "n": 0}] * 50])
    expected = Counter()
    for rows in data:
        merged = Counter()
        for row in rows:
            merged[row["word"]] += row["n"]
        length = math.hypot(*merged.values())
        expected.update({word: n * 4 / max(length, 4) for word, n in merged.items()})
    [line] = run(w, echo(WORDS, private(4, max_keys=5), "sum_by_key"))
    assert list(counted(line)) == list("abcde")
    assert counted(line) == pytest.approx(expected, abs=24 * FAINT)


def test_keys_beyond_max_keys_are_dropped_at_random(w):
    give(w, [[{"word": word, "n": 1} for word in "abcdef"]] * 1200)
    [line] = run(w, echo(WORDS, private(2, max_keys=2), "sum_by_key"))
    assert sum(counted(line).values()) == pytest.approx(2400, abs=0.01)
    assert counted(line) == pytest.approx(dict.fromkeys("abcdef", 400), abs=100)


def test_keys_pass_as_often_as_the_threshold_says_and_selection_is_paid_for(w):
    sizes, each = (13, 15, 17), 150
    keys = [(size, i) for size in sizes for i in range(each)]
    give(w, [[{"a": size, "b": str(i), "n": 1}] for size, i in keys for _ in range(size)])
    write(w, "key", "k" * 40)
    aggregate = {"name": "sum_by_key", "key_fields": 2}
    pairs = echo("<a=int32,b=str,n=int64>*", private(1, 1.5, max_keys=4), aggregate)
    lines = run(w, pairs, "--rounds", 2, "--key-file", "key")
    spent = 0
    for n, line in enumerate(lines, 1):
        share = DELTA / 2 / (n * (n + 1))
        spent += share
        assert line["epsilon"] == gaussian_epsilon(*[1.5] * 2 * n, delta=DELTA - spent)
        threshold = NormalDist(1, 3).inv_cdf(1 - share / 4)
        passed = Counter(row["a"] for row in line["output"])
        for size in sizes:
            chance = 1 - NormalDist(size, 3).cdf(threshold)
            assert passed[size] == pytest.approx(each * chance, abs=20)


def trained_table(w, privacy):
    """Each client names a row of t.db, and adds a hundredth of it."""
    with closing(sqlite3.connect(w.folder / "t.db")) as db, db:
        db.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, v REAL)")
        db.executemany("INSERT INTO t VALUES (?, ?)", [(0, 10), (1, 10), (2, 10), (4, None)])
    entry = "<key=int32,n=float64>"
    return {
        "format": 1,
        "form": "mapreduce",
        "select": {
            "client_keys": sql("(<x=int32,c=<>> -> int32[?])", "SELECT value FROM x"),
            "lookup": {
                "type": "float64",
                "table": "t",
                "write_back": sql(
                    f"(<v=float64,e={entry}> -> float64)", "SELECT value + n FROM v, e"
                ),
            },
        },
        "work": sql(
            f"(<x=int32,c=<>,v=float64*> -> {entry}*)",
            "SELECT x.value AS key, v.value / 100 AS n FROM x, v",
        ),
        "aggregate": "sum_by_key",
        "privacy": privacy,
        "update": sql(
            f"(<s=<>,r={entry}*> -> <state=<>,output={entry}*>)", {"output": "SELECT * FROM r"}
        ),
    }


def test_only_selected_keys_are_written_back(w):
    give(w, [1] * 30 + [2])
    training = trained_table(w, private(max_keys=1))
    run(w, training, "--db", "t.db", "--db-out", "out.db", "--rounds", 2)
    with closing(sqlite3.connect(w.folder / "out.db")) as db:
        rows = [v for (v,) in db.execute("SELECT v FROM t ORDER BY id")]
    assert rows == [10, pytest.approx(16.9, abs=0.01), 10, None]


def test_a_trained_database_carries_what_was_spent(w):
    give(w, [1] * 30)
    training = trained_table(w, private(noise=2, max_keys=1))
    saving = ["--db-out", "out.db", "--state-out", "s.json", "--save-every", 1]
    run(w, training, "--db", "t.db", "--rounds", 2, *saving)
    third = gaussian_epsilon(*[2] * 6, delta=DELTA * (1 - 1 / 4 - 1 / 12 - 1 / 24))
    for state in ([], ["--server", "s.json"], ["--server", "s-1.json"], ["--first-round", 3]):
        assert epsilons(run(w, training, "--db", "out.db", *state)) == [third]


def test_clients_with_bad_keys_count_as_zero_and_status_has_their_causes(w):
    give(w, [1] * 30 + [3, 4, 99, -1])
    options = ["--db", "t.db", "--shard-size", 1, "--workers", 1, "--run-id", "r"]
    [line] = run(w, trained_table(w, private(max_keys=1)), *options, says="cause: select: ")
    assert line["output"] == [{"key": 1, "n": pytest.approx(3, abs=0.01)}]
    status = w.run("status", "r")
    assert all(f'"c{i}"' in status for i in range(30, 34)) and "key 99 at index 0" in status


def test_tables_have_a_column_of_epsilon(w):
    give(w, [{"epsilon": 0.5}])
    named = echo("<epsilon=float64>", private(noise=2))
    run(w, named, "--out", "o.csv", "--rounds", 2)
    run(w, named, "--out", "o.avro", "--rounds", 2)
    wanted = [gaussian_epsilon(2), gaussian_epsilon(2, 2)]
    with open(w.folder / "o.csv") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["round", "output.epsilon", "epsilon"]
    assert [float(row["epsilon"]) for row in rows] == wanted
    with open(w.folder / "o.avro", "rb") as file:
        assert epsilons(fastavro.reader(file)) == wanted
    topic = f"{w.name}-rounds"
    run(w, named, "--out", f"kafka:{topic}", "--rounds", 2)
    assert epsilons(json.loads(line) for _, line in w.lines(topic)) == wanted


@on_both_queues
def test_kills_workers_and_replay_give_the_same_noise_and_epsilon(w):
    give(w, [i / 20 for i in range(40)])
    write(w, "key", "k" * 40)
    adapting = steps(
        step(private(noise=1, adaptive_clip=True), "x * x / x", name="a"),
        step(private(noise=2), "x AS value, 1 AS weight", aggregate="mean", name="b", every=2),
    )
    options = ["--rounds", 60, "--sample-rate", 0.3, "--key-file", "key"]
    calm = run(w, adapting, *options, "--workers", 3, "--shard-size", 3, "--record", "recording")
    w.run("submit", "job.json", "--clients", "c.jsonl", *options, "--run-id", "r")
    worker = w.worker()
    wait_for(lambda: json.loads(w.run("status", "r", "--json"))["rounds_done"] > 0)
    worker.send_signal(signal.SIGKILL)
    w.worker()
    assert [json.loads(line) for line in w.run("results", "r", "--wait").splitlines()] == calm

    w.queue = []
    for stage in ([], *(["--stage", name] for name in ("fanout", "map", "collect"))):
        w.run("replay", "recording", *stage)
    adapting["steps"][1]["privacy"]["noise_multiplier"] = 3
    write(w, "job.json", adapting)
    assert "epsilon" in w.run("replay", "recording", "--job", "job.json", status=1)


def test_a_plain_recording_can_be_replayed_with_privacy(w):
    give(w, [0.5, 0, 3])
    run(w, job(None, "x * x / x"), "--on-client-error", "skip", "--record", "recording")
    write(w, "job.json", job(private(), "x * x / x"))
    w.queue = []
    report = w.run("replay", "recording", "--job", "job.json", status=1)
    assert "recorded 3.5, replayed 1.4" in report or "recorded 3.5, replayed 1.5" in report


def test_totals_that_differ_never_share_their_noise(w):
    """One key file and one input; but a limit leaves a client out of the second run."""
    give(w, [0, 3e7])
    write(w, "key", "k" * 40)
    vectors = echo("float64[2000]", private(noise=1))
    vectors["work"] = sql(
        "(<x=float64,c=<>> -> float64[2000])",
        "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 1999)"
        " SELECT iif(i = 0, length(hex(zeroblob(value))), 0) FROM n, x",
    )
    [both] = run(w, vectors, "--key-file", "key")
    [one] = run(w, vectors, "--key-file", "key", "--client-memory-mb", 8, says="counted as zero")
    assert abs(np.corrcoef(both["output"], one["output"])[0, 1]) < 0.1


@pytest.mark.parametrize(
    ("definition", "says"),
    [
        (job(private(clip=0)), '"clip" must be a number from'),
        (job(private(noise=0)), '"noise_multiplier" must be a number above 0'),
        (job(private(noise="1")), '"noise_multiplier" must be a number'),
        (job(private(delta=1)), '"delta" must be a number between 0 and 1'),
        (job({"clip": 1, "noise_multiplier": 1}), '"delta" is missing'),
        (job(private(epsilon=1)), "epsilon"),
        (job(private(max_keys=1)), "only sum_by_key"),
        (job(private(adaptive_clip={"quantile": 2})), '"quantile" must be'),
        (job(private(), aggregate="max"), "sum, mean or sum_by_key"),
        (job(private(), aggregate={"name": "sum", "unchecked": True}), "an unchecked sum"),
        (job(private(noise=0.5, max_epsilon=1)), "the first round would take epsilon"),
        (echo(WORDS, private(), "sum_by_key"), '"max_keys" is missing'),
        (echo("float32[?]", private()), "state its size"),
        (steps(step(private(), name="a"), step(private(delta=0.1), name="b")), "one delta"),
    ],
)
def test_a_faulty_privacy_is_refused(w, definition, says):
    give(w, [1])
    run(w, definition, status=2, says=says)
