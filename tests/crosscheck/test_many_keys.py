"""A sum_by_key whose keys grow with its clients."""

import json

import pytest
from test_keys import folder, sql  # noqa: F401

ELEMENT = "<key=int64,n=int64>*"

# Client i has the keys from 50 i to 50 i + 49, and the key -1.
OWN_KEYS = {
    "format": 1,
    "form": "mapreduce",
    "aggregate": "sum_by_key",
    "work": sql(
        f"(<i=int64,c=<>> -> {ELEMENT})",
        "WITH RECURSIVE j(j) AS (SELECT 0 UNION ALL SELECT j + 1 FROM j LIMIT 50) "
        "SELECT 50 * value + j AS key, j AS n FROM i, j UNION ALL SELECT -1, 1",
    ),
    "update": sql(
        f"(<s=<>,r={ELEMENT}> -> <state=<>,output=<keys=int64,n=int64>>)",
        {"output": "SELECT count(*) AS keys, sum(n) AS n FROM r"},
    ),
}


@pytest.mark.parametrize("folder", ["embedded", "kafka"], indirect=True)
def test_commits_store_no_more_than_the_shards_gave(folder):  # noqa: F811
    """Nothing of a run's last round is freed, so its recording has all that was written. Each key
    takes 24 bytes in its shard's accumulator, which the collector may store once more."""
    count = 2000
    [line] = folder.run(OWN_KEYS, range(count), "--shard-size", "5")
    assert line["output"] == {"keys": 50 * count + 1, "n": (sum(range(50)) + 1) * count}
    [blobs] = folder.path.glob("*/blobs.avro")
    assert blobs.stat().st_size < 1.2 * 24 * 50 * count


# Client i has a hundred keys of 2,000 digits from 95 i on, and one that it shares with many.
LONG_ELEMENT = "<key=str,x=float64>*"
LONG_KEYS = {
    "format": 1,
    "form": "mapreduce",
    "aggregate": "sum_by_key",
    "work": sql(
        f"(<i=int64,c=<>> -> {LONG_ELEMENT})",
        "WITH RECURSIVE j(j) AS (SELECT 0 UNION ALL SELECT j + 1 FROM j LIMIT 100) "
        "SELECT (1000000 + 95 * value + j) || hex(zeroblob(1000)) AS key, "
        "1.0 / (1 + value + j) AS x FROM i, j "
        "UNION ALL SELECT 'shared' || (value / 45), 1.0 / (1 + value) FROM i",
    ),
    "update": sql(
        f"(<s=<>,r={LONG_ELEMENT}> -> <state=<>,all=<n=int64,x=float64>*>)",
        {
            "all": "SELECT * FROM (SELECT rowid AS n, x FROM r WHERE rowid % 19 = 1) "
            "UNION ALL SELECT rowid, x FROM r WHERE key IN ('shared0', 'shared8', 'shared9')"
        },
    ),
}


@pytest.mark.parametrize("folder", ["embedded", "kafka"], indirect=True)
def test_keys_beyond_memory_wait_for_room_in_tmpdir(folder, monkeypatch):  # noqa: F811
    """The keys take 85 MB, of which 64 MiB stay in memory."""
    count, totals = 450, {}
    for i in range(count):
        terms = [(f"{95 * i + j:09}", 1 / (1 + i + j)) for j in range(100)]
        for key, x in [*terms, (f"shared{i // 45}", 1 / (1 + i))]:
            totals[key] = totals.get(key, 0) + x
    rows = [(n + 1, key) for n, key in enumerate(sorted(totals))]
    chosen = [row for row in rows if row[0] % 19 == 1]
    chosen += [row for row in rows if row[1] in ("shared0", "shared8", "shared9")]

    options = ["--shard-size", "1", "--run-id", "long", "--keep"]
    with monkeypatch.context() as patch:
        patch.setenv("TMPDIR", str(folder.path / "missing"))
        failed = folder.fedcast(*folder.command(LONG_KEYS, range(count), *options), status=1)
    assert "the keys of sum_by_key have outgrown memory" in failed.stderr
    assert "missing (TMPDIR)" in failed.stderr

    folder.fedcast("retry", "long", *folder.queue[:4])
    line = json.loads(folder.fedcast(*folder.command(LONG_KEYS, range(count), *options)).stdout)
    assert line["output"] == [{"n": n, "x": totals[key]} for n, key in chosen]
    if "--queue" in folder.queue:
        folder.fedcast("record", "long", "--out", "recording", *folder.queue)
        folder.fedcast("replay", "recording", "--stage", "collect")
