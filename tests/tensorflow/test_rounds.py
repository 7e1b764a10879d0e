"""federated_select and secure sums, against TFF's own executor."""

import collections

import fedcast
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_federated as tff
from support import assert_same, command, forms

TABLE = np.arange(20, dtype=np.int64).reshape(10, 2) ** 3
TABLE_TYPE = tff.TensorType(np.int64, TABLE.shape)
IDS = tff.TensorType(np.int32, [3])
SLICES = tff.SequenceType(tff.TensorType(np.int64, [2]))
CLIENTS = [np.array(ids, np.int32) for ids in ([0, 9, 4], [13, 3, 3], [7, 8, 29], [1, 1, 1])]

client_keys = tff.tensorflow.computation(lambda ids: ids % 10, IDS)
max_key = tff.tensorflow.computation(lambda table: tf.shape(table)[0] - 1, TABLE_TYPE)
select_fn = tff.tensorflow.computation(lambda t, key: tf.gather(t, key), TABLE_TYPE, np.int32)


@tff.tensorflow.computation(IDS, SLICES)
def client_fn(ids, slices):
    """Depends on the slices' order."""
    return slices.reduce(tf.cast(ids[:2], tf.int64), lambda total, row: 3 * total + row)


@pytest.fixture(scope="module")
def selected():
    @tff.federated_computation(
        tff.FederatedType(TABLE_TYPE, tff.SERVER), tff.FederatedType(IDS, tff.CLIENTS)
    )
    def round_(table, ids):
        keys, largest = tff.federated_map(client_keys, ids), tff.federated_map(max_key, table)
        slices = tff.federated_select(keys, largest, table, select_fn)
        results = tff.federated_map(client_fn, (ids, slices))
        return results, tff.federated_sum(results)

    return round_(TABLE, CLIENTS)


def test_select_round(runner, selected, tmp_path):
    fedcast.export(fedcast.SelectRound(client_keys, max_key, select_fn, client_fn), tmp_path / "j")
    runner.run(tmp_path / "j", CLIENTS, server=TABLE)
    assert_same(runner.results(client_fn.type_signature.result), selected[0])


def test_select_round_with_a_context_and_an_aggregate(embedded, selected, tmp_path):
    total_type = client_fn.type_signature.result
    round_ = fedcast.SelectRound(
        tff.tensorflow.computation(lambda ids, rows: ids % rows, IDS, np.int32),
        9,
        select_fn,
        tff.tensorflow.computation(
            lambda ids, _, rows: client_fn(ids, rows), IDS, np.int32, SLICES
        ),
        context=tff.tensorflow.computation(lambda table: tf.shape(table)[0], TABLE_TYPE),
        aggregate="sum",
        update=tff.tensorflow.computation(
            lambda table, sum_: (table, sum_), TABLE_TYPE, total_type
        ),
    )
    fedcast.export(round_, tmp_path / "job", state=TABLE)
    embedded.run(tmp_path / "job", CLIENTS)
    assert_same(fedcast.read_rounds(embedded.out, total_type), [selected[1]])


@pytest.fixture(scope="module")
def secure_sums(tmp_path_factory):
    @tff.federated_computation(
        tff.FederatedType(np.int32, tff.SERVER), tff.FederatedType(IDS, tff.CLIENTS)
    )
    def round_(state, values):
        sums = collections.OrderedDict(
            bitwidth=tff.federated_secure_sum_bitwidth(values, 5),
            bounded=tff.federated_secure_sum(values, 29),
            modular=forms.federated_secure_modular_sum(values, 7),
        )
        return state, tff.federated_zip(sums)

    form, job = forms.get_map_reduce_form_for_computation(round_), tmp_path_factory.mktemp("job")
    fedcast.export(form, job)
    # TFF runs secure sums only in its test executor, which computes them in the clear.
    with tff.framework.get_context_stack().install(
        tff.backends.test.create_sync_test_cpp_execution_context()
    ):
        return form, job, round_(0, CLIENTS)[1]


def test_secure_sums(runner, secure_sums):
    form, job, expected = secure_sums
    runner.run(job, CLIENTS, server=0)
    assert_same(fedcast.read_rounds(runner.out, form.type_signature.result[1]), [expected])


def test_summary_of_a_mapreduce_form(secure_sums):
    form, job, _ = secure_sums
    lines = []
    form.summary(print_fn=lines.append)
    assert command("summary", job).stdout.splitlines() == lines
