"""Parts in every format of rows read, and are guessed, as one table."""

import csv
import json
import math
import sqlite3
import subprocess
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_parquet_commands import FEDCAST, fedcast, in_folder, results, write_job  # noqa: F401

FORMATS = ["csv", "jsonl", "parquet", "avro", "db"]
LONG = 1234567890123456789
PARTS = ("--clients", "d", "--client-column", "u")


def save(path, **columns):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = list(zip(*columns.values(), strict=True))
    if path.suffix == ".csv":
        with path.open("w") as file:
            csv.writer(file).writerows([columns, *rows])
    elif path.suffix == ".jsonl":
        path.write_text(
            "".join(json.dumps(dict(zip(columns, r, strict=True))) + "\n" for r in rows)
        )
    elif path.suffix == ".parquet":
        pq.write_table(pa.table(columns), path)
    elif path.suffix == ".avro":
        pl.DataFrame(columns).write_avro(path, name="row")
    else:
        db = sqlite3.connect(path)
        db.execute(f"CREATE TABLE t({','.join(columns)})")
        db.executemany(f"INSERT INTO t VALUES({','.join('?' * len(columns))})", rows)
        db.commit()
        db.close()


def said(*arguments):
    done = subprocess.run([FEDCAST, *arguments], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stderr


def guess(*arguments):
    return said("init", "job", "--from", "d", "--client-column", "u", *arguments)


def echo(row):
    write_job(f"{row}*", f"{row}*")


def refusal(*arguments):
    return fedcast("run", ".", *arguments, status=2)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_guess_rounds_no_integer(kind, order):
    save(f"d/{order[0]}.{kind}", u=["a"], exact=[2**53], id=[2**53 + 1])
    save(f"d/{order[1]}.{kind}", u=["b"], exact=[0.5], id=[0.5])
    told = guess()
    assert "would round" in told
    assert ("<exact=float64,id=str>" if kind in ("csv", "db") else "<exact=float64>") in told


@pytest.mark.parametrize("kind", ["jsonl", "parquet", "avro"])
def test_a_long_integer_concerns_only_its_own_field(kind):
    save(f"d/a.{kind}", client_id=["a"], data=[[{"id": LONG, "x": 1}]])
    save(f"d/b.{kind}", client_id=["b"], data=[[{"id": 1, "X": 0.5}]])
    assert "<id=int64,x=float64>" in said("init", "job", "--from", "d")
    save(f"d/c.{kind}", client_id=["c"], data=[[{"id": 0.5, "x": 1}]])
    assert "would round" in fedcast("init", "other", "--from", "d", status=2)


def test_lists_in_csv_round_no_integer():
    save("d/a.csv", u=["a", "b"], x=[[LONG], [0.5]])
    assert "<x=str>" in guess()


@pytest.mark.parametrize("kind", FORMATS)
def test_columns_are_paired_in_any_case_and_may_be_added_later(kind):
    save(f"d/a.{kind}", u=["a"], price=[1])
    save(f"d/b.{kind}", u=["a"], Price=[2], new=[3])
    save(f"d/c.{kind}", u=["a"], PRICE=[4])
    assert "<price=int64,new=int64?>" in guess()
    echo("<price=int64,new=int64?>")
    rows = [{"price": 1, "new": None}, {"price": 2, "new": 3}, {"price": 4, "new": None}]
    assert results(*PARTS) == [("a", rows)]
    echo("<never=int64?>")
    assert '"never"' in refusal(*PARTS)


@pytest.mark.parametrize("kind", ["parquet", "avro"])
@pytest.mark.parametrize("gap", [None, math.nan])
def test_a_column_without_a_value_has_any_type(kind, gap):
    empty = pa.array([gap], pa.float64())
    save(f"d/a.{kind}", u=["a"], k=empty, n=empty)
    save(f"d/b.{kind}", u=["a"], k=["x"], n=[LONG])
    assert "<k=str?,n=int64?>" in guess()
    echo("<k=str?,n=int64?>")
    assert results(*PARTS) == [("a", [{"k": None, "n": None}, {"k": "x", "n": LONG}])]
    save(f"d/c.{kind}", u=["a", "a"], k=[gap, 0.5], n=[1, 2])
    assert "str" in refusal(*PARTS)


@pytest.mark.parametrize("kind", FORMATS)
def test_folders_in_a_named_path_give_what_the_file_lacks(kind):
    save(f"run=1/k=a/p.{kind}", u=["a"], v=[1])
    save(f"run=1/k=b/p.{kind}", u=["a"], v=[2], k=["own"])
    paths = ["run=1/k=a", f"run=1/k=b/p.{kind}"]
    told = said("init", "job", "--from", paths[0], "--from", paths[1], "--client-column", "u")
    assert "<v=int64,k=str>" in told
    echo("<k=str?,v=int64>")
    given = ("--clients", paths[0], "--clients", paths[1], "--client-column")
    rows = [{"k": "a", "v": 1}, {"k": "own", "v": 2}]
    assert results(*given, "u") == [("a", rows)]
    assert results(*given, "run") == [("1", rows)]


@pytest.mark.parametrize(
    ("field", "key", "is_slip"),
    [
        ("price", "prise", True),
        ("price", "pirce", True),
        ("vv", "v", True),
        ("tag", "Tags", True),
        ("x1", "x2", False),
        ("pos_x", "pos_y", False),
        ("min_age", "max_age", False),
    ],
)
def test_a_key_that_no_row_has_is_a_slip_or_a_remark(field, key, is_slip):
    for part in "ab":
        save(f"d/{part}.jsonl", u=["a"], count=[1], **{key: [2]})
    echo(f"<count=int64,{field}=int64?>")
    if is_slip:
        assert f'no row has the key "{field}"; did you mean "{key}"?' in refusal(*PARTS)
    else:
        assert said("run", ".", *PARTS).count(f'no row has the key "{field}"') == 1


def test_rows_with_no_key_that_is_read_are_refused():
    echo("<k=str?>")
    save("d/a.jsonl", u=["a"], after=[{"k": "x"}])
    assert 'no row has any key that is read ("k")' in refusal(*PARTS)
    save("d/a.jsonl", u=["a"])
    assert results(*PARTS) == [("a", [{"k": None}])]


@pytest.mark.parametrize("kind", ["csv", "parquet", "avro"])
def test_nan_is_null_in_sql_for_a_type_that_allows_it(kind):
    save(f"d/a.{kind}", u=["a", "a"], v=[math.nan, 2.0])
    assert "<v=float64?>" in guess()
    write_job("<v=float64?>*", "int64", "SELECT count(*) FROM data a JOIN data b ON a.v IS b.v")
    assert results(*PARTS) == [("a", 2)]
    echo("<v=float64?>")
    assert results(*PARTS) == [("a", [{"v": None}, {"v": 2.0}])]
    echo("<v=float64>")
    assert "declare its type with ?" in fedcast("run", ".", *PARTS, status=1)


@pytest.mark.parametrize("kind", FORMATS)
def test_rows_without_an_id_are_left_out_on_request(kind):
    seven = 7 if kind == "csv" else 7.0
    save(f"d/a.{kind}", u=[None, seven, None if kind == "csv" else math.nan, seven], v=[1, 2, 3, 4])
    echo("<v=int64>")
    assert "--skip-missing-ids" in refusal(*PARTS)
    assert results(*PARTS, "--skip-missing-ids") == [("7", [{"v": 2}, {"v": 4}])]
    assert "left out 2 of 4 rows" in said("run", ".", *PARTS, "--skip-missing-ids")
    assert "left out 2 of 4 rows" in guess("--skip-missing-ids")


@pytest.mark.parametrize("kind", ["parquet", "avro", "db"])
@pytest.mark.parametrize("id_", [1.5, 2.0**53])
def test_a_float_id_is_whole_and_exact(kind, id_):
    save(f"d/a.{kind}", u=[id_], v=[1])
    echo("<v=int64>")
    assert "not whole, or may have lost digits" in refusal(*PARTS)


def test_na_among_numbers_and_texts_gets_a_remark():
    save("d/a.csv", u=["a", "NA"], v=["NA", 1])
    assert "--csv null=NA" in guess()
    assert "--csv null=NA" in said("db", "import", "d", "--db", "a.db")
    assert "NA" not in said("db", "import", "d", "--db", "b.db", "--csv", "null=NA")


def test_keys_with_fractions_are_texts():
    save("k.csv", id=[1.5, 2.5], n=["a", "b"])
    assert "integers" not in said("db", "import", "k.csv", "--db", "k.db", "--key-column", "id")
    rows = sqlite3.connect("k.db").execute("SELECT * FROM k").fetchall()
    assert rows == [("1.5", "a"), ("2.5", "b")]


def test_guesses_take_no_topic():
    for command in [("init", "--from", "kafka:t"), ("db", "import", "kafka:t", "--db", "t.db")]:
        assert "takes files, not topics" in fedcast(*command, status=2)


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("2024-02-29", "2024-02-29 00:00:00"),
        ("2000-02-29", "2000-02-29 00:00:00"),
        ("2024-01-02T03:04:05+01:00[Europe/Oslo]", "2024-01-02 02:04:05"),
        ("2024-01-02T03:04:05[Europe/Oslo]", "a zone needs an offset"),
        ("2024-02-30", "no such day"),
        ("1900-02-29 10:00", "no such day"),
        ("2024-31-01", "no such month"),
        ("0000-00-00", "nullif()"),
        ("2016-12-31 23:59:60", "leap seconds"),
    ],
)
def test_a_date_is_read_or_its_own_fault_is_named(text, outcome):
    save("d/a.csv", u=["a"], t=[text])
    write_job("<t=str>*", "str", "SELECT datetime(t) FROM data")
    if outcome[0].isdigit():
        assert results(*PARTS) == [("a", outcome)]
    else:
        assert outcome in fedcast("run", ".", *PARTS, status=1)
