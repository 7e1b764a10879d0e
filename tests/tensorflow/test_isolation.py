"""A client's result does not depend on which clients ran before it, or beside it."""

import re

import fedcast
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_federated as tff
from support import at_clients, at_server, form_of, forms

ONE_AFTER_ANOTHER = ("--workers", 1, "--shard-size", 100)


def test_variables_start_afresh_on_several_threads(embedded):
    @tff.tensorflow.computation(np.int32, tff.SequenceType(np.int32))
    def function(start, numbers):
        total, steps = tf.Variable(start), tf.Variable(0)

        @tf.function
        def run():
            for number in numbers:
                total.assign(2 * total + number)
                steps.assign_add(1)
            return total.read_value(), steps.read_value()

        return run()

    def reference(start, numbers):
        return sum(n << i for i, n in enumerate(reversed([start, *numbers]))), len(numbers)

    clients = [{"start": i, "numbers": list(range(i % 7))} for i in range(600)]
    results = embedded.map(function, clients, "--workers", 4, "--shard-size", 10)
    assert results == [reference(**client) for client in clients]


def test_what_a_graph_prints_is_tagged_with_its_client(embedded):
    @tff.tensorflow.computation(np.int32)
    def function(number):
        with tf.control_dependencies([tf.print("got", number)]):
            return tf.identity(number)

    fedcast.export(form_of(function), embedded.folder / "job")
    log = embedded.run(embedded.folder / "job", {f"c{n}": n for n in range(300)}, server=0).stderr
    printed = re.findall(r'round=1 client="c(\d+)" .*\| got (\d+)\n', log)
    assert sorted(printed) == sorted((str(n), str(n)) for n in range(300))


def test_a_table_filled_from_the_parameter(embedded):
    @tff.tensorflow.computation(tff.TensorType(np.int32, [2]))
    def function(values):
        initializer = tf.lookup.KeyValueTensorInitializer(["a", "b"], values)
        found = tf.lookup.StaticHashTable(initializer, -1).lookup(tf.constant("b"))
        return tf.ensure_shape(found, [])

    assert embedded.map(function, [[1, 2], [3, 4], [5, 6]], *ONE_AFTER_ANOTHER) == [2, 4, 6]


def test_a_constant_table(embedded):
    @tff.tensorflow.computation(np.str_)
    def function(word):
        initializer = tf.lookup.KeyValueTensorInitializer(["a", "b"], [1, 2])
        found = tf.lookup.StaticHashTable(initializer, -1).lookup(word)
        return tf.ensure_shape(found, [])

    assert embedded.map(function, ["b", "c", "a"], *ONE_AFTER_ANOTHER) == [2, -1, 1]


def test_a_mutable_table(embedded):
    @tff.tensorflow.computation(np.int64)
    def function(key):
        table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, 0)
        with tf.control_dependencies([table.insert(key, key)]):
            return table.size()

    assert embedded.map(function, [1, 2, 3], *ONE_AFTER_ANOTHER) == [1, 1, 1]


def test_a_vocabulary_travels_with_the_job(embedded, tmp_path):
    vocabulary = tmp_path / "words.txt"

    @tff.tensorflow.computation(np.str_)
    def function(word):
        lines = tf.lookup.TextFileIndex
        initializer = tf.lookup.TextFileInitializer(
            str(vocabulary), tf.string, lines.WHOLE_LINE, tf.int64, lines.LINE_NUMBER
        )
        return tf.ensure_shape(tf.lookup.StaticHashTable(initializer, -1).lookup(word), [])

    with pytest.raises(fedcast.ExportError, match="cannot read its vocabulary.*words.txt"):
        fedcast.export(form_of(function), tmp_path / "job")
    vocabulary.write_text("tea\njam\n")
    fedcast.export(form_of(function), tmp_path / "job")
    vocabulary.write_text("jam\nbun\ntea\n")
    embedded.run(tmp_path / "job", ["jam", "bun", "tea"], server=0)
    assert embedded.results() == [1, -1, 0]


def test_unseeded_random_ops_follow_the_clients_seed(embedded, tmp_path):
    @tff.tensorflow.computation(tff.SequenceType(np.int64))
    def function(numbers):
        def noise(_):
            return tf.random.uniform([], 0, 2**62, tf.int64)

        in_a_loop = numbers.reduce(tf.zeros([2], tf.int64), lambda s, n: tf.stack([s[1], noise(n)]))
        in_a_map = numbers.map(noise).take(1).get_single_element()
        shuffled = numbers.shuffle(99).reduce(np.int64(0), lambda s, n: 20 * s + n)
        integers = tf.concat([in_a_loop, [in_a_map, shuffled, noise(0), noise(0)]], 0)
        initial = tf.Variable(tf.random.truncated_normal([], dtype=tf.float64)).read_value()
        return integers, initial, tf.random.normal([2000]), tf.random.uniform([2000])

    def run(names, *options):
        embedded.run(tmp_path / "job", dict.fromkeys(names, np.arange(12)), *options, server=0)
        return fedcast.read_results(embedded.out)

    fedcast.export(form_of(function), tmp_path / "job")
    results = run("abc", "--seed", 0, *ONE_AFTER_ANOTHER)
    assert run("cba", "--seed", 0, "--workers", 2, "--shard-size", 1) == results
    both = [*results.values(), *run("abc", "--seed", 1, *ONE_AFTER_ANOTHER).values()]
    draws = [draw for integers, initial, _, _ in both for draw in (*integers, initial)]
    assert len(set(draws)) == len(draws)
    _, _, normal, uniform = results["a"]
    moments = [np.mean(normal), np.std(normal), np.mean(uniform), np.std(uniform)]
    np.testing.assert_allclose(moments, [0, 1, 0.5, 12**-0.5], atol=0.08)


def test_rounds_and_parts_get_noise_of_their_own(embedded, tmp_path):
    noise = tff.tensorflow.computation(lambda x: x + tf.random.normal([], dtype=tf.float64))

    @tff.federated_computation(
        tff.FederatedType(np.float64, tff.SERVER), tff.FederatedType(np.float64, tff.CLIENTS)
    )
    def round_(zero, zeros):
        prepared = tff.federated_sum(tff.federated_broadcast(tff.federated_map(noise, zero)))
        worked = tff.federated_sum(tff.federated_map(noise, zeros))
        updated = tff.federated_map(noise, tff.federated_sum(zeros))
        return zero, tff.federated_zip((prepared, worked, updated))

    fedcast.export(forms.get_map_reduce_form_for_computation(round_), tmp_path / "job", state=0.0)
    embedded.run(tmp_path / "job", [0.0], "--rounds", 3, "--workers", 1)
    assert len({draw for output in fedcast.read_rounds(embedded.out) for draw in output}) == 9


def test_a_failing_client_harms_no_other(embedded):
    function = tff.tensorflow.computation(lambda i: tf.gather([10, 20], i), np.int32)
    first, failed, last = embedded.map(function, [1, 7, 0], "--on-client-error", "skip")
    assert (first, last) == (20, 10)
    assert "7 is not in [0, 2)" in str(failed)


def through_a_variable(numbers, amount):
    variable = tf.Variable(numbers)
    with tf.control_dependencies([variable.assign_add(amount * tf.ones_like(numbers))]):
        return variable.read_value()


def in_place(numbers, amount):
    return tf.raw_ops.InplaceAdd(x=numbers, i=[0], v=amount * tf.ones_like(numbers))


@pytest.mark.parametrize("add", [through_a_variable, in_place])
def test_a_graph_may_change_its_arguments(embedded, tmp_path, add):
    row = tff.TensorType(np.int32, [1, 64])

    @tff.tensorflow.computation(row, row)
    def work(shared, own):
        return tf.reduce_sum(add(shared, 1)), tf.reduce_sum(add(own, 2))

    @tff.federated_computation(at_server(row), at_clients(row))
    def round_(shared, data):
        return tff.federated_map(work, (tff.federated_broadcast(shared), data))

    fedcast.export(forms.get_broadcast_form_for_computation(round_), tmp_path / "job")
    clients = [np.full([1, 64], n) for n in range(3)]
    embedded.run(tmp_path / "job", clients, "--workers", 1, server=np.full([1, 64], 10))
    results = embedded.results(work.type_signature.result)
    assert [tuple(each) for each in results] == [(64 * 11, 64 * (n + 2)) for n in range(3)]
