"""DuckDB, as one statement from file to file. It uses all cores unasked."""

import duckdb
from task import Task, main


def _copy(task: Task, query: str, suffix: str = "jsonl") -> None:
    duckdb.sql("SET preserve_insertion_order = false")
    duckdb.sql(f"COPY ({query}) TO '{task.folder}/results.{suffix}'")


def totals(task: Task) -> None:
    query = "SELECT client AS client_id, count(*) AS count, sum(amount) AS total FROM '{rows}'"
    _copy(task, query.format(**task.settings) + " GROUP BY client")


def users(task: Task) -> None:
    query = "SELECT page, count(DISTINCT client) AS users FROM '{rows}' GROUP BY page"
    _copy(task, query.format(**task.settings))


def sessions(task: Task) -> None:
    query = """
        SELECT client AS client_id, count(*) AS events,
               count(*) FILTER (gap IS NULL OR gap > 1800) AS sessions
        FROM (SELECT client, time - lag(time) OVER (PARTITION BY client ORDER BY time) AS gap
              FROM '{rows}')
        GROUP BY client"""
    _copy(task, query.format(**task.settings))


def select(task: Task) -> None:
    query = """
        SELECT client AS client_id, sum(COLUMNS('^x'))::FLOAT
        FROM '{keys}' JOIN '{table}' USING (key) GROUP BY client"""
    _copy(task, query.format(**task.settings), "parquet")


if __name__ == "__main__":
    main(totals, users, sessions, select)
