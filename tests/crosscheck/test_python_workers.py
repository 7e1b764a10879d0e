"""Python jobs on standing workers of both queues, with kills and a model of real size."""

import json
import os
import shutil
import signal

import pytest
from operating import until
from python_jobs import outcomes, python

both_queues = pytest.mark.parametrize("queue", ["embedded", "kafka"])


@both_queues
def test_a_worker_that_cannot_run_the_code_says_why_and_leaves_it_for_another(project, queue):
    project.use_queue(queue)
    for site, version in ("same", "1.0"), ("other", "2.0"):
        project.write(f"{site}/flwr.py", f"__version__ = '{version}'")
        project.write(f"{site}/late.py", "FACTOR = 3")
    project.write("partial/flwr.py", "__version__ = '1.0'")
    project.write("job/helper.py", "import flwr")
    source = "import helper\ndef work(_, x):\n    import late\n    return x * late.FACTOR"
    job = project.broadcast("(<<>,int32> -> int32)", source, {"a": 1, "b": 2})
    project.call("submit", *job, "--run-id", "r", *project.queue, PYTHONPATH="same")
    shutil.rmtree(project.folder / "job")

    unable = [
        ([], {}, "--allow-python"),
        (["--allow-python"], {"FEDCAST_PYTHON": "no-such-python"}, "cannot start no-such-python"),
        (["--allow-python"], {}, "lacks the Python module flwr"),
        (["--allow-python"], {"PYTHONPATH": "other"}, "the run needs flwr 1.0, not 2.0"),
        (["--allow-python"], {"PYTHONPATH": "partial"}, "lacks the Python module late"),
    ]
    for flags, environment, reason in unable[-1:] if queue == "kafka" else unable:
        with project.worker("--patience", "100ms", *flags, **environment):
            project.await_status("r", reason)
    with project.worker("--patience", "100ms", "--allow-python", PYTHONPATH="same"):
        results = project.call("results", "r", "--wait", *project.queue).stdout
    assert outcomes(results) == {"a": 3, "b": 6}


def training(size):
    model = f"float32[{size}]"
    return {
        "form": "mapreduce",
        "aggregate": "mean",
        "initialize": python(f"( -> {model})", "initialize"),
        "work": python(f"(<float32,{model}> -> <value={model},weight=int32>)", "work"),
        "update": python(f"(<{model},{model}> -> <{model},float64[2]>)", "update"),
    }


TRAIN = """
import time

def initialize():
    return np.zeros(SIZE, np.float32)

def work(step, model):
    if fedcast.call().round == 2 and os.path.exists("pause"):
        open(f"paused-{os.getpid()}", "w").close()
        while os.path.exists("pause"):
            time.sleep(0.01)
    model += step
    model[0] += np.random.rand()
    return {"value": model, "weight": 1}

def update(model, mean):
    assert (mean[1:] == mean[-1]).all()
    return mean, [mean[0], mean[-1]]
"""


def paused_children(project):
    return {int(path.name.split("-")[1]) for path in project.folder.glob("paused-*")}


def has_ended(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


@both_queues
def test_kills_of_a_child_and_of_its_worker_change_no_byte(project, queue):
    size = 100_000
    clients = {str(i): i for i in range(1, 8)}
    job = project.define(training(size), f"SIZE = {size}" + TRAIN, clients)
    job += ["--rounds", 3, "--key-file", "key"]
    expected = project.call("run", *job, "--workers", 1).stdout
    assert [json.loads(line)["output"][1] for line in expected.splitlines()] == [4, 8, 12]

    project.use_queue(queue)
    pause = project.write("pause", "")
    project.call("submit", *job, "--run-id", "r", *project.queue)
    worker = project.start("worker", "--stage", "all", "--workers", 1, "--allow-python")
    first = until(lambda: paused_children(project))
    os.kill(min(first), signal.SIGKILL)
    until(lambda: paused_children(project) - first)
    worker.kill()
    until(lambda: all(map(has_ended, paused_children(project))))
    until(lambda: not list(project.temp.rglob("job.py")))
    pause.unlink()
    with project.worker("--allow-python"):
        assert project.call("results", "r", "--wait", *project.queue).stdout == expected


@both_queues
def test_a_model_of_100_mb_is_trained_in_place(project, queue):
    size = 25_000_000
    job = project.define(training(size), f"SIZE = {size}" + TRAIN, {"a": 1, "b": 2, "c": 6})
    project.use_queue(queue)
    output = project.call("run", *job, "--shard-size", 3, *project.queue).stdout
    assert json.loads(output)["output"][1] == 3
