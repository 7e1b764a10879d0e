"""An unseeded op in a loop draws anew in each pass, from the run's key."""

import collections

import fedcast
import numpy as np
import scipy.stats
import tensorflow as tf
import tensorflow_federated as tff
from support import command, form_of

PASSES = 120
CLIENTS = {name: np.arange(3) for name in ("ada", "bo", "cy")}
UNLIKELY = 1e-9


def each_pass(draw):
    @tf.function
    def loop(numbers):
        drawn = tf.TensorArray(tf.float64, PASSES)
        for index in tf.range(PASSES):
            drawn = drawn.write(index, tf.cast(draw(numbers, index), tf.float64))
        return drawn.stack()

    return loop


def uniform():
    return tf.random.uniform([], dtype=tf.float64)


@each_pass
def sums(*_):
    total = 0.0
    for _ in tf.range(3):
        total += tf.random.uniform([])
    return total


@each_pass
def kept_by_dropout(numbers, _):
    kept = tf.zeros([2])
    for _ in iter(numbers):
        kept += tf.nn.dropout(tf.ones([2]), 0.5) / 2
    return tf.reduce_sum(kept)


@each_pass
def orders(numbers, _):
    digits = tf.constant(0, tf.int64)
    for number in iter(numbers.shuffle(3)):
        digits = 10 * digits + number
    return digits


@each_pass
def in_branches(_, index):
    last = uniform()
    for inner in tf.range(index % 4):
        if inner % 2 == 0:
            last = uniform()
    return last


@each_pass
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


def test_loops_draw_anew_repeat_with_the_key_and_replay(runner, tmp_path):
    loops = (sums, kept_by_dropout, orders, in_branches, tries)
    function = tff.tensorflow.computation(
        lambda numbers: [loop(numbers) for loop in loops], tff.SequenceType(np.int64)
    )
    job, recording, key = tmp_path / "job", tmp_path / "recording", ["--key-file", tmp_path / "key"]
    fedcast.export(form_of(function), job)
    runner.run(job, CLIENTS, *key, "--workers", 1, "--record", recording, server=0)
    first = runner.out.read_bytes()
    runner.run(job, CLIENTS, *key, "--workers", 2, server=0)
    assert runner.out.read_bytes() == first
    command("replay", recording)

    drawn = np.array(runner.results())  # By client, loop and pass.
    assert len(np.unique(drawn.reshape(-1, PASSES), axis=0)) == len(CLIENTS) * len(loops)
    summed, kept, shuffled, branched, tried = drawn.swapaxes(0, 1).reshape(len(loops), -1)
    assert scipy.stats.kstest(summed, sum_of_three_uniforms).pvalue > UNLIKELY
    assert_frequencies(kept, {n: scipy.stats.binom.pmf(n, 6, 0.5) for n in range(7)})
    assert_frequencies(shuffled, dict.fromkeys([12, 21, 102, 120, 201, 210], 1 / 6))
    assert_frequencies(shuffled[1:] == shuffled[:-1], {True: 1 / 6, False: 5 / 6})
    assert scipy.stats.kstest(branched, "uniform").pvalue > UNLIKELY
    assert len(set(branched)) == len(branched)
    assert_frequencies(tried, {1: 1 / 2, 2: 1 / 4, 3: 1 / 8, 4: 1 / 8})
