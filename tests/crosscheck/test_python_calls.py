"""The python engine's calls: their randomness, their failures, whole shards, and debugging."""

import json
import re
import subprocess
import sys

from python_jobs import outcomes, python

DRAW = """
import random
from numpy.random import default_rng

of_module = default_rng()
at_import = random.random() + np.random.rand()

def work(context, data):
    # An odd number of normal variates leaves one waiting for the next caller.
    draws = [random.gauss(0, 1), np.random.normal(), default_rng().random(), default_rng().random()]
    return [*draws, of_module.random()], at_import, list({"a", "b", "c", "d", "e", "f"})
"""


def test_draws_follow_from_the_key_and_the_client_alone(project):
    clients = dict.fromkeys("abcdef", 0)
    job = project.broadcast("(<<>,int32> -> <float64[5],float64,str*>)", DRAW, clients)
    first = project.run(*job, "--key-file", "key", "--workers", 1, "--record", "recording")
    assert project.run(*job, "--key-file", "key", "--workers", 3, PYTHONHASHSEED="7") == first
    project.call("replay", "recording", "--client", "e")
    fresh, seeded = project.run(*job), project.run(*job, "--seed", 5)
    assert project.run(*job, "--seed", 5, "--shard-size", 4) == seeded
    draws = [draw for run in (first, fresh, seeded) for own in run.values() for draw in own[0]]
    assert len(set(draws)) == 3 * 6 * 5


def test_a_modules_seeded_generators_repeat_whoever_ran_before(project):
    source = """
    import random
    new, old, own = np.random.default_rng(0), np.random.RandomState(0), random.Random(0)
    constant = new.random()
    work = lambda *_: (new.random(), old.normal(), own.gauss(0, 1), constant)
    """
    job = project.broadcast("(<<>,int32> -> float64[4])", source, dict.fromkeys("abcd", 0))
    first = project.run(*job, "--workers", 1, "--record", "recording")
    project.call("replay", "recording", "--client", "d")
    assert project.run(*job, "--workers", 2, "--shard-size", 1) == first
    seeded = project.run(*job, "--seed", 1)
    draws = [draw for run in (first, seeded) for own in run.values() for draw in own[:3]]
    assert len(set(draws)) == 2 * 4 * 3
    assert {own[3] for own in first.values()} == {0.6369616873214543}  # NumPy's, for the seed 0.


def test_draws_are_uniform_across_clients(project):
    source = "import random\nwork = lambda *_: (random.random(), np.random.rand())"
    job = project.broadcast(
        "(<<>,int32> -> float64[2])", source, dict.fromkeys(map(str, range(4000)), 0)
    )
    counts = [0] * 16
    for a, b in project.run(*job, "--seed", 1).values():
        counts[int(a * 4) * 4 + int(b * 4)] += 1
    assert sum((count - 250) ** 2 / 250 for count in counts) < 37.7  # Chi-squared, 15, at 0.999.


def test_the_servers_draws_do_not_follow_the_seed(project):
    job = {
        "form": "mapreduce",
        "aggregate": "sum",
        "initialize": python("( -> int32)", "zero"),
        "work": python("(<int32,int32> -> int32)", "zero"),
        "update": python("(<int32,int32> -> <int32,<float64,int64,bool>>)", "update"),
    }
    source = """
    zero = lambda *_: 0
    call = fedcast.call
    update = lambda *_: (0, (np.random.rand(), call().round, call().client_id is None))
    """
    run = ["run", *project.define(job, source, {"a": 0}), "--seed", 1, "--rounds", 2]
    lines = (project.call(*run).stdout + project.call(*run).stdout).splitlines()
    outputs = [json.loads(line)["output"] for line in lines]
    assert len({output[0] for output in outputs}) == 4
    assert [output[1:] for output in outputs] == [[1, True], [2, True]] * 2


MISBEHAVE = """
import ctypes, sys, time
import helper

def work(context, data):
    print("printed by", fedcast.call().client_id, end="")
    os.system("echo echoed")
    if data == "raise": helper.fail()
    if data == "escape": raise ValueError("\\x1b[2J" + repr(object()))
    if data == "exit": sys.exit(3)
    if data == "quit": os._exit(4)
    if data == "crash": ctypes.string_at(0)
    if data == "hang": time.sleep(1000)
    if data == "hoard": kept = np.ones(30_000_000); time.sleep(1000)
    if data == "huge": np.ones(1 << 55)
    if data == "break": breakpoint()
    return 1
"""
CAUSES = {
    "raise": "helper.py, line 2, in fail: KeyError: 'gone'",
    "escape": "ValueError: \\u001b[2J<object object>",
    "exit": "SystemExit: 3",
    "quit": "exited with status 4",
    "crash": "SIGSEGV",
    "hang": "timed out after 1000 ms (--client-timeout)",
    "hoard": "needs more than 64 MiB of memory (--client-memory-mb)",
    "huge": "needs more memory than the worker has",
}


def test_a_failure_costs_only_its_client(project):
    project.write("job/helper.py", "def fail():\n    return {}['gone']")
    clients = {id: id for kind in [*CAUSES, "break"] for id in (f"before {kind}", kind)}
    job = project.broadcast("(<<>,str> -> int32)", MISBEHAVE, clients)
    limits = ["--client-timeout", "1s", "--client-memory-mb", 64, "--shard-size", 9]
    done = project.call("run", *job, *limits, "--on-client-error", "skip")
    results = outcomes(done.stdout)
    for id, cause in CAUSES.items():
        assert cause in results.pop(id)
    assert list(results.values()) == [1] * 10
    assert "printed by before raise" in done.stderr and "echoed" in done.stderr
    traceback = r"""client="raise" .*\| Traceback.*\n.*\|   File "job.py", line 9, in work\n"""
    assert re.search(traceback, done.stderr) and "return {}['gone']" in done.stderr
    assert "\x1b" not in done.stderr
    assert list(project.temp.iterdir()) == []


SHARD = """
def work(context, x):
    return 12 // int(x) + context, fedcast.call().client_id, fedcast.call().seed, 1

def work_all(context, xs):
    call = fedcast.call()
    return [(12 // int(x) + context, id, seed, len(xs))
            for x, id, seed in zip(xs, call.client_ids, call.seeds)]
"""


def test_a_shard_function_gets_many_clients_unless_it_fails(project):
    signature = "(<int32,int32> -> <int32,str,uint64,int32>)"
    clients = {"a": 1, "b": 2, "c": 3, "d": 4, "e": 0, "f": 6}
    options = ["--server", project.write("server.json", "100"), "--shard-size", 3]
    alone = project.run(*project.broadcast(signature, SHARD, clients), *options)
    job = project.broadcast(signature, SHARD, clients, shard_function="work_all")
    together = project.run(*job, *options)
    assert "ZeroDivisionError" in together.pop("e")
    assert [result[0] for result in together.values()] == [112, 106, 104, 103, 102]
    assert [result[3] for result in together.values()] == [3, 3, 3, 1, 1]
    assert all(result[:3] == alone[id][:3] for id, result in together.items())


def test_a_shard_function_is_tried_again_whole_after_one_kill(project):
    source = """
    work = lambda context, x: 1

    def work_all(context, xs):
        if not os.path.exists("killed"):
            open("killed", "w").close()
            os.kill(os.getpid(), 9)
        return [len(xs)] * len(xs)
    """
    clients = dict.fromkeys("abc", 0)
    job = project.broadcast("(<<>,int32> -> int32)", source, clients, shard_function="work_all")
    assert project.run(*job, "--shard-size", 3) == dict.fromkeys("abc", 3)


def test_the_job_and_not_the_worker_sets_the_threads(project):
    source = "work = lambda *_: os.environ['OMP_NUM_THREADS'] + os.environ['OPENBLAS_NUM_THREADS']"
    for keys, expected in ({}, "11"), ({"threads": 3}, "33"):
        job = project.broadcast("(<<>,int32> -> str)", source, {"a": 0}, **keys)
        assert project.run(*job, OMP_NUM_THREADS="8") == {"a": expected}


def test_a_jobs_parts_share_a_child_even_across_files(project):
    job = {
        "form": "mapreduce",
        "aggregate": "max",
        "initialize": python("( -> int64)", "pid"),
        "work": python("(<int32,int64> -> int64)", "pid", file="client.py"),
        "update": python("(<int64,int64> -> <int64,int64[3]>)", "update"),
    }
    project.write("job/client.py", "from job import pid")
    source = (
        "pid = lambda *_: os.getpid()\nupdate = lambda state, most: (state, [state, most, pid()])"
    )
    output = project.call("run", *project.define(job, source, {"a": 0}), "--rounds", 3).stdout
    assert len({pid for line in output.splitlines() for pid in json.loads(line)["output"]}) == 1


def test_children_that_work_at_once_have_indexes_from_zero(project):
    source = """
    import glob, time
    INDEX = int(os.environ["FEDCAST_CHILD_INDEX"])

    def work(context, data):
        open(f"arrived-{os.getpid()}", "w").close()
        while len(glob.glob("arrived-*")) < 3:
            time.sleep(0.01)
        return INDEX, fedcast.call().child_index
    """
    job = project.broadcast("(<<>,int32> -> int32[2])", source, dict.fromkeys("abc", 0))
    assert sorted(project.run(*job, "--workers", 3).values()) == [[0, 0], [1, 1], [2, 2]]


COUNTING = {
    "form": "mapreduce",
    "aggregate": "sum",
    "work": python("(<int32,<>> -> int32)", "work"),
    "update": python("(<<>,int32> -> <<>,int32>)", "update"),
}


def test_a_cohorts_children_load_side_by_side(project):
    source = """
    import glob, time
    open(f"arrived-{os.getpid()}", "w").close()
    deadline = time.monotonic() + 30
    while len(glob.glob("arrived-*")) < 3:
        assert time.monotonic() < deadline, "no other child is loading"
        time.sleep(0.01)
    work = lambda *_: 1
    update = lambda state, count: (state, count)
    """
    job = project.define(COUNTING, source, dict.fromkeys("abcdefgh", 0))
    done = project.call("run", *job, "--cohort", 6, "--shard-size", 2, "--workers", 8)
    assert json.loads(done.stdout)["output"] == 6
    assert len(list(project.folder.glob("arrived-*"))) == 3


def test_children_that_fail_to_load_give_one_traceback(project):
    job = project.define(COUNTING, "1 / 0", dict.fromkeys("abc", 0))
    said = project.call("run", *job, "--cohort", 3, "--workers", 3, status=2).stderr
    assert said.count("Traceback") == 1 and "line 2, in <module>: ZeroDivisionError" in said


def test_replaying_a_client_stops_at_its_breakpoint(project):
    source = "def work(context, x):\n    doubled = 2 * x\n    breakpoint()\n    return doubled"
    job = project.broadcast("(<<>,int32> -> int32)", source, {"a": 4, "b": 617})
    assert project.run(*job, "--record", "recording") == {"a": 8, "b": 1234}
    commands = "p int(doubled) + 1, fedcast.call().client_id\nc\n"
    done = project.call("replay", "recording", "--client", "b", stdin=commands)
    assert "(Pdb) (1235, 'b')" in done.stderr and "Pdb" not in done.stdout
    project.call("replay", "recording", "--client", "b", stdin="doubled = 1\nc\n", status=1)


def test_a_replay_notices_another_initialize(project):
    job = {
        "form": "mapreduce",
        "aggregate": "sum",
        "initialize": python("( -> float64)", "initialize"),
        "work": python("(<int32,float64> -> float64)", "work"),
        "update": python("(<float64,float64> -> <float64,float64>)", "update"),
    }
    rest = "\nwork = lambda data, state: state\nupdate = lambda *both: both"
    inputs = project.define(job, "initialize = np.random.rand" + rest, {"a": 0})
    project.call("run", *inputs, "--record", "recording")
    project.call("replay", "recording", "--job", "job")
    project.define(job, "initialize = np.random.normal" + rest, {"a": 0})
    project.call("replay", "recording", "--job", "job", status=1)


def test_init_writes_jobs_that_agree_with_those_in_sql(project):
    samples = {
        "a.csv": 'id,"say ""hi"" \\ é"\na,1\na,\na,30\nb,\n',
        "b.csv": "id,word\na,né\na,no\n",
        "c.csv": "id,none\na,\na,\n",
        "d.jsonl": '{"client_id":"a","data":7}\n{"client_id":"b","data":null}',
        "e.jsonl": '{"client_id":"a","data":{"w":["ab","c"],"m":[[1],[2]]}}',
    }
    cases = [[], ["--form", "mapreduce"]]
    for name, text in samples.items():
        project.write(name, text)
        cases.append(["--from", name, *(["--client-column", "id"] if ".csv" in name else [])])
    for i, options in enumerate(cases):
        outputs = []
        for engine in "sql", "python":
            command = project.call("init", f"{engine}{i}", "--engine", engine, *options).stdout
            shell = {"shell": True, "cwd": project.folder, "env": project.environment}
            outputs.append(subprocess.check_output(command, **shell))
        assert outputs[0] and outputs[0] == outputs[1], options
    assert "client_processing (python):" in project.call("plan", "python0").stdout
    subprocess.run(
        [sys.executable, "-m", "ruff", "check", "-q", project.folder / "python0"], check=True
    )


def test_a_child_draws_the_same_whichever_part_it_serves_first(project):
    job = {
        "form": "mapreduce",
        "aggregate": "sum",
        "initialize": python("( -> float64)", "initialize", file="server.py"),
        "work": python("(<int32,float64> -> float64)", "work"),
        "update": python("(<float64,float64> -> <float64,float64>)", "update", file="server.py"),
    }
    server = "import job, numpy as np\nrng = np.random.default_rng()\ninitialize = rng.random"
    project.write(
        "job/server.py", f"import random; random.random()\n{server}\nupdate = lambda *a: a"
    )
    source = """
    import random
    on_import = random.random()
    work = lambda *_: on_import + np.random.default_rng().random()
    """
    project.call("run", *project.define(job, source, {"a": 0}), "--record", "recording")
    project.call("replay", "recording", "--stage", "map")


def test_a_function_may_start_processes_that_import_its_file(project):
    source = """
    import multiprocessing

    def square(x):
        return x * x

    def work(context, x):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            return pool.apply_async(square, [int(x)]).get(30)
    """
    assert project.run(*project.broadcast("(<<>,int32> -> int32)", source, {"a": 7})) == {"a": 49}
