"""Polars, as one lazy query from file to file. It uses all cores unasked."""

import polars as pl
from task import Task, main


def _scan(task: Task, name: str = "rows") -> pl.LazyFrame:
    path = task.settings[name]
    return pl.scan_csv(path) if path.endswith(".csv") else pl.scan_parquet(path)


def totals(task: Task) -> None:
    found = _scan(task).group_by(client_id="client").agg(count=pl.len(), total=pl.sum("amount"))
    found.sink_ndjson(task.folder / "results.jsonl")


def users(task: Task) -> None:
    found = _scan(task).unique().group_by("page").agg(users=pl.len())
    found.sink_ndjson(task.folder / "results.jsonl")


def sessions(task: Task) -> None:
    breaks = (pl.col("time").sort().diff() > 1800).sum()
    found = _scan(task).group_by(client_id="client").agg(events=pl.len(), sessions=breaks + 1)
    found.sink_ndjson(task.folder / "results.jsonl")


def select(task: Task) -> None:
    rows = _scan(task, "keys").join(_scan(task, "table"), on="key")
    found = rows.group_by(client_id="client").agg(pl.col("^x.*$").sum())
    found.sink_parquet(task.folder / "results.parquet")


if __name__ == "__main__":
    main(totals, users, sessions, select)
