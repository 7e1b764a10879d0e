"""Workloads with differential privacy, whose results are noisy and so are checked by statistics."""

import json
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import inputs
from .answers import Array
from .bench import Bench, Contender
from .peers import PIPELINE_DP
from .places import EXAMPLES, FEDCAST, JOBS
from .processes import Failure, Word, execute
from .results import Timing

PAGES = 100_000


def _fedcast(
    bench: Bench, kind: str, words: Sequence[Word], check: Callable[[Any], None]
) -> Contender:
    """`check` is given the last round's line."""
    out = bench.path(".jsonl")

    def contend() -> Timing:
        startup_s = bench.startup_s(kind)
        out.unlink(missing_ok=True)
        process = execute([FEDCAST, "run", *words, "--out", out, *bench.queue(kind)])
        check(json.loads(out.read_text().splitlines()[-1]))
        return Timing.of(process, startup_s)

    return contend


def _gaussian_delta(noise_multiplier: float, epsilon: float) -> float:
    def tail(shift: float) -> float:
        return math.erfc((epsilon * noise_multiplier + shift / noise_multiplier) / math.sqrt(2)) / 2

    return tail(-0.5) - math.exp(epsilon) * tail(0.5)


def fedavg(bench: Bench) -> None:
    rounds, is_smoke = bench.scaled(10, 2), bench.settings.is_smoke
    bench.result.title = f"Private FedAvg, {rounds} rounds of 100 clients"
    clients, _, _ = inputs.image_clients(100, 20 if is_smoke else 600)
    test, _, _ = inputs.image_clients(10, 1000, "t10k")
    words: list[Word] = ["--clients", clients, "--clients-of", f"evaluate={test}"]
    words += ["--rounds", rounds]
    private_job = EXAMPLES / "private-fedavg"
    privacy = json.loads((private_job / "job.json").read_text())["steps"][0]["privacy"]

    def check_learning(line: Any) -> None:
        accuracy = line["output"]["evaluate"]["accuracy"]
        if accuracy < (0.15 if rounds < 10 else 0.5):
            raise Failure(f"an accuracy of {accuracy} after {rounds} rounds")

    def check_private(line: Any) -> None:
        check_learning(line)
        delta = _gaussian_delta(privacy["noise_multiplier"] / math.sqrt(rounds), line["epsilon"])
        if not 0.99 < delta / privacy["delta"] <= 1:
            raise Failure(f"an epsilon of {line['epsilon']} has a delta of {delta}")

    for kind in bench.queues:
        plain, private = bench.race(
            {
                f"plain, {kind}": _fedcast(
                    bench, kind, [EXAMPLES / "fedavg", *words], check_learning
                ),
                f"private, {kind}": _fedcast(bench, kind, [private_job, *words], check_private),
            }
        )
        what = f"{kind}: time against plain FedAvg's"
        bench.result.against_itself(what, "at most", 1.25, (private, plain))


def _check_counts(who: str, found: Array, truth: Array, sigmas: tuple[float, float]) -> None:
    """`found` has rows of a page and its count. The noise must lie between the two sigmas."""
    least, most = sigmas
    pages = found[:, 0].astype(int)
    errors = found[:, 1] - truth[pages]
    if np.setdiff1d(np.flatnonzero(truth > 14 * most), pages).size:
        raise Failure(f"{who} left out a common page")
    if (truth[pages] <= 1).any():
        raise Failure(f"{who} shows a page of one client")
    margin = 1 + 6 / math.sqrt(len(errors))
    if np.abs(errors).max() > 7 * most or not least / margin < errors.std() < most * margin:
        raise Failure(f"{who} has noise of {errors.std()}, and up to {np.abs(errors).max()}")


def counts(bench: Bench) -> None:
    clients = bench.scaled(200_000, 5000)
    bench.result.title = f"Private counts, {clients:,} clients of 10 rows"
    csv, visited = inputs.visits(clients, PAGES)
    visited.sort(axis=1)
    truth = np.bincount(visited[np.diff(visited, axis=1, prepend=-1) > 0])
    job = JOBS / "visitors.json"
    privacy = json.loads(job.read_text())["privacy"]
    sigma = privacy["clip"] * privacy["noise_multiplier"]
    settings = {"csv": csv, "max_keys": privacy["max_keys"], "delta": privacy["delta"]}

    def check(line: Any) -> None:
        found = np.array([(row["page"], row["clients"]) for row in line["output"]])
        _check_counts("fedcast", found, truth, (sigma, sigma))
        settings["epsilon"] = line["epsilon"]

    words: list[Word] = [job, "--clients", csv, "--client-column", "client"]
    timings = bench.race(
        {f"fedcast, {kind}": _fedcast(bench, kind, words, check) for kind in bench.queues}
    )
    if not bench.has(PIPELINE_DP):
        return

    def contend() -> Timing:
        timing, folder = bench.run_peer(PIPELINE_DP, "counts", settings)
        # It shares out the budget in another way, and so needs more noise.
        _check_counts(PIPELINE_DP.title, np.load(folder / "results.npy"), truth, (sigma, 2 * sigma))
        return timing

    [peer] = bench.race({PIPELINE_DP.title: contend}, repeats=1)
    bench.result.at_least(
        20, f"speed against {PIPELINE_DP.title}", peer.steady_s / timings[0].total_s
    )
