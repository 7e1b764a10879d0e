"""What the python engine gives a function, and what it takes back."""

import json
import random

import numpy as np
import pytest
from python_jobs import python

NUMBERS = ["bool", "float16", "float32", "float64", "bfloat16"]
NUMBERS += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def random_element(rng, dtype):
    if dtype == "str":
        return "".join(rng.choices("aé\n\0 😀", k=rng.randrange(4)))
    if dtype == "bool":
        return rng.random() < 0.5
    if "float" in dtype:
        return rng.randrange(-32, 32) / 2  # Exact in every width.
    limits = np.iinfo(dtype)
    return rng.choice([int(limits.min), int(limits.max), rng.randrange(100)])


def random_type(rng, depth=0, in_sequence=False):
    """A type, and a function that makes its values as JSON has them."""
    kind = rng.choice(["tensor", "tensor", "struct", "sequence"][: 4 if depth < 3 else 1])
    if kind == "sequence" and not in_sequence:
        text, make = random_type(rng, depth + 1, True)
        return f"{text}*", lambda: [make() for _ in range(rng.randrange(4))]
    if kind == "struct":
        fields = [random_type(rng, depth + 1, in_sequence) for _ in range(rng.randrange(1, 4))]
        if rng.random() < 0.5:
            return f"<{','.join(text for text, _ in fields)}>", lambda: [f() for _, f in fields]
        text = ",".join(f"f{i}={text}" for i, (text, _) in enumerate(fields))
        return f"<{text}>", lambda: {f"f{i}": make() for i, (_, make) in enumerate(fields)}
    dtype, optional = rng.choice([*NUMBERS, "str", "str"]), rng.random() < 0.3
    dims = rng.choice([[], [], [2], [1, 3], ["?"], ["?", 2], None])

    def make():
        if optional and rng.random() < 0.4:
            return None
        shape = [2] * rng.randrange(3) if dims is None else dims
        return fill([rng.randrange(3) if size == "?" else size for size in shape])

    def fill(shape):
        return [fill(shape[1:]) for _ in range(shape[0])] if shape else random_element(rng, dtype)

    text = dtype + (f"[{','.join(map(str, dims))}]" if dims else "")
    return (f"'{dtype}'(shape=None)" if dims is None else text) + "?" * optional, make


def test_values_of_random_types_come_back_as_they_were(project):
    rng = random.Random(1)
    types = [random_type(rng) for _ in range(300)]
    whole = f"<{','.join(text for text, _ in types)}>"
    clients = {f"c{i}": [make() for _, make in types] for i in range(20)}
    job = project.broadcast(f"(<<>,{whole}> -> {whole})", "work = lambda _, data: data", clients)
    for id, result in project.run(*job, "--shard-size", 7).items():
        assert not isinstance(result, str), result
        for (text, _), sent, back in zip(types, clients.pop(id), result, strict=True):
            assert back == sent, text
    assert not clients


SHOW = """
def show(value):
    if isinstance(value, np.ndarray):
        kind = "masked " if isinstance(value, np.ma.MaskedArray) else ""
        return f"{kind}{value.dtype}{list(value.shape)} {value.tolist()}"
    if isinstance(value, np.generic):
        return f"{value.dtype} {value.item()}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {show(item)}" for name, item in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return f"{type(value).__name__}({', '.join(map(show, value))})"
    return repr(value)

def work(context, data):
    return [show(value) for value in data]
"""
ARGUMENTS = [
    ("int16", 3, "int16 3"),
    ("float32[2]", [1, 2], "float32[2] [1.0, 2.0]"),
    ("str", "é", "'é'"),
    ("str[2]", ["a", ""], "object[2] ['a', '']"),
    ("<>", [], "tuple()"),
    ("<a=bool,b=<int8,str>>", {"a": True, "b": [1, "x"]}, "{a: bool True, b: tuple(int8 1, 'x')}"),
    ("uint8*", [], "uint8[0] []"),
    ("<x=int32[2]>*", [{"x": [1, 2]}, {"x": [3, 4]}], "{x: int32[2, 2] [[1, 2], [3, 4]]}"),
    ("int32[?]*", [[1], [2, 3]], "list(int32[1] [1], int32[2] [2, 3])"),
    ("int32?", None, "None"),
    ("int32?*", [1, None], "masked int32[2] [1, None]"),
    ("int32?*", [1], "masked int32[1] [1]"),
    ("str?*", [None, "a"], "masked object[2] [None, 'a']"),
    ("int8[2]?*", [None, [1, 2]], "masked int8[2, 2] [[None, None], [1, 2]]"),
    ("int8[?]?*", [None, [1]], "list(None, int8[1] [1])"),
]


def test_arguments_have_the_documented_classes(project):
    types, values, expected = zip(*ARGUMENTS, strict=True)
    job = project.broadcast(f"(<<>,<{','.join(types)}>> -> str*)", SHOW, {"a": values})
    assert project.run(*job)["a"] == list(expected)


ROW = "<k=str,v=int32>*"
ROWS = [{"k": "a", "v": 1}, {"k": "b", "v": 2}]
TAKEN = [
    ("float32", "3", 3.0),
    ("float32", "np.float64(0.5)", 0.5),
    ("int8", "np.int64(-128)", -128),
    ("int32", "True", 1),
    ("uint64[2]", "[2**64 - 1, 1]", [2**64 - 1, 1]),
    ("int32[?]", "[]", []),
    ("int32[2,2]", "np.arange(4).reshape(2, 2).T", [[0, 2], [1, 3]]),
    ("int32[2]", "np.array([1, 2], '>i4')", [1, 2]),
    ("int32[9000]", "np.arange(18000)[::2]", list(range(0, 18000, 2))),
    ("bool[2]", "np.array([0, 2], np.uint8).view(bool)", [False, True]),
    # Halfway between neighbours, so they go to the even one.
    ("bfloat16[2]", "[257.0, 259.0]", [256, 260]),
    ("str[2]", "np.array(['a', 'bc'])", ["a", "bc"]),
    ("<a=int32,b=int32>", "{'b': 2, 'a': 1}", {"a": 1, "b": 2}),
    ("<a=int32,b=int32>", "(1, 2)", {"a": 1, "b": 2}),
    ("<a=int32,b=int32>", "namedtuple('T', 'b a')(2, 1)", {"a": 1, "b": 2}),
    (ROW, "{'k': ['a', 'b'], 'v': np.array([1, 2])}", ROWS),
    (ROW, "(['a', 'b'], [1, 2])", ROWS),
    (ROW, "[('a', 1), {'k': 'b', 'v': 2}]", ROWS),
    (ROW, "[]", []),
    ("int32[2]*", "[]", []),
    ("int32?*", "[1, None]", [1, None]),
    ("int32?*", "np.ma.masked_equal([1, 2], 2)", [1, None]),
    ("int32?", "np.ma.masked", None),
]
REFUSED = [
    ("int32", "1.0", "got float64, but its type is int32"),
    ("int32", "2**31", "2147483648 is out of range"),
    ("uint8[2]", "np.array([1, -1])", "-1 is out of range"),
    ("int64", "2**70", "is out of range"),
    ("int32[2]", "[1, 2.5]", "got a value of the class float"),
    ("bool", "1", "got int64"),
    ("float64", "1j", "got complex128"),
    ("float64", "'1'", "got text"),
    ("float64", "None", "it is missing, but its type is float64; float64? would allow that"),
    ("float64[2]", "[1, None]", "got None"),
    ("float64*", "np.ma.masked_equal([1, 2], 2)", "masked"),
    ("float64[2]?", "np.ma.masked_equal([1, 2], 2)", "masked"),
    ("float64", "[1.0]", "got the shape [1]"),
    ("float64[?]", "np.zeros((1, 1))", "[1,1]"),
    ("float64[2]*", "np.zeros(2)", "got the shape [2] for a whole column"),
    ("str", "5", "got a value of the class int"),
    ("str*", "'abc'", "for a whole column"),
    ("str?*", "'abc'", "for a whole column"),
    ("<a=int32>", "{}", 'the field "a" is lacking'),
    ("<a=int32>", "{'a': 1, 'z': 2}", 'there is a field "z"'),
    ("<int32,int32>", "(1,)", "got 1 fields"),
    ("<int32,int32>", "np.ones(2, int)", "got a value of the class ndarray"),
    (ROW, "{'k': ['a'], 'v': [1, 2]}", "its columns have 1 and 2 rows"),
]
# Client i gives expression i in field i, and something that fits in all the others.
PICK = """
from collections import namedtuple

def work(context, index):
    return [eval(pair[int(i == index)]) for i, pair in enumerate(EXPRESSIONS)]
"""


def run_expressions(project, types, pairs):
    source = f"EXPRESSIONS = {pairs!r}" + PICK
    clients = {str(i): i for i in range(-1, len(types))}
    return project.run(*project.broadcast(f"(<<>,int32> -> <{','.join(types)}>)", source, clients))


def test_results_are_converted_without_changing_their_kind(project):
    types, expressions, expected = zip(*TAKEN, strict=True)
    results = run_expressions(project, types, [(text, text) for text in expressions])
    assert results["0"] == list(expected)


def fitting(type):
    if type.endswith("*") or "[?]" in type:
        return "[]"
    if type.startswith("<"):
        return f"(0,) * {type.count(',') + 1}"
    return "''" if type == "str" else "[False] * 2" if "[2]" in type else "False"


def test_a_result_of_the_wrong_type_fails_its_client_and_names_the_field(project):
    pairs = [(fitting(type), expression) for type, expression, _ in REFUSED]
    results = run_expressions(project, [type for type, _, _ in REFUSED], pairs)
    assert isinstance(results["-1"], list), results["-1"]
    for i, (_, expression, cause) in enumerate(REFUSED):
        error = results[str(i)]
        assert f"result._{i}" in error and cause in error, expression


def test_complex_numbers_pass_from_one_part_to_the_next(project):
    job = {
        "form": "broadcast",
        "compute_server_context": python("(<> -> <complex64,complex128[2]>)", "context"),
        "client_processing": python("(<<complex64,complex128[2]>,int32> -> float64[2])", "work"),
    }
    source = """
    context = lambda _: (2j, [1, 3 + 4j])
    work = lambda context, _: (context[0] * context[1]).real
    """
    assert project.run(*project.define(job, source, {"a": 0})) == {"a": [0, -8]}


SCRIBBLE = """
kept = []

def context(_):
    return np.ones(SIZE, np.float32)

def work(model, data):
    seen = model.sum() + data.sum()
    own = int(fedcast.call().client_id)
    intact = all((array == value).all() for array, value in kept)
    for array, _ in kept:
        array += 1
    kept[:] = [(array, value + 1) for array, value in kept[-4:]]
    if own % 3 == 0:
        model -= 5
        data[:] = -1
    elif own % 3 == 1:
        kept.extend([(model[1:], 1), (data.reshape(-1, 1), own)])
    return seen, intact
"""


# Arrays of 256 KiB or more are mapped, and smaller ones copied.
@pytest.mark.parametrize("size", [65535, 65536, 70001])
def test_what_a_call_does_to_its_arguments_reaches_no_other(project, size):
    job = {
        "form": "broadcast",
        "compute_server_context": python(f"(<> -> float32[{size}])", "context"),
        "client_processing": python(f"(<float32[?],int32[{size}]> -> <int64,bool>)", "work"),
    }
    clients = {str(i): [i] * size for i in range(12)}
    source = f"SIZE = {size}" + SCRIBBLE.replace("return seen", "return int(seen)")
    results = project.run(*project.define(job, source, clients), "--workers", 1, "--shard-size", 6)
    assert results == {str(i): [size * (1 + i), True] for i in range(12)}


def test_each_part_gets_its_forms_own_arguments(project):
    work = "(<data=int64,context=int64,slices=int64*,own=int64> -> <int64,int64>)"
    job = {
        "form": "mapreduce",
        "initialize": python("( -> int64)", "initialize"),
        "prepare": python("(int64 -> int64)", "prepare"),
        "client_state": {"initialize": python("( -> int64)", "zero")},
        "select": {
            "client_keys": python("(<int64,int64> -> int32[?])", "keys"),
            "max_key": python("(int64 -> int32)", "max_key"),
            "select_fn": python("(<int64,int32> -> int64)", "select"),
        },
        "work": python(work, "work"),
        "zero": python("( -> int64)", "zero"),
        "accumulate": python("(<int64,int64> -> int64)", "add"),
        "merge": python("(<int64,int64> -> int64)", "add"),
        "report": python("(int64 -> int64)", "report"),
        "update": python("(<int64,int64> -> <int64,int64>)", "update"),
        "stop": python("(int64 -> bool)", "stop"),
    }
    source = """
    initialize, zero, max_key = lambda: 1, lambda: 0, lambda state: 9
    prepare, report, stop = lambda state: 10 * state, lambda total: -total, lambda state: state == 3
    keys, select = lambda data, context: [data, 9], lambda state, key: 100 * state * key
    add = lambda a, b: a + b
    work = lambda data, context, slices, own: (data + context + slices.sum() + own, own + 1000)
    update = lambda state, aggregate: (state + 1, aggregate)
    """
    output = project.call("run", *project.define(job, source, {"a": 1, "b": 2}), "--rounds", 5)
    totals = [json.loads(line)["output"] for line in output.stdout.splitlines()]
    assert totals == [-(3 + 20 + 2100), -(3 + 40 + 4200 + 2000)]
