"""Installs and runs the peers, which are Python scripts in ../peers."""

import functools
import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .places import CACHE, CORES, ROOT
from .processes import Failure, Word, execute
from .results import Timing

UV = CACHE / "uv/bin/uv"

# A network namespace that has only loopback: Ray and TFF listen on every interface that they see.
LOOPBACK_ONLY = ["unshare", "--map-root-user", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"']

QUIET = {
    "FLWR_TELEMETRY_ENABLED": "0",
    "FLWR_DISABLE_UPDATE_CHECK": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this keeps Ray on 127.0.0.1.
    "TF_CPP_MIN_LOG_LEVEL": "2",
}


@dataclass(frozen=True)
class Peer:
    """Its script is peers/run_NAME.py."""

    name: str
    title: str
    requirements: tuple[str, ...] = ()  # For an environment of its own; or else:
    setup: str = ""  # a script that makes one, and prints its Python.


DUCKDB = Peer("duckdb", "DuckDB 2.0.1", ("duckdb==2.0.1",))
POLARS = Peer("polars", "Polars 2.2.0", ("polars==2.2.0",))
PIPELINE_DP = Peer("pipelinedp", "PipelineDP 0.3.1", ("pipeline-dp==0.3.1", "python-dp==1.1.5"))
TFF = Peer("tff", "TFF 0.87.0", setup="ops/setup-tff")
PEERS = (DUCKDB, POLARS, PIPELINE_DP, TFF)


def _output_of(*words: Word) -> str:
    """With no limit on its time, since a first installation downloads gigabytes."""
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    if done.returncode:
        raise Failure(done.stderr)
    return done.stdout


def _install(peer: Peer) -> Path:
    if peer.setup:
        return Path(_output_of(ROOT / peer.setup).splitlines()[-1])
    python = CACHE / peer.name / "bin/python"
    if not python.exists():
        _output_of(UV, "venv", "--python", sys.executable, CACHE / peer.name)
    _output_of(UV, "pip", "install", "--compile-bytecode", "--python", python, *peer.requirements)
    return python


@functools.cache
def prepare(peer: Peer) -> Path | str:
    """Gives the peer's Python, or the reason why it cannot be run."""
    try:
        execute([*LOOPBACK_ONLY, "sh", "true"])
        return _install(peer)
    except (Failure, OSError) as problem:
        return " ".join(str(problem).split())[-300:]


def run(peer: Peer, task: str, settings: Mapping[str, Word], folder: Path) -> Timing:
    """Times the whole command. The task leaves its results in `folder`, which is also its home."""
    folder.mkdir(exist_ok=True)
    # Without this file Ray asks cloud metadata services where it runs, even with statistics off.
    (folder / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    (folder / "task.json").write_text(json.dumps({"cores": CORES, **settings}, default=str))
    env = {**os.environ, **QUIET, "HOME": str(folder), "RAY_TMPDIR": str(folder.parent)}
    env["PYTHONPATH"] = str(ROOT / "tools/python")
    for handicap in ("OPENBLAS_NUM_THREADS", "PYTHONDONTWRITEBYTECODE"):
        env.pop(handicap, None)
    script = ROOT / f"tools/bench/peers/run_{peer.name}.py"
    return Timing.of(execute([*LOOPBACK_ONLY, "sh", prepare(peer), script, task, folder], env=env))
