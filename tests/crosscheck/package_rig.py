"""Makes the checkout's Python package use the build under test, also in programs started here."""

import contextlib
import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = Path(os.environ.get("FEDCAST", ROOT / "build" / "fedcast")).resolve()
sys.path.insert(0, str(ROOT / "tools" / "python"))
os.environ["FEDCAST_LIBRARY"] = str(PROGRAM.with_name("libfedcast.so"))
ENVIRONMENT = os.environ | {"PYTHONPATH": sys.path[0]}

import fedcast  # noqa: E402


@pytest.fixture(params=["embedded", "kafka"])
def queue(request, tmp_path):
    if request.param == "embedded":
        return fedcast.Queue(tmp_path / "queue", partitions=2)
    brokers = os.environ["FEDCAST_TEST_BROKERS"]
    return fedcast.Queue(brokers=brokers, namespace=f"py-{uuid.uuid4().hex[:12]}", partitions=2)


@contextlib.contextmanager
def worker(queue):
    place = ["--queue", queue.folder]
    if queue.brokers:
        place = ["--brokers", queue.brokers, "--namespace", queue.namespace]
    command = [PROGRAM, "worker", "--stage", "all", "--workers", "1", "--allow-python", *place]
    with subprocess.Popen(command, env=os.environ | {"FEDCAST_PYTHON": sys.executable}) as process:
        try:
            yield
        finally:
            process.kill()


def python(folder, text, name="script.py", **variables):
    """Runs a program in another process, and gives what it prints."""
    (folder / name).write_text(text)
    return subprocess.check_output(
        [sys.executable, name], cwd=folder, env=ENVIRONMENT | variables, text=True, timeout=120
    )
