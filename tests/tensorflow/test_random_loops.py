"""An unseeded op in a loop draws anew in each pass, from the run's key."""

import collections

import fedcast
import numpy as np
import pytest
import scipy.stats
import tensorflow as tf
import tensorflow_federated as tff
from support import command, form_of

CLIENTS = {name: np.arange(3) for name in ("ada", "bo", "cy")}
UNLIKELY = 1e-9


def each_pass(draw, passes):
    @tf.function
    def loop(numbers):
        drawn = tf.TensorArray(tf.float64, passes)
        for index in tf.range(passes):
            drawn = drawn.write(index, tf.cast(draw(numbers, index), tf.float64))
        return drawn.stack()

    return loop


def uniform():
    return tf.random.uniform([], dtype=tf.float64)


def sums(*_):
    total = 0.0
    for _ in tf.range(3):
        total += tf.random.uniform([])
    return total


def kept_by_dropout(numbers, _):
    kept = tf.zeros([2])
    for _ in iter(numbers):
        kept += tf.nn.dropout(tf.ones([2]), 0.5) / 2
    return tf.reduce_sum(kept)


def orders(numbers, _):
    digits = tf.constant(0, tf.int64)
    for number in iter(numbers.shuffle(3)):
        digits = 10 * digits + number
    return digits


def in_branches(_, index):
    last = uniform()
    for inner in tf.range(index % 4):
        if inner % 2 == 0:
            last = uniform()
    return last


def tries(*_):
    count = 1
    while uniform() < 0.5:
        count += 1
    return tf.minimum(count, 4)


def assert_frequencies(drawn, chances):
    counts = collections.Counter(drawn)
    assert counts.keys() <= chances.keys()
    expected = [chance * len(drawn) for chance in chances.values()]
    assert scipy.stats.chisquare([counts[key] for key in chances], expected).pvalue > UNLIKELY


def sum_of_three_uniforms(x):
    """Its distribution function."""
    return sum(c * np.maximum(x - k, 0) ** 3 for k, c in enumerate([1, -3, 3])) / 6


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    @tff.tensorflow.computation(tff.SequenceType(np.int64))
    def function(numbers):
        # A pass that starts tf.data takes milliseconds.
        passes = {sums: 999, kept_by_dropout: 40, orders: 40, in_branches: 999, tries: 999}
        return [each_pass(draw, count)(numbers) for draw, count in passes.items()]

    folder = tmp_path_factory.mktemp("job")
    fedcast.export(form_of(function), folder)
    return folder


def test_loops_draw_anew_repeat_with_the_key_and_replay(runner, job, tmp_path):
    recording, key = tmp_path / "recording", ["--key-file", tmp_path / "key"]
    runner.run(job, CLIENTS, *key, "--workers", 1, "--record", recording, server=0)
    first = runner.out.read_bytes()
    runner.run(job, CLIENTS, *key, "--workers", 2, server=0)
    assert runner.out.read_bytes() == first
    command("replay", recording)

    by_loop = list(zip(*runner.results(), strict=True))
    assert [len(np.unique(clients, axis=0)) for clients in by_loop] == [len(CLIENTS)] * 5
    summed, kept, shuffled, branched, tried = map(np.ravel, by_loop)
    assert scipy.stats.kstest(summed, sum_of_three_uniforms).pvalue > UNLIKELY
    assert_frequencies(kept.clip(2, 4), {2: 22 / 64, 3: 20 / 64, 4: 22 / 64})  # Of 6 coins.
    assert_frequencies(shuffled, dict.fromkeys([12, 21, 102, 120, 201, 210], 1 / 6))
    assert_frequencies(shuffled[1:] == shuffled[:-1], {True: 1 / 6, False: 5 / 6})
    assert scipy.stats.kstest(branched, "uniform").pvalue > UNLIKELY
    assert len(set(branched)) == len(branched)
    assert_frequencies(tried, {1: 1 / 2, 2: 1 / 4, 3: 1 / 8, 4: 1 / 8})
