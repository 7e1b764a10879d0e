"""SQL's statistics functions, against Python's exact ones and NumPy's percentiles."""

import json
import math
import random
import statistics
import subprocess

import numpy as np
import pytest

PERCENTS = [0, 2.5, 33, 90, 100]
FIELDS = ["median", "stddev", "variance"] + [f"p{i}" for i in range(len(PERCENTS))]
CALLS = ["median(x)", "stddev(x)", "variance(x)"] + [f"percentile(x, {p})" for p in PERCENTS]
DRAWS = {
    "float64": [
        lambda rng: rng.gauss(0, 1),
        lambda rng: 1e9 + rng.random(),
        lambda rng: float(rng.randrange(3)),
        lambda rng: rng.choice([0.1, 0.1, 0.1, 0.1, 1e100]),
        lambda rng: rng.uniform(-1, 1) * 10.0 ** rng.randrange(-150, 150),
        lambda rng: 0.1,
    ],
    "int64": [
        lambda rng: rng.randrange(-5, 5),
        lambda rng: 1_700_000_000_000_000_000 + rng.randrange(10),
        lambda rng: rng.choice([-(2**63), 2**63 - 1]),
    ],
}
# For each clause, the rows that row i sees.
WINDOWS = {
    "ORDER BY rowid": lambda rows, i: rows[: i + 1],
    "ORDER BY rowid ROWS 3 PRECEDING": lambda rows, i: rows[max(i - 3, 0) : i + 1],
    "ORDER BY rowid ROWS BETWEEN 20 PRECEDING AND 2 FOLLOWING": lambda rows, i: rows[
        max(i - 20, 0) : i + 3
    ],
    "ORDER BY rowid ROWS BETWEEN 2 FOLLOWING AND UNBOUNDED FOLLOWING": lambda rows, i: rows[
        i + 2 :
    ],
    "ORDER BY g RANGE BETWEEN 1 PRECEDING AND 1 PRECEDING": lambda rows, i: [
        row for row in rows if row["g"] == rows[i]["g"] - 1
    ],
    "PARTITION BY g ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW": (
        lambda rows, i: [row for row in rows[:i] + rows[i + 1 :] if row["g"] == rows[i]["g"]]
    ),
}


def make_clients(dtype):
    rng = random.Random(dtype)
    return [
        [
            {"g": rng.randrange(4), "x": None if rng.random() < 0.2 else draw(rng)}
            for _ in range(size)
        ]
        for draw in DRAWS[dtype]
        for size in (0, 1, 2, 7, 70)
    ]


def run(build, folder, dtype, clients, over, tail):
    result = ",".join(f"{field}=float64?" for field in FIELDS)
    columns = ", ".join(f"{c} {over} AS {f}" for c, f in zip(CALLS, FIELDS, strict=True))
    computation = {
        "type": f"(<c=<>,data=<g=int32,x={dtype}?>*> -> <{result}>*)",
        "engine": "sql",
        "query": f"SELECT {columns} FROM data {tail}",
    }
    job = {"format": 1, "form": "broadcast", "client_processing": computation}
    (folder / "job.json").write_text(json.dumps(job))
    lines = [json.dumps({"client_id": str(i), "data": rows}) for i, rows in enumerate(clients)]
    (folder / "c.jsonl").write_text("\n".join(lines) + "\n")
    command = [build / "fedcast", "run", ".", "--clients", "c.jsonl", "--out", "o.jsonl"]
    subprocess.run(command, cwd=folder, check=True, timeout=120)
    return [json.loads(line)["result"] for line in (folder / "o.jsonl").read_text().splitlines()]


def check(got, rows):
    xs = [row["x"] for row in rows if row["x"] is not None]
    if len(xs) < 2:
        assert got["variance"] is None and got["stddev"] is None
    else:
        assert got["variance"] == float(statistics.variance(xs))
        assert abs(got["stddev"] - statistics.stdev(xs)) <= math.ulp(got["stddev"])
    percentiles = [got[f"p{i}"] for i in range(len(PERCENTS))]
    if not xs:
        assert got["median"] is None and percentiles == [None] * len(PERCENTS)
        return
    reals = [float(x) for x in xs]
    assert got["median"] == statistics.median(reals)
    for found, percent in zip(percentiles, PERCENTS, strict=True):
        ends = [np.percentile(reals, percent, method=each) for each in ("lower", "higher")]
        assert abs(found - np.percentile(reals, percent)) <= 1e-13 * max(map(abs, ends))


@pytest.mark.parametrize("dtype", DRAWS)
def test_groups(build, tmp_path, dtype):
    clients = make_clients(dtype)
    results = run(build, tmp_path, dtype, clients, "", "GROUP BY g ORDER BY g")
    for rows, result in zip(clients, results, strict=True):
        for group, got in zip(sorted({row["g"] for row in rows}), result, strict=True):
            check(got, [row for row in rows if row["g"] == group])


@pytest.mark.parametrize("dtype", DRAWS)
@pytest.mark.parametrize("window", WINDOWS)
def test_windows(build, tmp_path, dtype, window):
    clients = make_clients(dtype)
    tail = f"WINDOW w AS ({window}) ORDER BY rowid"
    results = run(build, tmp_path, dtype, clients, "OVER w", tail)
    for rows, result in zip(clients, results, strict=True):
        assert len(result) == len(rows)
        for i, got in enumerate(result):
            check(got, WINDOWS[window](rows, i))
