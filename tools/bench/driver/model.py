"""Extrapolates the stages' measured costs to a large cluster."""

from .markdown import figure, table
from .results import Result

WORKERS, CLIENTS = 1000, 100_000_000
UNIT_COSTS = "units"

Costs = dict[str, float]


def _column(job: Costs, units: Costs) -> dict[str, str]:
    shards, map_s = CLIENTS / job["shard_size"], CLIENTS * job["map_s"]
    merging = units["collect_merged_byte_s"] * job.get("merged_bytes", 0)
    writing = units["collect_output_byte_s"] * job["output_bytes"]
    one_file = {"`submit` of one file": CLIENTS * job["submit_s"]}
    parts = {"`submit` of parts": CLIENTS * units["join_client_s"]}
    serial = {
        "fan-out": shards * units["fanout_shard_s"],
        "collect": shards * (units["collect_shard_s"] + merging) + CLIENTS * writing,
        "`results`": CLIENTS * job["output_bytes"] * units["results_byte_s"],
    }

    def bottleneck(times: Costs) -> str:
        name = max(times, key=times.__getitem__)
        return f"{name}, at {figure(map_s / times[name])} workers"

    return {
        "clients in a shard": f"{job['shard_size']:,.0f}",
        f"map on {WORKERS:,} workers": f"{figure(map_s / WORKERS)} s",
        **{name: f"{figure(s)} s" for name, s in (one_file | parts | serial).items()},
        "through the brokers": f"{figure(CLIENTS * job['broker_bytes'] / 1e9)} GB",
        "the brokers' CPU time": f"{figure(CLIENTS * job['broker_s'])} s",
        "first bottleneck with one file": bottleneck(serial | one_file),
        "with parts": bottleneck(serial | parts),
        "over a data set": bottleneck(serial),
    }


def describe(result: Result) -> str:
    """Markdown; empty for a result that lacks the costs."""
    units = result.costs.get(UNIT_COSTS)
    if result.has_failed or not units:
        return ""
    columns = {name: _column(job, units) for name, job in result.costs.items() if job is not units}
    labels = next(iter(columns.values()))
    rows = ([label, *(column[label] for column in columns.values())] for label in labels)
    return table(["", *columns], rows)
