"""What all parts of the chaos run agree on."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FEDCAST = Path(os.environ.get("FEDCAST", ROOT / "build/fedcast")).resolve()
JOBS = FEDCAST.parent / "tests/pipeline/jobs"

NAMESPACE = "chaos"
RESULTS_TOPIC = "chaos-results"  # What every run names with --out.
PARTITIONS = 4
SESSION_SECONDS = 3

# Losing a broker is expected here, and need not be logged.
QUIET_CLIENT = {"log_level": 0}


class ChaosError(Exception):
    """A promise was broken."""


def queue_options(brokers: str) -> list[str]:
    return [
        *("--brokers", brokers),
        *("--namespace", NAMESPACE),
        *("--partitions", str(PARTITIONS)),
        *("-X", f"session.timeout.ms={SESSION_SECONDS * 1000}"),
    ]
