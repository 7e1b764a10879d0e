import os
import sys
import uuid
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = str(ROOT / "tools" / "python")

# The tests, and the programs that they start, use the checkout's package and contact nothing.
sys.path.insert(0, PACKAGE)
os.environ.update(
    PYTHONPATH=PACKAGE,
    FEDCAST_LIBRARY=str(ROOT / "build" / "libfedcast.so"),
    FEDCAST_PYTHON=sys.executable,
    FLWR_TELEMETRY_ENABLED="0",
    FLWR_DISABLE_UPDATE_CHECK="1",
    RAY_USAGE_STATS_ENABLED="0",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_DATASETS_OFFLINE="1",
    JAX_PLATFORMS="cpu",
)


@pytest.fixture(scope="session")
def brokers():
    address = os.environ.get("FEDCAST_TEST_BROKERS")
    assert address, "FEDCAST_TEST_BROKERS names no broker; `ops/test python` starts one"
    return address


@pytest.fixture(scope="session")
def namespace():
    return f"python-{uuid.uuid4().hex[:12]}"
