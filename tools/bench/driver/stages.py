"""Measures each stage's costs on Kafka, for the model."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from . import analytics, inputs, learning, rows
from .answers import Expected, read
from .bench import KAFKA, Bench, say
from .model import CLIENTS, UNIT_COSTS, Costs
from .places import FEDCAST, FLOOR, JOBS
from .processes import Tree, Word, execute, output_of

STAGES = ("context", "fanout", "map", "collect")
ONE_PART: list[Word] = ["--part", 1, "--parts", 1]
MODEL_BYTES, WIDE_BYTES = 4 * 200_000, 4 * 10_000  # Of model.json's and wide.json's results.


class Cluster:
    """A process for each stage, whose CPU time is read before and after a run."""

    def __init__(self, bench: Bench, queue: Sequence[Word], trees: Mapping[str, Tree]) -> None:
        self._bench, self._queue = bench, queue
        self._trees = {**trees, "broker": bench.broker.processes()}

    def _counters(self) -> Costs:
        broker, namespace = self._bench.broker, self._queue[-1]
        return {
            **{f"{name}_s": tree.cpu_s() for name, tree in self._trees.items()},
            "broker_bytes": broker.stored_bytes(f"{namespace}.*"),
            "output_bytes": broker.stored_bytes(f"{namespace}.output"),
        }

    def run(self, job: Sequence[Word], expected: Expected, suffix: str = ".jsonl") -> Costs:
        printed, out = self._bench.path(), self._bench.path(suffix)
        before = self._counters()
        submit = execute([FEDCAST, "submit", *job, *self._queue], printed)
        run = printed.read_text().strip()
        read_results: list[Word] = [FEDCAST, "results", run, "--wait", "--out", out, *self._queue]
        waited_s = execute(read_results).total_s
        spent = {name: after - before[name] for name, after in self._counters().items()}
        results = execute(read_results)  # This time it only reads.
        expected.check("fedcast", out)
        say(f"  {Path(str(job[0])).stem}: {submit.total_s + waited_s:.3f} s")
        return {**spent, "submit_s": submit.total_s, "results_s": results.cpu_s}

    def join(self, clients: int) -> float:
        """The wall time in which `submit` joins uploaded clients. A round of one is checked."""
        run, parts, out = f"parts-{clients}", self._bench.path(".parts"), self._bench.path(".jsonl")
        job: list[Word] = [JOBS / "sum.json", "--run-id", run, *self._queue]
        execute([FEDCAST, "upload", *job, "--clients", inputs.ones(clients), *ONE_PART], parts)
        submit = execute([FEDCAST, "submit", *job, "--clients", parts, "--cohort", 1])
        execute([FEDCAST, "results", run, "--wait", "--out", out, *self._queue])
        Expected([1]).check("fedcast", out)
        return submit.total_s


def _unit_costs(bench: Bench, cluster: Cluster) -> Costs:
    def run(job: str, shards: int, size: int, expected: Expected, suffix: str = ".jsonl") -> Costs:
        words: list[Word] = [
            JOBS / job,
            "--clients",
            inputs.ones(shards * size),
            "--shard-size",
            size,
        ]
        spent = cluster.run(words, expected, suffix)
        return {name: cost / shards for name, cost in spent.items()}

    shards = bench.scaled(4000, 10)
    bare = run("sum.json", shards, 1, Expected([shards]))
    merged = run("model.json", bench.scaled(300, 2), 1, Expected([1]))
    size, shards = 25, bench.scaled(80, 1)
    wide = run(
        "wide.json", shards, size, Expected(np.ones((shards * size, WIDE_BYTES // 4))), ".avro"
    )
    clients = bench.scaled(1_000_000, 10)
    return {
        "join_client_s": max(0, cluster.join(clients) - cluster.join(1)) / clients,
        "fanout_shard_s": bare["fanout_s"],
        "collect_shard_s": bare["collect_s"],
        "collect_merged_byte_s": max(0, merged["collect_s"] - bare["collect_s"]) / MODEL_BYTES,
        "collect_output_byte_s": max(0, wide["collect_s"] - bare["collect_s"]) / WIDE_BYTES / size,
    }


def _client_costs(
    cluster: Cluster, fixed: Costs, job: list[Word], clients: int, expected: Expected
) -> Costs:
    """For each client, in shards of the size that they would have in the model."""
    client_bytes = Path(str(job[job.index("--clients") + 1])).stat().st_size // clients
    shard_size = int(output_of([FLOOR, "shard-size", job[0], CLIENTS, client_bytes]))
    spent = cluster.run([*job, "--shard-size", shard_size], expected)
    for name in ("submit_s", "results_s"):
        spent[name] = max(0, spent[name] - fixed[name])
    return {name: cost / clients for name, cost in spent.items()} | {"shard_size": shard_size}


def stages(bench: Bench) -> None:
    result = bench.result
    if KAFKA not in bench.queues:
        return
    queue = bench.queue(KAFKA, "standing")
    with bench.workers(queue, STAGES) as workers:
        cluster = Cluster(bench, queue, {name: Tree(each.pid) for name, each in workers.items()})
        one_client: list[Word] = [JOBS / "sum.json", "--clients", inputs.ones(1)]
        cluster.run(one_client, Expected([1]))  # The workers join their groups meanwhile.
        fixed = cluster.run(one_client, Expected([1]))
        result.costs[UNIT_COSTS] = _unit_costs(bench, cluster)

        clients = bench.scaled(1_000_000, 10)
        job = analytics.job_on_rows("totals.json", rows.purchases(clients, "csv"))
        expected = Expected(rows.totals(clients), 1e-8)
        costs = _client_costs(cluster, fixed, job, clients, expected)
        result.costs["SQL count and sum"] = costs
        # The other jobs have too few clients to show it.
        result.costs[UNIT_COSTS]["results_byte_s"] = costs["results_s"] / costs["output_bytes"]

        # One held-out image, so that the costs are those of training.
        training, printed = learning.Training(bench, 1, test=(1, 1)), bench.path(".jsonl")
        clients = len(training.labels)
        execute([FLOOR, "fedavg", training.clients, 1, clients, training.test_clients], printed)
        costs = _client_costs(cluster, fixed, training.job, clients, training.expect(read(printed)))
        # A round has one result, however many clients it has.
        result.costs["FedAvg"] = costs | {"merged_bytes": 4 * learning.WEIGHTS, "output_bytes": 0}
