"""Runs fedcast and its peers on the same inputs, checks every result, and prints the figures.

Each workload's results are saved as it ends, in build/bench-results, in place of its last at that
scale. A workload that fails or disagrees does not stop the others, but makes the exit status 1.
A missed target is only reported. Peers, Kafka and inputs are installed or made on first use, under
${XDG_CACHE_HOME:-~/.cache}/fedcast; they need Java 17, unshare and ip. FEDCAST_BUILD names a build
to use as it is. See docs/performance.md.
"""

import argparse
import contextlib
import math
import platform
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Collection
from pathlib import Path

from . import (
    analytics,
    changed_rows,
    contexts,
    frameworks,
    growth,
    learning,
    neighbours,
    privacy,
    report,
    scaling,
    stages,
)
from .bench import EMBEDDED, KAFKA, Bench, Settings, say
from .peers import PEERS
from .places import BUILD, CORES
from .processes import Failure
from .results import Result

WORKLOADS: dict[str, Callable[[Bench], None]] = {
    "totals": analytics.totals,
    "users": analytics.users,
    "sessions": analytics.sessions,
    "select": analytics.select,
    "private-counts": privacy.counts,
    **frameworks.WORKLOADS,
    "fedavg": learning.fedavg,
    "private-fedavg": privacy.fedavg,
    "context": contexts.context,
    "slices": contexts.slices,
    "table": changed_rows.table,
    "client-state": changed_rows.client_state,
    "rounds": scaling.rounds,
    "cohort": scaling.cohort,
    "data-sets": scaling.data_sets,
    "workers": scaling.workers,
    "neighbours": neighbours.neighbours,
    "growth": growth.growth,
    "stages": stages.stages,
    "large-model": contexts.large_model,  # Last, since it empties the page cache.
}
PEER_NAMES = [peer.name for peer in (*PEERS, *frameworks.PEERS)]
SMOKE_SCALE = 0.001
SMOKE_ON_KAFKA = ("fedavg", "growth")


def _list_of(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(known):
            raise argparse.ArgumentTypeError(f"{min(unknown)} is not one of {', '.join(known)}")
        return text.split(",")

    return parse


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/bench/run", description=__doc__)
    add, optional = parser.add_argument, ["kafka", *PEER_NAMES]
    add("--only", type=_list_of(WORKLOADS), metavar="NAME,...", help=", ".join(WORKLOADS))
    add("--without", type=_list_of(optional), metavar="NAME,...", help=", ".join(optional))
    add("--scale", type=float, default=1, metavar="X", help="multiplies the workloads' sizes")
    add("--repeats", type=int, default=3, metavar="N", help="of all but the slow contenders (3)")
    add("--smoke", action="store_true", help="only check agreement: once, tiny, and without peers")
    add("--report", action="store_true", help="write saved figures into the docs and the README")
    parser.set_defaults(only=list(WORKLOADS), without=[])
    arguments = parser.parse_args()
    if not 0 < arguments.scale < math.inf or arguments.repeats < 1:
        parser.error("--scale and --repeats must be positive and finite")
    if arguments.scale != 1 and (arguments.smoke or arguments.report):
        parser.error("--smoke and --report take no --scale")
    if arguments.smoke:
        arguments.scale, arguments.repeats = SMOKE_SCALE, 1
        arguments.without += PEER_NAMES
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
    started, settings = time.monotonic(), bench.settings
    bench.result = result = Result(name, _machine())
    skips_kafka = "kafka" in settings.without or (settings.is_smoke and name not in SMOKE_ON_KAFKA)
    bench.queues = [EMBEDDED] if skips_kafka else [EMBEDDED, KAFKA]
    if skips_kafka:
        result.notes.append(f"Kafka is left out of `{name}`.")
    with bench.attempt():
        WORKLOADS[name](bench)
    with bench.attempt():
        bench.tidy()
    result.save(folder)
    say(f"  ({time.monotonic() - started:.0f} s in all)")
    return result


def main() -> None:
    arguments = _arguments()
    folder = BUILD / "bench-results" / f"scale-{arguments.scale:g}"
    if arguments.report:
        report.write(folder, list(WORKLOADS))
        return
    settings = Settings(arguments.scale, arguments.repeats, arguments.without, arguments.smoke)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        tempfile.TemporaryDirectory(prefix="bench") as scratch,
        contextlib.closing(Bench(settings, Path(scratch))) as bench,
    ):
        results = [_run(bench, name, folder) for name in arguments.only]
    if not arguments.smoke:
        blocks = report.blocks(results)
        print(*(blocks[name] for name in ("peers", "promises", "model", "summary")), sep="\n")
    if failed := [result.name for result in results if result.has_failed]:
        raise Failure(f"failed: {', '.join(failed)}")
    say("All results agree.")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"tools/bench/run: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
