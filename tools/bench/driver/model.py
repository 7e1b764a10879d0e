"""Measures each stage's costs on Kafka, and extrapolates them to a large cluster."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from . import analytics, inputs, learning
from .answers import Expected, read
from .bench import KAFKA, Bench, say
from .markdown import figure, table
from .places import FEDCAST, FLOOR, JOBS
from .processes import Tree, Word, execute, output_of
from .results import Result

WORKERS, CLIENTS = 1000, 100_000_000
STAGES = ("context", "fanout", "map", "collect")
UNIT_COSTS = "units"
ONE_PART: list[Word] = ["--part", 1, "--parts", 1]
MODEL_BYTES, WIDE_BYTES = 4 * 200_000, 4 * 10_000  # Of model.json's and wide.json's results.

Costs = dict[str, float]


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
        job, expected = analytics.totals_job(clients)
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


def _serial_seconds(job: Costs, units: Costs) -> Costs:
    """The time that each stage of which a run has only one would take on the model's clients."""
    shards = CLIENTS / job["shard_size"]
    merging = units["collect_merged_byte_s"] * job.get("merged_bytes", 0)
    writing = units["collect_output_byte_s"] * job["output_bytes"]
    return {
        "`submit` of parts": CLIENTS * units["join_client_s"],
        "fan-out": shards * units["fanout_shard_s"],
        "collect": shards * (units["collect_shard_s"] + merging) + CLIENTS * writing,
        "`results`": CLIENTS * job["output_bytes"] * units["results_byte_s"],
    }


def _column(job: Costs, units: Costs) -> dict[str, str]:
    map_s = CLIENTS * job["map_s"]
    serial = _serial_seconds(job, units)
    submit_s = CLIENTS * job["submit_s"]

    def bottleneck(times: Costs) -> str:
        name = max(times, key=times.__getitem__)
        return f"**{name}, at {figure(map_s / times[name])} workers**"

    return {
        "measured: map, µs a client": figure(1e6 * job["map_s"]),
        "measured: `submit` of one file, µs a client": figure(1e6 * job["submit_s"]),
        "measured: broker, µs a client": figure(1e6 * job["broker_s"]),
        "measured: bytes on the broker for a client": figure(job["broker_bytes"]),
        "clients in a shard": f"{job['shard_size']:,.0f}",
        f"model: map on {WORKERS:,} workers, s": figure(map_s / WORKERS),
        "model: `submit` of one file, s": figure(submit_s),
        f"model: `upload` of {WORKERS:,} parts at once, s": figure(submit_s / WORKERS),
        **{f"model: {name}, s": figure(seconds) for name, seconds in serial.items()},
        "model: GB through the brokers": figure(CLIENTS * job["broker_bytes"] / 1e9),
        "model: the brokers' CPU time, s": figure(CLIENTS * job["broker_s"]),
        "model: first bottleneck with one file": bottleneck(serial | {"`submit`": submit_s}),
        "model: first bottleneck with parts": bottleneck(serial),
    }


def describe(result: Result) -> str:
    """Markdown; empty for a result that lacks the costs."""
    units = result.costs.get(UNIT_COSTS, {})
    if result.has_failed or "join_client_s" not in units:
        return ""
    unit_rows = [
        ["`submit` of parts, for a client", f"{figure(1e9 * units['join_client_s'])} ns"],
        ["fan-out, for a shard", f"{figure(1e6 * units['fanout_shard_s'])} µs"],
        ["collect, for a shard", f"{figure(1e6 * units['collect_shard_s'])} µs"],
        ["collect, for a merged byte", f"{figure(1e9 * units['collect_merged_byte_s'])} ns"],
        ["collect, for a byte of output", f"{figure(1e9 * units['collect_output_byte_s'])} ns"],
        ["`results`, for a byte of output", f"{figure(1e9 * units['results_byte_s'])} ns"],
    ]
    columns = {name: _column(job, units) for name, job in result.costs.items() if job is not units}
    labels = next(iter(columns.values()))
    rows = [[label, *(column[label] for column in columns.values())] for label in labels]
    return f"{table(['measured', 'time'], unit_rows)}\n{table(['', *columns], rows)}"
