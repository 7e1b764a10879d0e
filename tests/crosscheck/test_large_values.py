"""A context or state is held once, whatever the engine and the number of workers."""

import json

import pytest
from large_values import (
    MB,
    WORKERS,
    Training,
    make_job,
    memory_of_map_worker,
    memory_of_run,
)
from python_jobs import python

SIZE = 24 * MB


# What a job takes with a tiny context depends on the build and the interpreter, so it is measured.
@pytest.mark.parametrize("kind", ["native, prepare", "sql", "python, small tensors"])
def test_a_run_holds_its_context_once(project, kind):
    base = memory_of_run(project, make_job(project, kind, SIZE // 100, 1), 1)
    # Python's `update` holds a copy of its own between the old state and the new.
    bound = base + 2.5 * SIZE + ("python" in kind) * SIZE + 20 * MB
    assert memory_of_run(project, make_job(project, kind, SIZE, 3), 3) < bound


def test_a_map_worker_holds_one_context_and_gives_it_back(project):
    project.use_queue("embedded")
    peak, after = memory_of_map_worker(project, make_job(project, "native", SIZE, 3), 3)
    assert SIZE < peak < after + 1.5 * SIZE + WORKERS * 2 * MB


@pytest.mark.parametrize("size", [2**20 - 4096, 2**20, 17 * 2**20])
def test_a_state_on_either_side_of_each_threshold_is_saved_and_replayed(project, size):
    project.use_queue("kafka" if size == 2**20 else "embedded")
    job = Training(project, "native", size, prepares=True, clients=3)
    job.write_state("0.safetensors")
    words = ["--server", "0.safetensors", "--rounds", 2, "--state-out", "2.npz"]
    done = project.call("run", *job.words, *words, "--run-id", "r", "--keep", *project.queue)
    job.check_outputs(done.stdout, 2)
    job.check_state("2.npz", 2)
    project.call("record", "r", "--out", "recording", *project.queue)
    project.call("replay", "recording", "--job", "job")
    done = project.call("run", *job.words, "--server", "2.npz", "--state-out", "3.safetensors")
    job.check_outputs(done.stdout, 3, skipped=2)
    job.check_state("3.safetensors", 3)


def test_an_array_that_python_keeps_outlives_its_context_and_does_not_hold_it(project):
    source = """
        kept = []

        def work(_, context):
            kept.append((context, int(context[0])))
            assert all((array == first).all() for array, first in kept)
            maps = open("/proc/self/maps").readlines()
            return len(kept), len({line.split()[4] for line in maps if "fedcast-value" in line})

        initialize = lambda: np.zeros(2**18, np.int32)
        update = lambda state, counts: (state + 1, counts)
    """
    state, counts = "int32[262144]", "<int32,int32>"
    job = {
        "form": "mapreduce",
        "initialize": python(f"( -> {state})", "initialize"),
        "work": python(f"(<int32,{state}> -> {counts})", "work"),
        "aggregate": "sum",
        "update": python(f"(<{state},{counts}> -> <{state},{counts}>)", "update"),
    }
    done = project.call("run", *project.define(job, source, {"a": 1}), "--rounds", 6)
    arrays, files = zip(
        *(json.loads(line)["output"] for line in done.stdout.splitlines()), strict=True
    )
    assert max(arrays) > 1
    assert set(files) == {1}


@pytest.mark.parametrize(
    ("data", "context", "result", "refusal"),
    [
        ("int8", 33, "int8", "a context or state may take 64 GiB"),
        ("<int8[2147483648],bool>", 2, "int8", "the clients' data: one value may take 2 GiB"),
        ("int8", 2, "<int8[2147483648],bool>", "the result: one value may take 2 GiB"),
    ],
)
def test_types_past_the_limits_are_refused_with_the_job(project, data, context, result, refusal):
    tensors = ",".join(["int8[2147483648]"] * context)
    words = project.broadcast(f"(<<{tensors}>,{data}> -> {result})", "", {})
    assert refusal in project.call("run", *words, status=2).stderr
