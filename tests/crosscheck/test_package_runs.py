"""The Python package's runs: queues, data sets, streams, interruptions and options."""

import json
import os
import pty
import signal
import subprocess
import sys

import numpy as np
import pytest
from package_rig import ENVIRONMENT, PROGRAM, fedcast, python, queue, worker  # noqa: F401


def adding():
    """Each round adds the clients' total to the state."""
    return fedcast.mapreduce(
        fedcast.sql("(<x=int64,c=int64> -> int64)", "SELECT x FROM input"),
        fedcast.sql(
            "(<s=int64,r=int64> -> <state=int64,output=int64>)",
            "SELECT s + r AS state, r AS output FROM input",
        ),
        state=0,
        sample=0,
    )


def summing():
    text = "SELECT count(*) AS n, sum(x) AS total FROM d"
    return fedcast.broadcast(
        fedcast.sql("(<c=<>,d=<x=int64>*> -> <n=int64,total=int64>)", text), data_type="<x=int64>*"
    )


def test_a_submitted_run_over_a_data_set_on_both_queues(queue, tmp_path):  # noqa: F811
    data = queue.add_data("numbers", (pair for pair in enumerate([1.0, 2.0, 4.0])))
    assert (data.type, data.clients, list(queue.data_sets())) == ("float64", 3, ["numbers"])
    job = fedcast.mapreduce(
        lambda x, scale: x * scale, lambda _, total: (total, total), state=1.0, sample=data
    )
    run = fedcast.submit(job, data, rounds=2)
    status = run.status()
    assert (status.state, status.rounds_total, status.clients_total) == ("pending", 2, 6)
    assert [each.run for each in queue.runs()] == [run.id]
    with pytest.raises(fedcast.Unavailable):
        queue.remove_data("numbers")

    with pytest.raises(TimeoutError, match="round 1/2"):
        run.results(timeout=0.01, out=tmp_path / "out.jsonl")
    assert not (tmp_path / "out.jsonl").exists()

    run.cancel()
    with pytest.raises(fedcast.Cancelled):
        run.results()
    run.retry()
    with worker(queue):
        assert [outcome.value for outcome in run.stream()] == [7, 49]
        run.retry(rounds=3)
        results = queue.run(run.id).results(
            state_out=tmp_path / "state.json", out=tmp_path / "out.jsonl"
        )
    assert fedcast.read_rounds(tmp_path / "out.jsonl") == [7, 49, 343]
    assert results.state == json.loads((tmp_path / "state.json").read_text()) == 343
    assert run.status().state == "succeeded"
    assert fedcast.run(job, data="numbers", queue=queue, rounds=3).outputs == results.outputs
    queue.remove_data("numbers")
    assert queue.data_sets() == {}
    with pytest.raises(fedcast.InputError, match="absent"):
        queue.run("absent").status()


def test_a_stream_that_is_left_goes_on_under_its_id(queue):  # noqa: F811
    options = {"queue": queue, "run_id": "sums", "rounds": 30}
    with fedcast.stream(adding(), [3, 4], **options) as outcomes:
        assert next(outcomes) == fedcast.Outcome(1, None, 7)
        with pytest.raises(fedcast.Error, match="only once the run has succeeded"):
            _ = outcomes.state
    outcomes = fedcast.stream(adding(), [3, 4], **options)
    assert [outcome.round for outcome in outcomes] == list(range(1, 31))
    assert outcomes.state == 210


def test_many_clients_come_in_order_around_those_that_are_skipped(tmp_path):
    count = 50_000
    lines = (f"{i},{2**62 if i % 20_000 == 5 else i}\n" * 2 for i in range(count))
    (tmp_path / "rows.csv").write_text("user,x\n" + "".join(lines))
    clients = fedcast.Clients(tmp_path / "rows.csv", column="user")
    results = fedcast.run(summing(), clients, on_client_error="skip")
    assert [outcome.client_id for outcome in results] == [str(i) for i in range(count)]
    assert [outcome.client_id for outcome in results.skipped] == ["5", "20005", "40005"]
    assert all(value == {"n": 2, "total": 2 * int(i)} for i, value in results.by_client.items())


def test_options_mean_what_the_flags_do(tmp_path):
    job = adding()
    job.save(tmp_path / "job")
    clients = {f"c{i}": 2**i for i in range(30)}
    fedcast.write_clients(tmp_path / "clients.jsonl", clients)
    key = tmp_path / "key"
    for options in [
        {"cohort": 5, "seed": 7, "first_round": 3, "shard_size": 2},
        {"sample_rate": 0.3, "key_file": key, "seed": 0, "on_client_error": "skip"},
    ]:
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        command = [
            "run",
            "job",
            "--server",
            "job/server.json",
            "--clients",
            "clients.jsonl",
            "--rounds",
            "3",
        ]
        lines = subprocess.check_output([PROGRAM, *command, *flags], cwd=tmp_path).splitlines()
        results = fedcast.run(job, clients, rounds=3, **options)
        assert [{"round": x.round, "output": x.value} for x in results] == [*map(json.loads, lines)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rounds": 0}, "rounds= must be from 1"),
        ({"rounds": 2**64 + 1}, "rounds= must be from 1"),
        ({"rounds": 1.5}, "whole number"),
        ({"cohort": 3}, "cohort= is 3, but there are only 2"),
        ({"sample_rate": 0}, "above 0"),
        ({"on_client_error": "ignore"}, "'fail' or 'skip'"),
        ({"client_timeout": "10m"}, "seconds"),
        ({"run_id": "a\0b"}, "NUL"),
        ({"server": 1.5}, "server=: expected int64"),
        ({"server": "absent.json"}, "absent.json"),
        ({"data": "set"}, "give one of them"),
        ({"clients": {"a": 1, "b": 0.5}}, "client 'b': expected int64, but got float64"),
        ({"clients": {1: 1, "1": 1}}, 'id "1" is repeated'),
        ({"clients": {1.5: 1}}, "must be a str or an int"),
        ({"clients": iter([1, 2])}, r"gives \(id, data\)"),
        ({"clients": fedcast.Clients({"u": [1], "x": [1, 2]}, "u")}, "one length"),
    ],
)
def test_wrong_options_and_clients_are_named(options, message):
    with pytest.raises(fedcast.InputError, match=message):
        fedcast.run(adding(), **{"clients": [1, 2], **options})


def test_an_id_that_csv_would_change_is_refused_unless_asked_for(tmp_path):
    clients, out = {"=1+1": {"x": [1]}}, tmp_path / "out.csv"
    with pytest.raises(fedcast.InputError, match="csv_text="):
        fedcast.run(summing(), clients, out=out)
    fedcast.run(summing(), clients, out=out, csv_text="exact")
    assert out.read_text().split()[1].startswith("=1+1,1,1")


def test_unknown_options_are_refused(tmp_path):
    with pytest.raises(TypeError, match="round= is not among"):
        fedcast.run(adding(), [1], round=2)
    with pytest.raises(TypeError, match="state_out= is not among"):
        fedcast.submit(adding(), [1], queue=tmp_path, state_out="state.json")
    with pytest.raises(fedcast.InputError, match="give queue="):
        fedcast.submit(adding(), [1])


def test_an_iterator_is_sampled_without_loss_and_never_read_twice():
    clients = fedcast.Clients(zip("abc", [1, 2, 4], strict=True))
    job = fedcast.broadcast(lambda _, x: x, sample=clients)
    assert fedcast.run(job, clients).by_client == {"a": 1, "b": 2, "c": 4}
    with pytest.raises(fedcast.InputError, match="only once"):
        fedcast.run(job, clients)

    def failing():
        yield "a", 1
        raise KeyError("the user's own")

    pairs = failing()
    with pytest.raises(KeyError, match="the user's own"):
        fedcast.run(job, pairs)
    with pytest.raises(fedcast.InputError, match="only once"):
        fedcast.run(job, pairs)


WAITING = """
import os, signal, sys, time, itertools, fedcast

signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it.

def announce():
    os.close(os.open(f"{folder}/ready", os.O_WRONLY))

def forever(_, x):
    announce()
    time.sleep(600)

def endless():
    announce()
    yield from ((i, i) for i in itertools.count())

def stuck():
    announce()
    time.sleep(600)
    yield

def on_progress(progress):
    if not told:
        told.append(announce())

folder, told = os.getcwd(), []
job = fedcast.broadcast(fedcast.returns("int64", forever), sample=0)
try:
    %s
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize(
    "call",
    [
        "fedcast.run(job, [1])",
        "list(fedcast.stream(job, [1]))",
        "fedcast.run(job, endless())",
        "fedcast.run(job, stuck())",
        "fedcast.submit(job, [1], queue='queue').results(progress=on_progress)",
    ],
)
def test_ctrl_c_ends_any_wait_and_leaves_nothing(call, tmp_path):
    (tmp_path / "tmp").mkdir()
    os.mkfifo(tmp_path / "ready")
    with subprocess.Popen(
        [sys.executable, "-c", WAITING % call],
        cwd=tmp_path,
        env=ENVIRONMENT | {"TMPDIR": str(tmp_path / "tmp")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        try:
            subprocess.run(["cat", tmp_path / "ready"], timeout=60, check=True)
            os.killpg(process.pid, signal.SIGINT)
            # The children share the pipe, so this also waits for their end.
            assert process.communicate(timeout=60)[0] == b"interrupted\n"
        finally:
            process.kill()
    if "stuck" not in call:
        assert list((tmp_path / "tmp").iterdir()) == []


SLOW = """
import time, fedcast
job = fedcast.mapreduce(lambda *_: time.sleep(0.3) or 1, lambda s, n: (s, n), sample=0)
print(len(fedcast.run(job, [1], rounds=2)))
"""


def test_only_a_terminal_shows_progress(tmp_path):
    ours, theirs = pty.openpty()
    command, environment = [sys.executable, "-c", SLOW], ENVIRONMENT | {"TERM": "xterm"}
    assert subprocess.check_output(command, env=environment, stderr=theirs) == b"2\n"
    shown = os.read(ours, 65536)
    assert b"\rround 2/2  " in shown and shown.endswith(b"\r\033[K")
    assert subprocess.check_output(command, env=environment, stderr=subprocess.STDOUT) == b"2\n"


def test_a_run_borrows_the_first_state_and_gives_its_memory_back(tmp_path):
    program = """
import ctypes
# M_ARENA_MAX: glibc cannot trim the top of a thread's arena, whose size depends on timing.
ctypes.CDLL(None).mallopt(-8, 1)
import fedcast, numpy as np
held = lambda: int(open("/proc/self/status").read().split("RssAnon:")[1].split()[0]) >> 10
np.ones(1 << 21)  # Once this is freed, glibc takes smaller arrays from its heaps.
state = tuple(np.ones(1 << 16) for _ in range(80))
work, update = lambda _, state: state, lambda _, total: (total, ())
fedcast.run(fedcast.mapreduce(work, update, state=0, sample=0), [0], workers=1)
before = held()
job = fedcast.mapreduce(work, update, state=state, sample=0)
results = fedcast.run(job, [0, 0], workers=1)
assert results.state[79][-1] == 2
after = held()
stream = fedcast.stream(job, [0])
print(after - before, held() - after)
"""
    kept, for_a_run = map(int, python(tmp_path, program).split())
    assert kept < 2.5 * 40, "the job's first state and the results' last one, of 40 MB each"
    assert for_a_run < 20


def test_memory_is_flat_in_the_clients_of_an_iterator(tmp_path):
    program = """
import os, numpy as np, fedcast
job = fedcast.broadcast(lambda _, x: x + 1, sample=np.zeros(1))
count = int(os.environ["COUNT"])
clients = ((i, np.full(2**15, float(i))) for i in range(count))
assert sum(x.value[-1] for x in fedcast.stream(job, clients, workers=1)) == sum(range(count + 1))
print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) // 1024)
"""
    few, many = (int(python(tmp_path, program, COUNT=count)) for count in ("200", "800"))
    assert many < few + 75, "150 MB more of clients, and as much of results"


DTYPES = ["bool", "int8", "uint16", "int64", "uint64", "float16", "float32", "complex64", "str"]


def random_tensor(random, dtype, shape):
    if dtype == "str":
        texts = np.array(["", "a\0", "é", "two words"], object)[random.integers(4, size=shape)]
        return texts if shape else str(texts)
    return (random.integers(0, 100, shape) % (2 if dtype == "bool" else 100)).astype(dtype)[()]


def random_case(random, depth=0, rows=None):
    """A type, and a value as the table of values spells it; by column if `rows` is set."""
    kind = random.integers(4) if depth < 2 else 0
    if kind == 1 and rows is None:
        element, columns = random_case(random, depth + 1, int(random.integers(4)))
        return f"{element}*", columns
    if kind >= 2:
        fields = [random_case(random, depth + 1, rows) for _ in range(random.integers(1, 4))]
        if kind == 2:
            return f"<{','.join(of for of, _ in fields)}>", tuple(value for _, value in fields)
        spelled = ",".join(f"f{i}={of}" for i, (of, _) in enumerate(fields))
        return f"<{spelled}>", {f"f{i}": value for i, (_, value) in enumerate(fields)}

    dtype, shape = random.choice(DTYPES), tuple(random.integers(1, 3, random.integers(3)))
    is_ragged, is_optional = shape and random.random() < 0.3, random.random() < 0.3
    dims = ",".join("?" if is_ragged else str(size) for size in shape)
    spelled = dtype + f"[{dims}]" * bool(dims) + "?" * is_optional
    missing = (random.random(rows or 1) < 0.5) & is_optional
    if rows is None:
        return spelled, None if missing[0] else random_tensor(random, dtype, shape)
    if is_ragged:
        sizes = [(i, *shape[1:]) for i in range(rows)]
        pairs = zip(missing, sizes, strict=False)
        return spelled, [None if no else random_tensor(random, dtype, size) for no, size in pairs]
    column = random_tensor(random, dtype, (rows, *shape))
    mask = np.repeat(missing[:rows], np.prod(shape, dtype=int)).reshape(column.shape)
    return spelled, np.ma.masked_array(column, mask) if is_optional else column


def described(value):
    if isinstance(value, (dict, tuple, list)):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return type(value).__name__, [(key, described(field)) for key, field in items]
    if value is None or isinstance(value, str):
        return value
    return type(value).__name__, str(value.dtype), value.shape, value.tolist()


def test_random_values_are_the_same_for_the_caller_and_in_a_computation():
    random = np.random.default_rng(18)
    types, values = zip(*(random_case(random) for _ in range(300)), strict=True)
    type_ = f"<{','.join(types)}>"
    echo = fedcast.returns(f"<{type_},str>", lambda _, data: (data, repr(described(data))))
    job = fedcast.broadcast(echo, data_type=type_)
    for outcome in fedcast.run(job, [values, values]):
        returned, seen = outcome.value
        assert described(returned) == described(values)
        assert seen == repr(described(values))


NOISY = """
import os, fedcast, numpy as np
work = lambda x, state: x * state + np.random.rand(3)
job = fedcast.mapreduce(work, lambda _, total: (total / 50, total), state=np.ones(3), sample=0)
options = {"rounds": 40, "key_file": "key", "queue": "queue", "run_id": os.environ["RUN"]}
outcomes = fedcast.stream(job, range(10), workers=int(os.environ["WORKERS"]), **options)
for outcome in outcomes:
    if "KILL" in os.environ:
        os.kill(os.getpid(), 9)
    print(outcome.value.tobytes().hex())
"""


def test_a_killed_program_goes_on_with_the_bytes_of_an_unbroken_one(tmp_path):
    with pytest.raises(subprocess.CalledProcessError, match="SIGKILL"):
        python(tmp_path, NOISY, RUN="broken", WORKERS="1", KILL="", TMPDIR=str(tmp_path))
    resumed = python(tmp_path, NOISY, RUN="broken", WORKERS="2")
    assert len(set(resumed.split())) == 40
    assert resumed == python(tmp_path, NOISY, RUN="whole", WORKERS="1")
