"""Jobs of the python engine, and a way to run fedcast on them with this interpreter."""

import contextlib
import json
import os
import subprocess
import sys
import textwrap
import uuid

from operating import until


def python(signature, function, **keys):
    return {"type": signature, "engine": "python", "file": "job.py", "function": function, **keys}


def outcomes(output):
    """Each client's result, or else its error."""
    lines = map(json.loads, output.splitlines())
    return {line["client_id"]: line.get("result", line.get("error")) for line in lines}


class Project:
    """A folder with a job, its clients and a TMPDIR. It ends the processes that it starts."""

    def __init__(self, build, folder):
        self.program, self.folder = build / "fedcast", folder
        self.temp = folder / "temp"
        self.temp.mkdir()
        interpreter = os.environ.get("FEDCAST_TEST_PYTHON", sys.executable)
        self.environment = os.environ | {"FEDCAST_PYTHON": interpreter, "TMPDIR": str(self.temp)}
        self.environment.pop("PYTHONPATH", None)
        self.queue = []
        self.processes = []

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def use_queue(self, kind):
        self.queue = ["--queue", "queue"]
        if kind == "kafka":
            self.queue = ["--brokers", os.environ["FEDCAST_TEST_BROKERS"], "--partitions", 2]
            self.queue += ["--namespace", f"python-{uuid.uuid4().hex}"]
            self.queue += ["-X", "session.timeout.ms=6000"]

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def define(self, job, source, clients):
        """`clients` maps ids to data. Gives the arguments that name the job and them."""
        self.write("job/job.json", json.dumps({"format": 1, **job}))
        self.write("job/job.py", "import fedcast, numpy as np, os\n" + textwrap.dedent(source))
        lines = (json.dumps({"client_id": id, "data": data}) for id, data in clients.items())
        self.write("clients.jsonl", "\n".join(lines))
        return ["job", "--clients", "clients.jsonl"]

    def broadcast(self, signature, source, clients, **keys):
        job = {"form": "broadcast", "client_processing": python(signature, "work", **keys)}
        return self.define(job, source, clients)

    def call(self, *arguments, status=0, stdin="", **environment):
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment | environment,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=90,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def run(self, *arguments, **how):
        return outcomes(self.call("run", *arguments, "--on-client-error", "skip", **how).stdout)

    def start(self, *arguments, **environment):
        with open(self.folder / "log", "a") as log:
            process = subprocess.Popen(
                [self.program, *map(str, [*arguments, *self.queue])],
                cwd=self.folder,
                env=self.environment | environment,
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process

    @contextlib.contextmanager
    def worker(self, *arguments, **environment):
        process = self.start("worker", "--stage", "all", "--workers", 2, *arguments, **environment)
        yield process
        process.terminate()
        process.wait(60)

    def await_status(self, run, text):
        until(lambda: text in self.call("status", run, *self.queue).stdout)
