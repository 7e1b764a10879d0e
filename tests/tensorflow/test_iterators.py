"""Loops over `iter(dataset)`, which are exported without tf.data where that is safe."""

import numpy as np
import tensorflow as tf
import tensorflow_federated as tff
from support import assert_same, local

NUMBERS = tff.SequenceType(np.int64)
CLIENTS = [[], [5], [3, 1, 4, 1, 5, 9, 2, 6], [2, 7, 1]]


def uses_tf_data(runner):
    return b"RangeDataset" in (runner.folder / "job/client_processing.fcgraph").read_bytes()


def digits(numbers, stop_at=None):
    """Tells the order too."""
    total = tf.constant(0, tf.int64)
    for number in numbers:
        total = (10 * total + number) % 10**12
        if stop_at is not None and tf.equal(number, stop_at):
            break
    return total


def plain_digits(numbers):
    return int("0" + "".join(map(str, numbers))[-12:])


def up_to_one(numbers):
    end = numbers.index(1) + 1 if 1 in numbers else len(numbers)
    return numbers[:end], numbers[end:]


def test_iterators_that_become_counters(embedded):
    @local(NUMBERS)
    @tf.function
    def function(numbers):
        whole, shared, nested = digits(iter(numbers)), iter(numbers), iter(numbers)
        first, rest, nothing = digits(shared, stop_at=1), digits(shared), digits(shared)
        stretches = tf.constant(0, tf.int64)
        for _ in tf.range(2):
            stretches += digits(nested, stop_at=1)
        branch, in_branch = iter(numbers), tf.constant(-1, tf.int64)
        if whole % 2 > 0:
            in_branch = digits(branch)
        return whole, first, rest, nothing, stretches, in_branch

    def expected(numbers):
        whole, (first, rest) = plain_digits(numbers), up_to_one(numbers)
        stretches = plain_digits(first) + plain_digits(up_to_one(rest)[0])
        in_branch = whole if whole % 2 else -1
        return whole, plain_digits(first), plain_digits(rest), 0, stretches, in_branch

    clients = [*CLIENTS, [7, 8] * 5000]
    results = embedded.map(function, clients, "--workers", 1)
    assert not uses_tf_data(embedded)
    assert_same(results, list(map(expected, clients)))


def test_iterators_that_stay(embedded):
    @local(NUMBERS)
    @tf.function
    def function(numbers):
        without_first, epochs = iter(numbers), tf.constant(0, tf.int64)
        first = next(without_first)
        for _ in tf.range(3):
            epochs += digits(iter(numbers))
        return first, digits(without_first), epochs, digits(iter(numbers.skip(2)))

    expected = [
        (each[0], plain_digits(each[1:]), 3 * plain_digits(each), plain_digits(each[2:]))
        for each in CLIENTS[1:]
    ]
    assert_same(embedded.map(function, CLIENTS[1:]), expected)
    assert uses_tf_data(embedded)


def test_elements_keep_their_open_shapes(embedded):
    shapes = [None, 2], [2, None], [None, 0], [None, None]
    element = [
        *(tff.TensorType(np.int32, shape) for shape in shapes),
        tff.TensorType(np.str_, [None]),
    ]

    @local(tff.SequenceType(tff.StructWithPythonType(element, tuple)))
    @tf.function
    def function(elements):
        seen, corners, words = tf.zeros([4, 2], tf.int32), 0, ""
        for *tensors, texts in iter(elements):
            seen = 10 * seen + tf.stack([tf.shape(tensor) for tensor in tensors])
            corners = (
                10 * corners + tf.reduce_sum(tensors[0][:, :1]) + tf.reduce_sum(tensors[1][:1])
            )
            words += tf.strings.reduce_join(texts)
        return seen, corners, words

    def of_size(n):
        counting = np.arange(2 * n)
        rest = np.zeros([n + 1, 0], int), np.ones([n + 1, 3], int), ["a", "bc"][:n]
        return counting.reshape(n, 2), counting.reshape(2, n), *rest

    [result] = embedded.map(function, [[of_size(2), of_size(0), of_size(1)]])
    assert not uses_tf_data(embedded)
    assert_same(result, ([[201, 222], [222, 201], [312, 0], [312, 333]], 300, b"abca"))
