"""A sum_by_key whose keys grow with its clients."""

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
