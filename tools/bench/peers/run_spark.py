"""PySpark in local mode. A smaller job first warms the JVM and the Python workers."""

import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession
from pyspark.sql import functions as f
from task import Task, main


def _session(task: Task) -> Any:
    os.environ["PYSPARK_PYTHON"] = sys.executable
    return (
        SparkSession.builder.master(f"local[{task.cores}]")
        .config("spark.driver.memory", "6g")
        .config("spark.driver.extraJavaOptions", "-XX:+UseParallelGC")
        .config("spark.sql.shuffle.partitions", 4 * task.cores)
        .config("spark.local.dir", str(task.folder))
        .config("spark.ui.enabled", "false")
        .getOrCreate()
    )


def _totals(task: Task, result: Callable[[], Any]) -> None:
    spark = _session(task)

    def run(csv: str, out: str) -> None:
        rows = spark.read.csv(task.settings[csv], "client_id INT, amount DOUBLE", header=True)
        rows.groupBy("client_id").agg(result().alias("result")).write.json(str(task.folder / out))

    run("warm_up_csv", "warm-up")
    with task.steady():
        run("csv", "results")


def sql(task: Task) -> None:
    _totals(task, lambda: f.struct(f.count("*").alias("count"), f.sum("amount").alias("total")))


def function(task: Task) -> None:
    def count_and_sum(amounts: list[float]) -> tuple[int, float]:
        return len(amounts), sum(amounts)

    result_type = "count LONG, total DOUBLE"
    _totals(task, lambda: f.udf(count_and_sum, result_type)(f.collect_list("amount")))


def join(task: Task) -> None:
    """Reads and writes Parquet, with a column for each of the rows' numbers."""
    keys, matrix = task.load("keys"), task.load("matrix")
    names = [f"v{i}" for i in range(matrix.shape[1])]
    table = pa.table(
        {"key": np.arange(len(matrix), dtype=np.int32), **dict(zip(names, matrix.T, strict=True))}
    )
    pq.write_table(table, task.folder / "rows", row_group_size=100_000)
    lists = pa.FixedSizeListArray.from_arrays(keys.ravel(), keys.shape[1])
    clients = pa.table({"client": np.arange(len(keys), dtype=np.int32), "keys": lists})
    pq.write_table(clients, task.folder / "clients", row_group_size=10_000)
    spark = _session(task)

    def run(share: int, out: str) -> None:
        wanted = spark.read.parquet(str(task.folder / "clients"))
        wanted = wanted.where(f.col("client") < len(keys) // share)
        rows = spark.read.parquet(str(task.folder / "rows"))
        rows = rows.where(f.col("key") < len(matrix) // share)
        pairs = wanted.select("client", f.explode("keys").alias("key"))
        sums = pairs.join(f.broadcast(rows), "key").groupBy("client").sum(*names)
        sums.toDF("client", *names).write.parquet(str(task.folder / out))

    run(5, "warm-up")
    with task.steady():
        run(1, "sums")
    sums = pq.read_table(task.folder / "sums").sort_by("client")
    task.save(np.column_stack([sums[name].to_numpy() for name in names]))


if __name__ == "__main__":
    main(sql, function, join)
