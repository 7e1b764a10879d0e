import numpy as np
import pytest
from fedcast import _flower_records as records
from flwr.app import Array, ArrayRecord, ConfigRecord, RecordDict


def total(weight, rest=None, **arrays):
    record = ArrayRecord({name: Array(np.asarray(each)) for name, each in arrays.items()})
    return records.total_of(record, weight, RecordDict(rest or {}))


@pytest.mark.parametrize("seed", range(20))
def test_any_grouping_gives_the_weighted_mean_by_name_and_the_replies_in_order(seed):
    generator = np.random.default_rng(seed)
    count = int(generator.integers(1, 8))
    weights = generator.integers(1, 100, count)
    arrays = {
        "z": generator.normal(size=(count, 2, 3)).astype(np.float32),
        "counter": generator.integers(1000, size=count),
        "empty": np.zeros((count, 0), np.float16),
    }
    totals = [records.zero()]
    for i in range(count):
        own = {str(name): arrays[name][i] for name in generator.permutation(list(arrays))}
        rest = {"about": ConfigRecord({"i": i, "raw": bytes(50 * i)})}
        totals += [total(weights[i], rest, **own), records.zero()]
    while len(totals) > 1:
        i = generator.integers(len(totals) - 1)
        totals[i : i + 2] = [records.add(*totals[i : i + 2])]

    mean = records.mean_of(totals[0])
    assert [mean[name].dtype for name in arrays] == ["float32", "float64", "float16"]
    for name, values in arrays.items():
        expected = np.average(values, axis=0, weights=weights)
        np.testing.assert_allclose(mean[name].numpy(), expected, atol=1e-6)
    assert [each["about"]["i"] for each in records.replies_of(totals[0])] == list(range(count))


@pytest.mark.parametrize(
    ("compute", "message"),
    [
        (lambda: total(-1, a=1.0), "weight is -1"),
        (lambda: total(float("nan"), a=1.0), "weight is nan"),
        (lambda: total(1, a=[1, np.inf]), '"a" holds more than finite, real numbers'),
        (lambda: total(1, a=1j), '"a" holds more than finite, real numbers'),
        (lambda: records.mean_of(total(0, a=1.0)), "add up to 0"),
        (lambda: records.add(total(1, a=[[1, 2]]), total(1, a=[1, 2])), r'"a" is \[1, 2\] in one'),
        (lambda: records.add(total(1, a=1), total(1, b=1)), "and missing in another"),
    ],
)
def test_refusals(compute, message):
    with pytest.raises(ValueError, match=message):
        compute()
