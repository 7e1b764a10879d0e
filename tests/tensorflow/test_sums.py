"""Aggregates that only add are exported as the built-in sum, and must still agree with TFF."""

import json

import fedcast
import numpy as np
import pytest
import tensorflow_federated as tff
from support import assert_same, at_clients, local


def run_round(runner, computation, clients, *options):
    """Gives the output, and whether the aggregate is built in."""
    job = runner.folder / "job"
    fedcast.export(computation, job)
    runner.run(job, clients, *options)
    [output] = fedcast.read_rounds(runner.out, computation.type_signature.result)
    return output, "aggregate" in json.loads((job / "job.json").read_text())


def test_sums_overflow_and_pass_nan_as_in_tff(runner):
    integers = np.int8, np.uint8, np.int32, np.int64
    extremes = [np.array([np.iinfo(t).max, np.iinfo(t).min, 1], t) for t in integers]

    def client(odd):
        return *extremes, *(np.array([np.finfo(t).max, odd, 0.5], t) for t in (np.float32, float))

    clients = [client(1), client(np.nan), client(-np.inf)]
    type_ = tff.StructWithPythonType([tff.TensorType(a.dtype, [3]) for a in clients[0]], tuple)

    @tff.federated_computation(at_clients(type_))
    def total(values):
        return tff.federated_sum(values), tff.federated_mean(values[4])

    output, is_built_in = run_round(runner, total, clients, "--shard-size", 2)
    assert is_built_in
    assert_same(output, total(clients))
    assert output[0][1].tolist() == [253, 0, 3] and np.isnan(output[1][1])


def plus(a, b):
    return a + b


@pytest.mark.parametrize(
    ("zero", "accumulate", "merge", "report", "expected", "is_built_in"),
    [
        (np.int32(0), plus, plus, None, 7, True),
        (np.int32(100), plus, plus, None, 207, False),
        (np.int32(0), lambda a, b: b + b, plus, None, 12, False),
        (np.int32(0), lambda a, b: a + (b + 1), plus, None, 10, False),
        (np.int32(0), plus, lambda a, b: a - b, None, -1, False),
        (np.int32(0), plus, plus, lambda a: a + a, 14, False),
        (np.float16(0), plus, plus, None, 7, False),
    ],
)
def test_only_a_plain_sum_is_built_in(
    embedded, zero, accumulate, merge, report, expected, is_built_in
):
    """The shards are [1, 2] and [4]."""
    dtype = zero.dtype.type
    last = local(report, dtype) if report else tff.federated_computation(lambda a: a, dtype)

    @tff.federated_computation(at_clients(dtype))
    def total(values):
        pairs = (local(function, dtype, dtype) for function in (accumulate, merge))
        return tff.federated_aggregate(values, local(lambda: zero)(), *pairs, last)

    assert run_round(embedded, total, [1, 2, 4], "--shard-size", 2) == (expected, is_built_in)
