import os
import signal
import uuid

import psutil
import pytest
from support import Runner


@pytest.fixture(scope="session", autouse=True)
def end_tff_worker():
    """TFF leaves its executor, a child of this process, running."""
    # TFF also stops executors with SIGINT and waits, for ever if a shell left that signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    for child in psutil.Process().children():
        child.kill()


@pytest.fixture
def embedded(tmp_path):
    return Runner(tmp_path, ["--queue", tmp_path / "queue"])


@pytest.fixture(scope="session")
def namespace():
    return f"tff-{uuid.uuid4().hex[:12]}"


@pytest.fixture(params=["embedded", "kafka"])
def runner(request, tmp_path, embedded, namespace):
    if request.param == "embedded":
        return embedded
    brokers = os.environ.get("FEDCAST_TEST_BROKERS")
    assert brokers, "FEDCAST_TEST_BROKERS names no broker; `ops/test tensorflow` starts one"
    return Runner(tmp_path, ["--brokers", brokers, "--namespace", namespace, "--partitions", 2])
