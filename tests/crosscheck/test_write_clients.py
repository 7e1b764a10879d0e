"""The Python package's Avro files of clients, against the same clients as JSON, and fastavro."""

import io
import json
import os
import random
import subprocess
import sys
import tracemalloc
from pathlib import Path

import fastavro
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = str(ROOT / "tools" / "python")
sys.path.insert(0, PACKAGE)
from fedcast import write_clients  # noqa: E402


@pytest.fixture
def add(build, tmp_path):
    """Stores a file as a data set, which is refused if the name has other clients."""

    def add(path, type_, name="x"):
        options = ["--type", type_, "--clients", path, "--queue", tmp_path / "queue"]
        command = [build / "fedcast", "data", "add", name, *options]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        return done.stderr if done.returncode else None

    return add


@pytest.fixture
def as_json(tmp_path):
    def as_json(values):
        lines = (json.dumps({"client_id": i, "data": v}) + "\n" for i, v in enumerate(values))
        (tmp_path / "c.jsonl").write_text("".join(lines))
        return tmp_path / "c.jsonl"

    return as_json


@pytest.fixture
def as_avro(tmp_path):
    def as_avro(values):
        write_clients(tmp_path / "c.avro", values)
        return tmp_path / "c.avro"

    return as_avro


# A random type is its notation, and a function that gives a value as a user may, and as JSON.

ELEMENTS = {
    "bool": ([True, False], [bool]),
    "uint8": ([0, 7, 255], [np.uint8, ">i4", np.float32]),
    "int64": ([-(2**63), 2**53 + 1, 3], [np.int64, ">i8"]),
    "uint64": ([2**64 - 1, 2**63 + 1, 0], [np.uint64]),
    "float16": ([0.5, -3, 1024], [np.float16, np.float64]),
    "float32": ([0.1, -2, 1e30], [np.float32, np.float64]),
    "str": (["", "tea", "größe" * 20, "a\0b"], [object, np.str_]),
}


def random_tensor(rng):
    dtype = rng.choice(list(ELEMENTS))
    dims = [rng.choice([None, 1, 2, 3]) for _ in range(rng.randrange(3))]
    is_optional = rng.random() < 0.2
    shape = f"[{','.join(str(dim or '?') for dim in dims)}]" if dims else ""

    def draw():
        if is_optional and rng.random() < 0.3:
            return None, None
        elements, dtypes = ELEMENTS[dtype]
        sizes = [dim or rng.randrange(i > 0, 3) for i, dim in enumerate(dims)]
        values = np.array(rng.choices(elements, k=int(np.prod(sizes))), object).reshape(sizes)
        if rng.random() < 0.4 or values.size == 0:
            return values.tolist(), values.tolist()
        return np.array(values, rng.choice(dtypes), order=rng.choice("CF")), values.tolist()

    return f"{dtype}{shape}{'?' * is_optional}", draw


def random_struct(rng, depth, in_sequence):
    fields = [random_type(rng, depth - 1, in_sequence) for _ in range(rng.randint(1, 3))]
    names = rng.sample(["x", "image/encoded", "年齢", "名前"], len(fields))
    is_named = rng.random() < 0.7

    def draw():
        given, plain = zip(*(field() for _, field in fields), strict=True)
        if not is_named:
            return given if in_sequence or rng.random() < 0.5 else list(given), plain
        shuffled = rng.sample(list(zip(names, given, strict=True)), len(names))
        return dict(shuffled), dict(zip(names, plain, strict=True))

    labels = [f"{name}=" if is_named else "" for name in names]
    return f"<{','.join(labels[i] + type_ for i, (type_, _) in enumerate(fields))}>", draw


def by_column(rows):
    if isinstance(rows[0], dict):
        return {name: by_column([row[name] for row in rows]) for name in rows[0]}
    return tuple(map(by_column, zip(*rows, strict=True))) if type(rows[0]) is tuple else list(rows)


def random_type(rng, depth, in_sequence=False):
    if depth == 0 or rng.random() < 0.25:
        return random_tensor(rng)
    if in_sequence or rng.random() < 0.5:
        return random_struct(rng, depth, in_sequence)
    type_, element = random_type(rng, depth - 1, in_sequence=True)

    def draw():
        pairs = [element() for _ in range(rng.randrange(4))]
        rows = [given for given, _ in pairs]
        return by_column(rows) if rows and rng.random() < 0.5 else rows, [p for _, p in pairs]

    return f"{type_}*", draw


def test_random_clients_are_those_of_their_json(add, as_json, as_avro):
    for seed in range(int(os.environ.get("FEDCAST_TEST_SEEDS", 12))):
        rng = random.Random(seed)
        fields = [random_type(rng, 3) for _ in range(10)]
        type_ = f"<{','.join(notation for notation, _ in fields)}>"
        clients = [tuple(zip(*(draw() for _, draw in fields), strict=True)) for _ in range(8)]
        assert add(as_json(plain for _, plain in clients), type_, str(seed)) is None, seed
        assert add(as_avro(given for given, _ in clients), type_, str(seed)) is None, seed
    assert "other" in add(as_avro(given for given, _ in reversed(clients)), type_, str(seed))


@pytest.mark.parametrize(
    ("type_", "given", "plain"),
    [
        ("complex64[1]", np.array([0.5 - 2j]), [[0.5, -2]]),
        ("str[2]", [b"\xff\0", "é"], ["\udcff\0", "é"]),
        ("int32?*", np.array([1, np.nan]), [1, None]),
        ("int64[2]*", [[2**53 + 1, 0], [1.0, 2.0]], [[2**53 + 1, 0], [1, 2]]),
        ("float32[?,3]", [], []),
        ("str*", np.array([]), []),
        ("float32[?,?]", np.zeros([0, 3]), {"shape": [0, 3]}),
        ("<b=int8>*", {"a": ["unread"], "b": np.array([1, 2])}, [{"b": 1}, {"b": 2}]),
        ("int32?*", np.ma.array([1, 2], mask=[False, True]), [1, None]),
        ("<>", (), []),
        ("<>", [], []),
        ("<bool,int8,float32>*", [[True, 2, 0.5]], [[True, 2, 0.5]]),
        ("<int8[2],float32*>", [np.array([1, 2]), np.array([0.5, 3])], [[1, 2], [0.5, 3]]),
    ],
)
def test_a_value_is_that_of_its_json(add, as_json, as_avro, type_, given, plain):
    assert add(as_json([plain]), type_) is None
    assert add(as_avro([given]), type_) is None


@pytest.mark.parametrize(
    ("type_", "given", "cause"),
    [
        ("int8*", np.array([1, 300]), "data: index 1: 300 does not fit int8"),
        ("int32[1]", np.array([1.5], np.float32), "data: 1.5 does not fit int32"),
        ("bool[1]", np.array([2], np.uint8).view(bool), "data: 2 does not fit bool"),
        ("float32[?,2]", np.zeros([2, 3]), "expected float32[?,2], but the shape is [2,3]"),
        ("float32[1]", ["1"], "a tensor of str cannot be read as float32[1]"),
        ("float32[1]", [1j], "a tensor of complex128 cannot be read as float32[1]"),
        ("int32*", 1, "a scalar cannot be read as a sequence of int32"),
        ("int32", None, "data: the value is missing"),
        ("<a=int32,b=int32>*", {"a": [1, 2], "b": [1]}, "b has 1 items, but a has 2"),
        ("<int32,int32>", [1, 2, 3], "a tensor of int64 cannot be read as <int32,int32>"),
        ("<a=int32,b=int32>", [1, 2], "a tensor of int64 cannot be read as <a=int32,b=int32>"),
        ("<int32,str>", [1, "a", 3], "found 3 items for <int32,str>"),
        ("<int32,str,str>", [1, "a"], "found 2 items for <int32,str,str>"),
        ("int8[0]*", np.zeros([2**40, 0], np.int8), "more than 16777216 empty items"),
    ],
)
def test_a_value_that_does_not_fit_is_named(add, as_avro, type_, given, cause):
    message = add(as_avro({"ada": given}), type_)
    assert 'c.avro: record 1: client "ada"' in message and cause in message


def test_a_later_client_that_lacks_a_field_is_named(add, as_avro):
    message = add(as_avro({"ada": {"a": [1]}, "bo": {"a": None}}), "<a=int32?>*")
    assert 'client "bo": data: a: null where a value is needed' in message
    message = add(as_avro({"ada": {"a": 1}, "bo": {"b": 1}}), "<a=int32>")
    assert 'client "bo": data: the record has no field "a"; it has: b' in message


@pytest.mark.parametrize(
    ("clients", "cause"),
    [
        ({"ada": 1, "bo": object()}, "client 'bo': cannot write a value of the type object"),
        ({"ada": np.array(["2026"], "M8[Y]")}, "client 'ada': cannot write an array of datetime64"),
        ({"ada": [-1, 2**63]}, "client 'ada': no dtype holds the integers from -1 to"),
        ({1.5: 1}, "client 1.5: "),
        ([{f"word{i}": 1} for i in range(17)], "client 16: one place has more than 16 sets"),
    ],
)
def test_what_cannot_be_written_leaves_no_file(as_avro, tmp_path, clients, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        as_avro(clients)
    assert not list(tmp_path.iterdir())


def test_fastavro_reads_it(as_avro):
    clients = {"ada": {"x": np.array([[1], [258]], np.int16), "words": ["a", "b"]}, 7: {"x": None}}
    with as_avro(clients).open("rb") as file:
        records = list(fastavro.reader(file))
    x = {"dtype": "int16", "shape": [2, 1], "numbers": b"\1\0\2\1", "texts": []}
    words = {"dtype": "str", "shape": [2], "numbers": b"", "texts": [b"a", b"b"]}
    assert records == [
        {"client_id": "ada", "data": {"x": x, "words": words}},
        {"client_id": "7", "data": {"x": None}},
    ]


def test_no_clients(as_avro):
    assert list(fastavro.reader(io.BytesIO(as_avro([]).read_bytes()))) == []


def test_it_streams_and_every_cut_is_noticed(add, as_avro):
    pixels = np.zeros([20, 784], np.uint8)
    tracemalloc.start()
    path = as_avro({"x": pixels} for _ in range(1000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e6 and path.stat().st_size < 1.01 * 1000 * pixels.nbytes

    assert add(path, "<x=uint8[784]>*") is None
    content = path.read_bytes()
    path.write_bytes(content[: content.rindex(content[-16:], 0, -16) + 16])
    assert "cut short" in add(path, "<x=uint8[784]>*", "y")


def test_it_needs_only_numpy(tmp_path):
    code = """
import sys
sys.modules.update(dict.fromkeys(["tensorflow", "pyarrow", "fastavro", "safetensors"]))
import fedcast
fedcast.write_clients("c.avro", [{"x": [1]}])
fedcast.write_clients("c.jsonl", [{"x": [1]}])
assert fedcast.read_value("c.jsonl") == {"client_id": 0, "data": {"x": [1]}}
"""
    environment = {**os.environ, "PYTHONPATH": PACKAGE}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)


@pytest.mark.parametrize(
    ("clients", "type_"),
    [
        (
            [{"x": np.zeros([n, 2], "f4"), "y": ["a"] * n} for n in (0, 1, 3)],
            "<x=float32[2],y=str>*",
        ),
        ([{"x": np.zeros([n], "u1"), "n": n} for n in (1, 2)], "<x=uint8[?],n=int64>"),
        ([[[1], [2, 3]]], "int64[?]*"),
    ],
)
def test_its_type_is_guessed(build, as_avro, tmp_path, clients, type_):
    command = [build / "fedcast", "init", tmp_path / "job", "--from", as_avro(clients)]
    subprocess.run(command, check=True, capture_output=True)
    assert f"data={type_}" in (tmp_path / "job" / "job.json").read_text()


def test_version_1_is_read_and_a_later_one_refused(add, as_json, tmp_path):
    stored = ROOT / "tests" / "fixtures" / "binary" / "typed-clients-v1.avro"
    plain = [
        [{"x": [1, 2], "word": "a"}, {"x": [3, 4], "word": "b"}],
        [],
        [{"x": [0.5], "word": None}],
    ]
    assert add(as_json(plain), "<x=float32[?],word=str?>*") is None
    assert add(stored, "<x=float32[?],word=str?>*") is None

    later = tmp_path / "later.avro"
    later.write_bytes(stored.read_bytes().replace(b'tensor": 1', b'tensor": 2'))
    assert "version 2, and this fedcast reads version 1" in add(later, "<x=float32[?]>*", "y")
