"""Workloads with differential privacy, whose results are noisy and so are checked by statistics."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import inputs, rows
from .answers import records
from .bench import EMBEDDED, Bench
from .peers import PIPELINE_DP
from .places import EXAMPLES, JOBS
from .processes import Failure, Word


def _gaussian_delta(noise_multiplier: float, epsilon: float) -> float:
    def tail(shift: float) -> float:
        return math.erfc((epsilon * noise_multiplier + shift / noise_multiplier) / math.sqrt(2)) / 2

    return tail(-0.5) - math.exp(epsilon) * tail(0.5)


@dataclass
class Learns:
    """Checks the last round's accuracy and, if there is `privacy`, its epsilon."""

    rounds: int
    privacy: dict[str, float] | None = None

    def check(self, who: str, path: Path) -> None:
        *_, line = records(path)
        accuracy = line["output"]["evaluate"]["accuracy"]
        if accuracy < (0.15 if self.rounds < 5 else 0.4):
            raise Failure(f"{who} has an accuracy of {accuracy} after {self.rounds} rounds")
        if self.privacy:
            noise = self.privacy["noise_multiplier"] / math.sqrt(self.rounds)
            delta = _gaussian_delta(noise, line["epsilon"])
            if not 0.99 < delta / self.privacy["delta"] <= 1:
                raise Failure(f"{who}: an epsilon of {line['epsilon']} has a delta of {delta}")


def fedavg(bench: Bench) -> None:
    rounds = bench.scaled(5, 2)
    clients, _, _ = inputs.image_clients(100, 20 if bench.settings.is_smoke else 600)
    test, _, _ = inputs.image_clients(10, 1000, "t10k")
    words: list[Word] = ["--clients", clients, "--clients-of", f"evaluate={test}"]
    words += ["--rounds", rounds]
    private_job = EXAMPLES / "private-fedavg"
    privacy = json.loads((private_job / "job.json").read_text())["steps"][0]["privacy"]
    plain, private = bench.race(
        {
            "plain": bench.fedcast(EMBEDDED, [EXAMPLES / "fedavg", *words], Learns(rounds)),
            "private": bench.fedcast(EMBEDDED, [private_job, *words], Learns(rounds, privacy)),
        }
    ).values()
    what = "Private FedAvg of 100 clients a round: time against the plain one"
    bench.result.at_most(1.25, what, private.total_s / plain.total_s)


class PrivateCounts:
    """jobs/visitors.json. Counts must be near the true ones, the noise of its stated size, and no
    rare page may show."""

    def __init__(self, clients: int) -> None:
        csv, self._truth = rows.visits(clients, 10)
        job = JOBS / "visitors.json"
        self.words: list[Word] = [job, "--clients", csv, "--client-column", "client"]
        self.settings = {"csv": csv, **json.loads(job.read_text())["privacy"]}

    def check(self, who: str, path: Path) -> None:
        least = most = self.settings["clip"] * self.settings["noise_multiplier"]
        if (
            path.suffix == ".npy"
        ):  # PipelineDP shares out the budget in a way that needs more noise.
            found, most = np.load(path), 2 * least
        else:
            [line] = records(path)
            found = np.array([(row["page"], row["clients"]) for row in line["output"]])
            self.settings["epsilon"] = line["epsilon"]
        pages, truth = found[:, 0].astype(int), self._truth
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
    job = PrivateCounts(clients)
    [ours] = bench.race({"fedcast": bench.fedcast(EMBEDDED, job.words, job)}).values()
    theirs = bench.race(bench.peer(PIPELINE_DP, "counts", job.settings, job), repeats=1)
    title = f"Private counts, {clients:,} clients of 10 Zipf keys"
    bench.result.compare(title, ours, theirs, {PIPELINE_DP.title: 1 / 20})
