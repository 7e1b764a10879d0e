"""Jobs with a large context and state, and the memory that they take.

test_large_values.py uses these at small sizes. As a script it checks the real ones, one at a time:

    large_values.py contexts [MEGABYTES]   every engine's memory, with 8 workers (100 MB)
    large_values.py state [MEGABYTES]      saving, kills and replay of a state past 2 GiB (3000 MB)

Each runs on Kafka if FEDCAST_TEST_BROKERS is set, and otherwise on the embedded queue.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from operating import until
from python_jobs import Project, outcomes, python

HERE = Path(__file__).parent
WORKERS = 8
MB = 10**6

PYTHON_SOURCE = """
import time

def work(data, context):
    time.sleep(0.5)  # So that every thread needs a child, and each measurement has as many.
    total = sum(int(t.sum(dtype=np.uint32)) * i for i, t in enumerate(context.values(), 1))
    context["t0"][:100] = 0  # No other client may see this.
    return total % 2**32 + data

def update(state, total):
    for tensor in state.values():
        tensor += np.uint32(total % 7 + 1)
    return state, total
"""


def family(pid):
    found = [pid]
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in path.read_text().split():
            found += family(int(child))
    return found


def memory_files(pid):
    """The bytes in each that the process has open, by inode."""
    files = {}
    for link in Path(f"/proc/{pid}/fd").iterdir():
        if os.readlink(link).startswith("/memfd:"):
            about = link.stat()
            files[about.st_ino] = 512 * about.st_blocks
    return files


def holds_values(pid):
    """Whether a process or one of its children has the file of a context or state."""
    for each in family(pid):
        links = "".join(map(os.readlink, Path(f"/proc/{each}/fd").iterdir()))
        if "memfd:fedcast-value" in links + Path(f"/proc/{each}/maps").read_text():
            return True
    return False


def memory(pid):
    """Of a process and its children, counting a shared page once, and memory files whole."""
    total, files = 0, {}
    for each in family(pid):
        files |= memory_files(each)
        for line in Path(f"/proc/{each}/smaps_rollup").read_text().splitlines():
            if line.startswith(("Pss_Anon:", "Pss_File:")):
                total += 1024 * int(line.split()[1])
    # Bytes that are on their way out of a file must not count in both places.
    later = {}
    for each in family(pid):
        later |= memory_files(each)
    return total + sum(min(size, later.get(inode, 0)) for inode, size in files.items())


def peak_memory(measured, awaited):
    peak = 0
    while awaited.poll() is None:
        began = time.process_time()
        with contextlib.suppress(OSError):  # A child or a file has just gone.
            peak = max(peak, memory(measured.pid))
        time.sleep(0.01 + 10 * (time.process_time() - began))  # Counting pages slows the process.
    assert awaited.returncode == 0
    return peak


class Training:
    """Element j of the first state's tensor i is j + i. Clients add up all of the context, and
    each round adds a number that follows from their total to every element."""

    def __init__(self, project, engine, size, tensors=4, prepares=False, clients=2 * WORKERS):
        self.project, self.tensors, self.length = project, tensors, size // 4 // tensors
        self.prepares, self.clients = prepares, clients
        state = "<" + ",".join(f"t{i}=uint32[{self.length}]" for i in range(tensors)) + ">"
        signatures = {
            "work": f"(<int64,{state}> -> int64)",
            "update": f"(<{state},int64> -> <{state},int64>)",
        }
        if prepares:
            signatures["prepare"] = f"({state} -> {state})"
        parts = {name: python(signature, name) for name, signature in signatures.items()}
        if engine == "native":
            parts = {
                name: {"type": signature, "engine": engine, "library": "job.so", "symbol": name}
                for name, signature in signatures.items()
            }
        job = {"form": "mapreduce", "aggregate": "sum", **parts}
        self.words = project.define(job, PYTHON_SOURCE, {str(i): i for i in range(clients)})
        self.words += ["--shard-size", 1]
        if engine == "native":
            include = HERE.parents[1] / "lib" / "include"
            compiler = ["cc", "-O3", "-shared", "-fPIC", "-I", include]
            library = project.folder / "job" / "job.so"
            subprocess.run([*compiler, HERE / "large_values.c", "-o", library], check=True)

    def tensor(self, index, added=0):
        return np.arange(index + added, index + added + self.length, dtype="<u4")

    def write_state(self, name):
        size = 4 * self.length
        header = {
            f"t{i}": {
                "dtype": "U32",
                "shape": [self.length],
                "data_offsets": [i * size, (i + 1) * size],
            }
            for i in range(self.tensors)
        }
        text = json.dumps(header).encode()
        with open(self.project.folder / name, "wb") as file:
            file.write(len(text).to_bytes(8, "little") + text)
            for i in range(self.tensors):
                self.tensor(i).tofile(file)

    def expected(self, rounds):
        """The rounds' outputs, and what they have added to each element."""
        n, added, outputs = self.length, 0, []
        for _ in range(rounds):
            first = added + self.prepares
            each = sum((i + 1) * (n * (n - 1) // 2 + n * (i + first)) for i in range(self.tensors))
            outputs.append(self.clients * (each % 2**32) + sum(range(self.clients)))
            added += outputs[-1] % 7 + 1
        return outputs, added

    def check_outputs(self, text, rounds, skipped=0):
        outputs = [json.loads(line)["output"] for line in text.splitlines()]
        assert outputs == self.expected(rounds)[0][skipped:]

    def check_state(self, name, rounds):
        path, added = self.project.folder / name, self.expected(rounds)[1]
        with open(path, "rb") as file:
            if name.endswith(".npz"):
                read = np.load(file).__getitem__
            else:
                start = 8 + int.from_bytes(file.read(8), "little")
                header = json.loads(file.read(start - 8))

                def read(key):
                    offset = start + header[key]["data_offsets"][0]
                    return np.fromfile(path, "<u4", self.length, offset=offset)

            for i in range(self.tensors):
                assert np.array_equal(read(f"t{i}"), self.tensor(i, added))


class Lookup:
    """Each client joins its keys with a context that is one table, in SQL."""

    def __init__(self, project, size, clients=8 * WORKERS):
        rows = size // 16
        self.keys = {str(i): [i * 7919 % rows, rows - 1 - i] for i in range(clients)}
        part = {
            "type": "(<prices=<key=int64,price=int64>*,basket=<item=int64>*> -> int64)",
            "engine": "sql",
            "query": "SELECT sum(price) FROM basket JOIN prices ON key = item",
        }
        baskets = {id: [{"item": key} for key in keys] for id, keys in self.keys.items()}
        self.words = project.define({"form": "broadcast", "client_processing": part}, "", baskets)
        self.words += ["--shard-size", 1, "--server", "prices.csv"]
        with open(project.folder / "prices.csv", "w") as file:
            file.write("key,price\n")
            file.writelines(f"{key},{3 * key}\n" for key in range(rows))

    def check_outputs(self, text, _):
        assert outcomes(text) == {id: 3 * sum(keys) for id, keys in self.keys.items()}


def make_job(project, kind, size, rounds):
    if kind == "sql":
        return Lookup(project, size)
    tensors = size // 100_000 if "small tensors" in kind else 4
    job = Training(project, kind.split(",")[0], size, tensors, "prepare" in kind)
    job.write_state("first.safetensors")
    job.words += ["--server", "first.safetensors", "--rounds", rounds]
    return job


def memory_of_run(project, job, rounds):
    run = project.start("run", *job.words, "--workers", WORKERS, "--out", "out.jsonl")
    peak = peak_memory(run, run)
    job.check_outputs((project.folder / "out.jsonl").read_text(), rounds)
    return peak


def memory_of_map_worker(project, job, rounds):
    """At its peak, and once the run has ended."""
    allowed = ["--allow-python", "--plugin-dir", "job"]
    project.call("submit", *job.words, "--run-id", "r", *project.queue)
    for stage in "context", "fanout", "collect":
        project.start("worker", "--stage", stage, *allowed)
    worker = project.start("worker", "--stage", "map", "--workers", WORKERS, *allowed)
    peak = peak_memory(worker, project.start("results", "r", "--wait", "--out", "out.jsonl"))
    job.check_outputs((project.folder / "out.jsonl").read_text(), rounds)

    def memory_without_values():
        with contextlib.suppress(OSError):
            return not holds_values(worker.pid) and memory(worker.pid)

    return peak, until(memory_without_values)


@contextlib.contextmanager
def new_project(queue):
    program = Path(os.environ.get("FEDCAST", HERE.parents[1] / "build" / "fedcast")).resolve()
    with tempfile.TemporaryDirectory() as folder:
        project = Project(program.parent, Path(folder))
        project.use_queue(queue)
        if queue == "kafka":
            project.queue[project.queue.index("--partitions") + 1] = WORKERS
        try:
            yield project
        except BaseException:
            print((project.folder / "log").read_text()[-3000:])
            raise
        finally:
            project.close()


def check_contexts(queue, size, kinds):
    rounds, is_met = 4, True
    for kind in kinds:
        with new_project(queue) as project:
            job = make_job(project, kind, size, rounds)
            whole = memory_of_run(project, job, rounds)
            peak, after = memory_of_map_worker(project, job, rounds)
        print(f"{queue}, {kind}: run {whole // MB} MB;", end=" ")
        print(f"map worker {peak // MB} MB, and {after // MB} MB after the run", flush=True)
        # Python's children are interpreters with NumPy, and `update` makes arrays of its own.
        rest, own = (WORKERS * 25 * MB, size) if "python" in kind else (100 * MB, 0)
        is_met &= whole <= 2.5 * size + own + rest and peak <= 1.5 * size + rest
    return is_met


def check_state(queue, size):
    with new_project(queue) as project:
        job = Training(project, "native", size, clients=4)
        job.write_state("0.safetensors")

        def run(*words):
            began = time.monotonic()
            process = project.start("run", *job.words, "--workers", WORKERS, *words)
            peak = peak_memory(process, process)
            shown = " ".join(map(str, words[:2]))
            print(
                f"{queue}: run {shown}: {peak / size:.2f} times, {time.monotonic() - began:.0f} s"
            )
            return peak <= 2.5 * size + 100 * MB

        out = project.folder / "out.jsonl"
        first = ["--server", "0.safetensors", "--rounds", 2, "--run-id", "a", "--keep"]
        killed = project.start("run", *job.words, *first)
        status = [project.program, "status", *map(str, project.queue)]
        while b"1/2" not in subprocess.run(status, cwd=project.folder, capture_output=True).stdout:
            assert killed.poll() is None
            time.sleep(size / 3000 / MB)
        killed.kill()
        is_met = run(*first, "--state-out", "2.npz", "--out", out)
        job.check_outputs(out.read_text(), 2)
        job.check_state("2.npz", 2)
        (project.folder / "0.safetensors").unlink()

        for words in (
            ["record", "a", "--out", "recording", *project.queue],
            ["gc", "a", *project.queue],
            ["replay", "recording", "--job", "job"],
        ):
            process = subprocess.Popen([project.program, *map(str, words)], cwd=project.folder)
            print(f"{queue}: {words[0]}: {peak_memory(process, process) / size:.2f} times")
        shutil.rmtree(project.folder / "recording")

        is_met &= run("--server", "2.npz", "--state-out", "3.safetensors", "--out", out)
        job.check_outputs(out.read_text(), 3, skipped=2)
        job.check_state("3.safetensors", 3)
    return is_met


def main(check, megabytes=None, *kinds):
    queue = "kafka" if "FEDCAST_TEST_BROKERS" in os.environ else "embedded"
    if check == "state":
        return check_state(queue, int(megabytes or 3000) * MB)
    kinds = kinds or ["native", "native, prepare", "sql", "python", "python, small tensors"]
    return check_contexts(queue, int(megabytes or 100) * MB, kinds)


if __name__ == "__main__":
    sys.exit(0 if main(*sys.argv[1:]) else "a bound on memory was passed")
