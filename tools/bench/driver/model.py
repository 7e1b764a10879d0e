"""Extrapolates the stages' measured costs to a large cluster."""

from .markdown import figure, table
from .results import Result

WORKERS, CLIENTS = 1000, 100_000_000
UNIT_COSTS = "units"

Costs = dict[str, float]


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
    lines = [[label, *(column[label] for column in columns.values())] for label in labels]
    return f"{table(['measured', 'time'], unit_rows)}\n{table(['', *columns], lines)}"
