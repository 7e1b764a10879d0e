"""Values that pyarrow, pandas, Polars and DuckDB hold, read from their streams and their files."""

import ctypes
import json
import os
import random
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

FEDCAST = Path(os.environ.get("FEDCAST", Path(__file__).parents[2] / "build" / "fedcast")).resolve()
PROBE = ctypes.CDLL(str(FEDCAST.parent / "tests" / "parquet" / "arrow_probe.so")).probe
PROBE.restype = ctypes.c_bool
POINTER_OF = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def read(source, notation):
    """The rows of a Parquet file or of a stream. A refusal is a ValueError."""
    lines = []
    output = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(lines.append)
    if isinstance(source, Path):
        stream, path = None, bytes(source)
    else:
        capsule = source.__arrow_c_stream__()
        stream, path = ctypes.c_void_p(POINTER_OF(capsule, b"arrow_array_stream")), None
    if not PROBE(stream, path, notation.encode(), output):
        raise ValueError(lines[-1].decode())
    return [json.loads(line) for line in lines]


def saved(table, folder, **options):
    pq.write_table(table, folder / "t.parquet", **options)
    return folder / "t.parquet"


TEXTS = ["", "short", None, "twelve bytes", "thirteen bytes", "李😀" * 9]
LISTS = [[1, 2], [], None, [3]]
POINT = pa.struct([("skipped", pa.list_(pa.string())), ("y", pa.int8()), ("x", pa.float32())])
COMPLEX = [{"real": 1.0, "imag": -2.0}]
MOMENTS = [datetime(2024, 2, 29, 13, 45, 1), datetime(1969, 12, 31, 23, 59, 59)]
SECONDS = ["2024-02-29 13:45:01", "1969-12-31 23:59:59"]
CENTS = [Decimal("12.50"), Decimal("-0.05"), None]
AN_ID = uuid.UUID("123e4567-e89b-12d3-a456-426614174000")

# The Arrow type and its values; the type to read them as; what that gives, if not the same values.
CASES = [
    *[(kind, TEXTS, "str?", None) for kind in (pa.string(), pa.large_string(), pa.string_view())],
    *[(kind, TEXTS, "str?", None) for kind in (pa.binary(), pa.large_binary(), pa.binary_view())],
    *[
        (pa.dictionary(index, pa.string()), TEXTS, "str?", None)
        for index in (pa.int8(), pa.int32(), pa.uint32(), pa.int64())
    ],
    (pa.dictionary(pa.int8(), pa.int64()), [7, None, -7, 7], "int8?", None),
    (pa.binary(2), [b"ab", None], "str?", ["ab", None]),
    (pa.binary(), [np.array([1, 2, 3, 4], "<i2").tobytes()], "int16[?,2]", [[[1, 2], [3, 4]]]),
    (pa.uuid(), [AN_ID.bytes], "str", [str(AN_ID)]),
    (pa.bool_(), [True, False, None, True, True], "bool?", None),
    (pa.null(), [None], "float32[2]?", None),
    (pa.int8(), [-128, 127], "int64", None),
    (pa.int64(), [-(2**63), None, 2**63 - 1], "int64?", None),
    (pa.int64(), [0, 255], "uint8", None),
    (pa.int64(), [0, 1], "bool", [False, True]),
    (pa.uint64(), [2**64 - 1], "uint64", None),
    (pa.uint32(), [2**32 - 1], "float64", None),
    (pa.float64(), [3.0, None, -4.0], "int32?", None),
    (pa.float64(), [0.1], "float32", None),
    (pa.float16(), [0.5, -2.0], "float64", None),
    *[
        (kind(9, 2), CENTS, "float64?", [12.5, -0.05, None])
        for kind in (pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256)
    ],
    (pa.decimal128(38, 2), CENTS, "str?", ["12.50", "-0.05", None]),
    (pa.decimal256(70, 0), [Decimal(1 - 10**70)], "str", ["-" + "9" * 70]),
    (pa.decimal128(20, 0), [Decimal(2**64 - 1)], "uint64", [2**64 - 1]),
    (pa.date32(), [date(1, 1, 1), date(9999, 12, 31)], "str", ["0001-01-01", "9999-12-31"]),
    (pa.date64(), [date(1969, 12, 31)], "str", ["1969-12-31"]),
    (pa.date32(), [date(1970, 1, 11)], "int32", [10]),
    (pa.time32("ms"), [time(13, 45, 0, 250000)], "str", ["13:45:00.250"]),
    (pa.time64("ns"), [time(0, 0, 1, 5)], "str", ["00:00:01.000005000"]),
    (pa.timestamp("ms"), MOMENTS, "str", [text + ".000" for text in SECONDS]),
    (pa.timestamp("ns"), MOMENTS, "str", [text + ".000000000" for text in SECONDS]),
    (
        pa.timestamp("us", "Asia/Tokyo"),
        [moment.replace(tzinfo=UTC) for moment in MOMENTS],
        "str",
        [text + ".000000Z" for text in SECONDS],
    ),
    (pa.duration("ms"), [timedelta(seconds=2)], "int64", [2000]),
    *[
        (kind(pa.int64()), LISTS, "int32[?]?", None)
        for kind in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)
    ],
    (pa.list_(pa.float32(), 2), [[1.5, 2], [3, 4]], "float32[2]", None),
    (pa.list_(pa.list_(pa.bool_(), 2)), [[[True, False], [False, False]], []], "bool[?,2]", None),
    (pa.list_(pa.string()), [["a", "bc"], []], "str[?]", None),
    (pa.list_(pa.dictionary(pa.int8(), pa.string())), [["a", "b", "a"], ["b"]], "str[?]", None),
    (pa.list_(pa.int32()), [[1, None], [], [None]], "int32?*", None),
    (pa.list_(pa.list_(pa.int32())), [[[1], [2, 3]], []], "int32[?]*", None),
    (pa.list_(pa.null()), [[]], "<x=int32>*", None),
    (
        POINT,
        [{"x": 1, "y": 2}, None],
        "<x=int8?,y=int8?>",
        [{"x": 1, "y": 2}, dict(x=None, y=None)],
    ),
    (pa.list_(POINT), [[{"x": 1}, {"x": 2}], []], "<x=float32>*", None),
    (pa.list_(POINT), [[{"x": 1}, {"x": 2}], []], "<>*", [[[], []], []]),
    (
        pa.map_(pa.string(), pa.int32()),
        [[("k", 1)]],
        "<key=str,value=int8>*",
        [[dict(key="k", value=1)]],
    ),
    (pa.map_(pa.string(), pa.int32()), [[("k", 1)], []], "<value=int8>*", [[{"value": 1}], []]),
    (pa.array(COMPLEX).type, COMPLEX, "complex64", [[1, -2]]),
]


@pytest.mark.parametrize(("kind", "values", "notation", "wanted"), CASES, ids=str)
def test_every_encoding_in_slices_and_in_files(tmp_path, kind, values, notation, wanted):
    wanted = [{"v": value} for value in (wanted or values) * 11]
    table = pa.table(
        {"before": [[{"a": 1, "b": 2}]] * len(wanted), "v": pa.array(values * 11, kind)}
    )
    assert read(table, f"<v={notation}>") == wanted
    assert read(table.slice(3, 7), f"<v={notation}>") == wanted[3:10]
    whole = table.to_struct_array().slice(9)  # The offset is then the struct's own.
    assert read(whole, f"<v={notation}>") == wanted[9:]
    assert read(saved(table, tmp_path, row_group_size=5), f"<v={notation}>") == wanted


REFUSALS = [
    (pa.array([1, 2, 300]), "int8", 'row 3: column "v": 300 does not fit int8'),
    (pa.array([None, 1, None, 1.5]), "int64?", 'row 4: column "v": 1.5 does not fit int64'),
    (pa.array([1e300]), "float32", "does not fit float32"),
    (pa.array([2**63], pa.uint64()), "int64", "9223372036854775808 does not fit int64"),
    (pa.array([1] * 5000 + [None]), "int64", r"row 5001: .* declare it as int64\?"),
    (pa.array(CENTS), "int32?", 'row 1: column "v": the decimal "12.50" does not fit int32'),
    (pa.array([2**31 - 1], pa.date32()), "str", "not within the years 0 to 9999"),
    (pa.array(["7"]), "int32", 'column "v": text cannot be read as int32'),
    (pa.array([7]), "str", "int64 cannot be read as str"),
    (pa.array([True]), "int32", "bool cannot be read as int32"),
    (pa.array([[1]]), "int32", "list of int64 cannot be read as int32"),
    (pa.array([[1, 2], [1]]), "int32[2]", r"row 2: .*\[1\]"),
    (pa.array([[[1], [2, 3]]]), "int32[?,?]", "index 1: has 2 items, but the list before it has 1"),
    (pa.array([[1], [2, None]]), "int32[?]?", "row 2: .*index 1: a part of a tensor is missing"),
    (pa.array([[], [{"x": 1}, {"x": -1}]]), "<x=uint8>*", 'row 2: .*index 1: column "x": -1 does'),
    (pa.array([[1], None]), "int32*", "row 2: .*cannot be missing"),
    (pa.array([{"x": 1}]), "<z=int32>", '"z"'),
]


@pytest.mark.parametrize(("values", "notation", "message"), REFUSALS, ids=lambda x: str(x)[:20])
def test_a_value_that_would_change_is_refused_by_row_and_column(
    tmp_path, values, notation, message
):
    table = pa.table({"v": values})
    for source in (table, saved(table, tmp_path)):
        with pytest.raises(ValueError, match=message):
            read(source, f"<v={notation}>")


def test_a_null_may_be_in_the_dictionary_and_seconds_have_no_places():
    words = pa.DictionaryArray.from_arrays([2, 0], pa.array(["unused", None, "", "b"]).slice(1))
    table = pa.table({"w": words, "t": pa.array(MOMENTS, pa.timestamp("s"))})
    assert read(table, "<w=str?,t=str>") == [dict(w="b", t=SECONDS[0]), dict(w=None, t=SECONDS[1])]


def test_int96_holds_every_year(tmp_path):
    moments = [datetime(1, 1, 1), datetime(2024, 2, 29, 1, 2, 3, 456789), datetime(9999, 12, 31)]
    path = saved(pa.table({"value": moments}), tmp_path, use_deprecated_int96_timestamps=True)
    assert pq.ParquetFile(path).schema.column(0).physical_type == "INT96"
    assert read(path, "str") == [moment.isoformat(" ", "microseconds") for moment in moments]


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "zstd", "lz4"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_codecs_and_page_versions(tmp_path, codec, version):
    table = pa.table({"value": range(9000)})
    path = saved(table, tmp_path, compression=codec, data_page_version=version, data_page_size=999)
    assert read(path, "int32") == list(range(9000))


def test_each_library_as_a_stream_and_as_a_file(tmp_path):
    rng = random.Random(1)

    def maybe(value):
        return None if rng.random() < 0.2 else value

    rows = [
        {
            "n": maybe(rng.randrange(-(2**31), 2**31)),
            "text": maybe("é" * rng.randrange(12)),
            "kind": maybe(rng.choice("abc")),
            "vector": [rng.randrange(99) / 4, i],
            "flag": maybe(rng.random() < 0.5),
        }
        for i in range(5000)
    ]
    notation = "<n=int32?,text=str?,kind=str?,vector=float32[2],flag=bool?>"
    polars = pl.DataFrame(rows).cast({"kind": pl.Categorical, "vector": pl.Array(pl.Float64, 2)})
    pandas = pd.DataFrame(rows).astype({"kind": "category"})
    duck = duckdb.from_arrow(pa.Table.from_pylist(rows)).select(
        "* REPLACE (kind::ENUM('a', 'b', 'c') AS kind, vector::FLOAT[2] AS vector)"
    )
    path = tmp_path / "t.parquet"
    for frame, save in (
        (polars, polars.write_parquet),
        (pandas, pandas.to_parquet),
        (duck, duck.to_parquet),
    ):
        save(str(path))
        assert read(path, notation) == rows
        assert read(frame, notation) == rows
    assert read(polars.slice(1001, 13), notation) == rows[1001:1014]


def test_columns_that_are_not_read_may_be_anything(tmp_path):
    path = tmp_path / "t.parquet"
    duckdb.sql(
        "SELECT INTERVAL 1 DAY AS a, union_value(k := 1) AS b, MAP {[1]: 2} AS c, '1'::JSON AS d, "
        "'infinity'::TIMESTAMP AS e, TIMETZ '01:00:00+02' AS f, '101'::BIT AS g, 1::VARIANT AS h, "
        "'POINT(1 2)'::GEOMETRY AS i, 7 AS value, NULL AS j"
    ).to_parquet(str(path))
    assert read(path, "int32") == [7]
    pl.DataFrame({"wide": pl.Series([2**100], dtype=pl.Int128), "value": [7]}).write_parquet(path)
    assert read(path, "int32") == [7]
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    stream = pa.Table.from_arrays([union, union, pa.array([7])], ["twice", "twice", "value"])
    assert read(stream, "int32") == [7]
    with pytest.raises(ValueError, match="the Arrow format"):
        read(pa.table({"value": union}), "int32")


def test_a_map_whose_keys_may_be_null_as_presto_writes_it(tmp_path):
    table = pa.table({"m": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())), "n": [2]})
    path = saved(table, tmp_path, store_schema=False)
    required, optional = b"%\x00\x18\x03key", b"%\x02\x18\x03key"  # In the footer's Thrift.
    path.write_bytes(path.read_bytes().replace(required, optional))
    with pytest.raises(pa.ArrowException, match="Map keys"):
        pq.read_table(path)
    assert read(path, "<n=int8>") == [{"n": 2}]


def test_columns_that_are_not_read_are_not_decoded(tmp_path):
    table = pa.table({"s": [{"bad": i, "good": i} for i in range(999)]})
    path = saved(table, tmp_path, write_page_checksum=True, use_dictionary=False)
    content = bytearray(path.read_bytes())
    content[pq.read_metadata(path).row_group(0).column(0).data_page_offset + 500] ^= 1
    path.write_bytes(content)
    assert read(path, "<s=<good=int32>>") == [{"s": {"good": i}} for i in range(999)]
    assert read(path, "<>") == [[]] * 999
    with pytest.raises(ValueError, match="CRC"):
        read(path, "<s=<bad=int32>>")


def test_damage_gives_an_error_or_rows_but_no_crash(tmp_path):
    rows = [
        {"t": "x" * (i % 5), "l": [{"a": i, "b": [1.0] * (i % 3)}] * (i % 4)} for i in range(40)
    ]
    notation = "<t=str,l=<a=int64,b=float64[?]>*>"
    path = saved(
        pa.Table.from_pylist(rows),
        tmp_path,
        compression="none",
        row_group_size=25,
        store_schema=False,
    )
    whole = path.read_bytes()
    assert read(path, notation) == rows
    refusals = 0
    for at in range(len(whole)):
        path.write_bytes(whole[:at])
        with pytest.raises(ValueError, match="cut short|empty|not a Parquet file"):
            read(path, notation)
        for mask in (1 << at % 8, 0xFF)[: 1 + at % 2]:
            path.write_bytes(whole[:at] + bytes([whole[at] ^ mask]) + whole[at + 1 :])
            try:
                assert len(read(path, notation)) == len(rows)
            except ValueError as refusal:
                assert str(refusal).startswith(str(path)), at
                refusals += 1
    assert refusals > len(whole) // 4
