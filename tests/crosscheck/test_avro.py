"""Avro in and out of `fedcast run`, against fastavro and Python's own decimals and dates."""

import json
import random
import struct
import subprocess
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction

import fastavro
import pytest


def logical(kind, name, /, **more):
    return {"type": kind, "logicalType": name, **more}


@pytest.fixture
def run(build, tmp_path):
    """Runs a query over a column `x` of the Avro type `schema`, with a client for each value."""

    def run(schema, values, given, result, query="SELECT x FROM data", column="id", out="o.jsonl"):
        fields = [{"name": "id", "type": "long"}, {"name": "x", "type": ["null", schema]}]
        with open(tmp_path / "c.avro", "wb") as file:
            rows = ({"id": i, "x": x} for i, x in enumerate(values))
            fastavro.writer(file, {"type": "record", "name": "Row", "fields": fields}, rows)
        signature = f"(<context=<>,data=<x={given}>*> -> {result})"
        work = {"type": signature, "engine": "sql", "query": query}
        job = {"format": 1, "form": "broadcast", "client_processing": work}
        (tmp_path / "job.json").write_text(json.dumps(job))
        command = ["run", ".", "--clients", "c.avro", "--client-column", column, "--out", out]
        subprocess.run([build / "fedcast", *command], cwd=tmp_path, check=True)
        with open(tmp_path / out, "rb") as file:
            records = fastavro.reader(file) if out.endswith(".avro") else map(json.loads, file)
            return [record["result" if column == "id" else "client_id"] for record in records]

    return run


def decimals(seed, scale):
    rng = random.Random(seed)
    wholes = {rng.randrange(-(10**n), 10**n) for n in range(1, 38) for _ in range(12)}
    return [Decimal(f"{whole}e{-scale}") for whole in sorted(wholes)]


def nearest_float32(value):
    (bits,) = struct.unpack("I", struct.pack("f", abs(float(value))))
    near = [n for n in (bits - 1, bits, bits + 1) if n >= 0]
    floats = {n: struct.unpack("f", struct.pack("I", n))[0] for n in near}
    best = min(near, key=lambda n: (abs(Fraction(floats[n]) - abs(Fraction(value))), n % 2))
    return -floats[best] if value < 0 else floats[best]


@pytest.mark.parametrize("scale", [0, 2, 9, 38])
@pytest.mark.parametrize("base", [{"type": "bytes"}, {"type": "fixed", "name": "F", "size": 16}])
def test_decimals_are_rounded_once_or_kept_as_text(run, base, scale):
    schema = {**base, "logicalType": "decimal", "precision": 38, "scale": scale}
    values = decimals(scale, scale)
    texts = [f"{value:f}" for value in values]
    assert run(schema, values, "str", "str") == texts
    assert run(schema, values, "str", "str", column="x") == texts
    assert run(schema, values, "float64", "float64") == [float(value) for value in values]
    assert run(schema, values, "float32", "float64") == [nearest_float32(v) for v in values]


def test_a_decimal_just_past_a_tie_is_not_rounded_twice(run):
    schema = logical("bytes", "decimal", precision=38, scale=20)
    value = Decimal("16777217.00000000000000000001")
    assert run(schema, [value], "float32", "float64") == [16777218]


def test_whole_decimals_are_exact_and_are_written_as_they_came(run):
    schema = logical("bytes", "decimal", precision=38, scale=9)
    values = [0, 2**53 + 1, 2**63 - 1]
    given = [Decimal(value) for value in values]
    assert run(schema, given, "int64", "int64") == values
    assert run(schema, given, "uint64", "uint64", out="o.avro") == given


def moments(unit):
    rng = random.Random(unit)
    step = timedelta(**{unit: 1})
    steps = (datetime.max - datetime.min) // step
    return [datetime.min + rng.randrange(steps) * step for _ in range(300)]


@pytest.mark.parametrize(
    ("suffix", "unit"), [("millis", "milliseconds"), ("micros", "microseconds")]
)
def test_times_are_text_that_sql_reads(run, suffix, unit):
    local = moments(unit)
    utc = [moment.replace(tzinfo=UTC) for moment in local]
    texts = [moment.isoformat(" ", unit) for moment in local]
    schema = logical("long", f"timestamp-{suffix}")
    assert run(schema, utc, "str", "str") == [text + "Z" for text in texts]
    assert run(schema, utc, "str", "str", "SELECT date(x) FROM data") == [t[:10] for t in texts]
    step, epoch = timedelta(**{unit: 1}), datetime(1970, 1, 1, tzinfo=UTC)
    assert run(schema, utc, "int64", "int64") == [(moment - epoch) // step for moment in utc]
    assert run(logical("long", f"local-timestamp-{suffix}"), local, "str", "str") == texts

    schema = logical("int" if suffix == "millis" else "long", f"time-{suffix}")
    times = [time.min] + [moment.time() for moment in local]
    assert run(schema, times, "str", "str") == [each.isoformat(unit) for each in times]


def test_dates_and_uuids_are_ids(run):
    days = sorted({date.min, date.max, *(moment.date() for moment in moments("days"))})
    assert run(logical("int", "date"), days, "str", "str", column="x") == list(map(str, days))
    ids = [uuid.UUID(int=random.Random(seed).getrandbits(128)) for seed in range(20)]
    schema = logical("fixed", "uuid", name="Id", size=16)
    assert run(schema, [each.bytes for each in ids], "str", "str", column="x") == list(
        map(str, ids)
    )
    assert run(logical("string", "uuid"), ids, "str", "str", column="x") == list(map(str, ids))
