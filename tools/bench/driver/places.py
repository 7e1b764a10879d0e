"""Where things are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("FEDCAST_BUILD") or ROOT / "build").resolve()
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fedcast" / "bench"

FEDCAST = BUILD / "fedcast"
TENSORFLOW_ENGINE = BUILD / "fedcast-tensorflow.so"
FLOOR = BUILD / "tools/bench/bench-floor"
JOBS = BUILD / "tools/bench/jobs"
EXAMPLES = BUILD / "examples"
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")

CORES = len(os.sched_getaffinity(0))
