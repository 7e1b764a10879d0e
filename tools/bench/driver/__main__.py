"""Runs fedcast, its peers and a floor on the same inputs. See docs/performance.md."""

import argparse
import contextlib
import math
import platform
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from . import (
    analytics,
    changed_rows,
    data_sets,
    learning,
    model,
    neighbours,
    privacy,
    report,
    scaling,
    tables,
)
from .bench import EMBEDDED, KAFKA, Bench, Settings, say
from .peers import PEERS
from .places import BUILD, CORES
from .processes import Failure
from .results import Result

WORKLOADS: dict[str, Callable[[Bench], None]] = {
    "sql": analytics.sql,
    "tiny": analytics.tiny,
    "fashion": learning.fashion,
    "fedavg": learning.fedavg,
    "exported": learning.exported,
    "private-fedavg": privacy.fedavg,
    "private-counts": privacy.counts,
    "select": analytics.select,
    "select-heap": analytics.select_heap,
    "table": changed_rows.table,
    "client-state": changed_rows.client_state,
    "empty-round": scaling.empty_round,
    "cohort": scaling.cohort,
    "rounds": scaling.rounds,
    "context": scaling.context,
    "keys": scaling.keys,
    "workers": scaling.workers,
    "neighbours": neighbours.neighbours,
    "data-sets": data_sets.data_sets,
    "stages": model.stages,
}
PEER_NAMES = ["sqlite3", *PEERS]
SMOKE_SCALE = 0.001
SMOKE_ON_KAFKA = ("tiny", "empty-round")  # These have the floors that use the broker.


def _list_of(known: Iterable[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [] if text == "none" else text.split(",")
        if unknown := set(names) - set(known):
            raise argparse.ArgumentTypeError(
                f"{min(unknown)} is not one of {', '.join(known)} or none"
            )
        return names

    return parse


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/bench/run", description=__doc__)
    add = parser.add_argument
    add("--only", type=_list_of(WORKLOADS), metavar="NAME,...", help=", ".join(WORKLOADS))
    add("--scale", type=float, default=1, metavar="X", help="multiplies the workloads' sizes")
    add("--repeats", type=int, default=3, metavar="N", help="of all but the slow contenders (3)")
    add(
        "--peers",
        type=_list_of(PEER_NAMES),
        metavar="NAME,...",
        help=f"{', '.join(PEER_NAMES)} or none",
    )
    add("--no-kafka", action="store_true", help="use the embedded queue alone")
    add("--smoke", action="store_true", help="a quick check at tiny scale, without Python peers")
    add("--report", action="store_true", help="rewrite docs/performance.md from saved results")
    parser.set_defaults(only=list(WORKLOADS), peers=PEER_NAMES)
    arguments = parser.parse_args()
    if arguments.smoke:
        if any(vars(arguments)[name] != parser.get_default(name) for name in ("scale", "repeats")):
            say("--smoke has a scale and a number of repeats of its own")
        arguments.scale, arguments.repeats, arguments.peers = SMOKE_SCALE, 1, ["sqlite3"]
    if not 0 < arguments.scale < math.inf or arguments.repeats < 1:
        parser.error("--scale and --repeats must be positive and finite")
    return arguments


def _machine() -> str:
    def first(path: str, key: str) -> str:
        lines = Path(path).read_text().splitlines()
        return next((line.partition(":")[2].strip() for line in lines if line.startswith(key)), "")

    cpu = first("/proc/cpuinfo", "model name") or platform.machine()
    memory_gib = int(first("/proc/meminfo", "MemTotal").split()[0]) / 2**20
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return f"{CORES} cores of {cpu}, {memory_gib:.0f} GiB of memory, {system}"


def _run(bench: Bench, name: str, folder: Path) -> Result:
    say(f"{name}:")
    started = time.monotonic()
    skips_kafka = bench.settings.is_smoke and name not in SMOKE_ON_KAFKA
    bench.begin(name, [EMBEDDED] if skips_kafka else bench.settings.queues)
    try:
        WORKLOADS[name](bench)
    except Failure as failure:
        say(f"  FAILED: {failure}")
        bench.result.has_failed = True
        bench.result.notes.append(f"`{name}` failed before its end, so it has rows missing.")
    for note in bench.result.notes:
        say(f"  {note}")
    bench.result.is_partial = KAFKA not in bench.queues or {*bench.settings.peers} != {*PEER_NAMES}
    bench.result.machine = _machine()
    bench.result.save(folder)
    bench.tidy()
    say(f"  ({time.monotonic() - started:.0f} s in all)")
    return bench.result


def main() -> int:
    arguments = _arguments()
    folder = BUILD / "bench-results" / f"scale-{arguments.scale:g}"
    if arguments.report:
        say(report.write(folder, WORKLOADS, arguments.scale))
        return 0
    queues = [EMBEDDED] if arguments.no_kafka else [EMBEDDED, KAFKA]
    settings = Settings(
        arguments.scale, arguments.repeats, queues, arguments.peers, arguments.smoke
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        tempfile.TemporaryDirectory(prefix="bench") as scratch,
        contextlib.closing(Bench(settings, Path(scratch))) as bench,
    ):
        results = [_run(bench, name, folder) for name in arguments.only]
    if not arguments.smoke:
        print(
            tables.timings(results),
            tables.targets(results),
            "".join(map(model.describe, results)),
            sep="\n",
        )
    if failed := [result.name for result in results if result.has_failed]:
        raise Failure(f"failed: {', '.join(failed)}")
    say("All results agree.")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"tools/bench/run: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
