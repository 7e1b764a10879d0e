"""All that a program did not seed comes from the call's draw, and no draw is left to a race."""

import collections

import fedcast
import numpy as np
import pytest
import scipy.stats
import tensorflow as tf
import tensorflow_federated as tff
from support import assert_same, form_of, forms

Dataset = tf.data.Dataset
CLIENTS = {f"c{i}": np.arange(24) for i in range(3)}


def noise(*_):
    return tf.random.uniform([], 0, 2**62, tf.int64)


def digest(dataset):
    """Depends on the elements' order."""
    return dataset.reduce(np.int64(0), lambda total, n: 1000003 * total + tf.reduce_sum(n))


def twice(dataset):
    return digest(dataset), digest(dataset)


def as_bits(numbers):
    return tf.reduce_sum(tf.bitcast(tf.cast(numbers, tf.float64), tf.int64))


@tf.function
def loops(numbers):
    last, before, dropped, epochs = (tf.constant(0, tf.int64),) * 4
    for _ in tf.range(5):
        last, before = noise(), last
    for n in iter(numbers):
        dropped += as_bits(tf.nn.dropout(tf.range(70.0) * tf.cast(n, tf.float32) / 7, 0.5))
    for _ in tf.range(3):
        epochs = 7 * epochs + digest(numbers.shuffle(99))
    return last, before, dropped, epochs


def passes_in_loops_and_branches(numbers):
    shuffled, zero = numbers.shuffle(99), tf.constant(0, tf.int64)
    is_long = numbers.reduce(0, lambda count, _: count + 1) > 3

    def epochs():
        body = lambda i, total: (i + 1, 7 * total + digest(shuffled) + noise())  # noqa: E731
        return tf.while_loop(lambda i, _: i < 3, body, (0, zero))[1]

    return (
        tf.cond(is_long, lambda: digest(shuffled), noise),
        epochs(),
        tf.cond(is_long, noise, epochs),
        tf.cond(is_long, epochs, lambda: digest(shuffled)),
        digest(shuffled),
    )


def sources(numbers):
    """Each has 60 bits or so, so no two are ever equal."""
    generator = tf.random.Generator.from_non_deterministic_state()
    called, compiled = tf.function(noise), tf.function(noise, jit_compile=True)
    noisy = numbers.map(noise)
    in_any_order = {"num_parallel_calls": 4, "deterministic": False}
    return {
        "two passes over a shuffle": twice(numbers.shuffle(99)),
        "two passes over a map": twice(noisy),
        "repeat": twice(Dataset.range(30).shuffle(99).repeat().take(45)),
        "prefetch": twice(Dataset.range(999).map(noise).prefetch(50).take(3)),
        "tf.data's own prefetch": twice(Dataset.range(999).map(noise).take(3)),
        "parallel map": twice(numbers.map(noise, **in_any_order).batch(3, **in_any_order)),
        "interleave": twice(numbers.take(4).interleave(lambda _: noisy.take(2), **in_any_order)),
        "random": twice(Dataset.random(rerandomize_each_iteration=True).take(3)),
        "sample": [digest(Dataset.sample_from_datasets([numbers, numbers.map(tf.square)]))],
        "generator": [generator.uniform([], 0, 2**62, tf.int64) for _ in range(12)],
        "one function": [called() for _ in range(12)],
        "XLA": [compiled()],
        "variable": [tf.Variable(noise()).read_value()],
        "loops": loops(numbers),
        "loops and branches": passes_in_loops_and_branches(numbers),
        "dropout": [as_bits(tf.keras.layers.Dropout(0.5)(tf.sqrt(tf.range(99.0)), training=True))],
        "crop": [as_bits(tf.image.random_crop(tf.sqrt(tf.range(1e6)), [9]))],
        "clock": [tf.random.stateless_uniform([], clock_seed(), 0, 2**62, tf.int64)],
    }


def clock_seed():
    return tf.cast([tf.timestamp() * 1e6, 0], tf.int64)


def plain_form_of(function):
    """Without TFF's compiler, which inlines functions and lowers loops to Enter and Exit."""
    no_context = tff.tensorflow.computation(lambda _: (), np.int32)
    return forms.BroadcastForm(no_context, function)


def traced(function, lowered, type_=tff.SequenceType(np.int64)):  # noqa: B008
    if lowered:
        return form_of(tff.tensorflow.computation(function, type_))
    return plain_form_of(tff.tensorflow.computation(lambda _, data: function(data), (), type_))


@pytest.mark.parametrize("lowered", [True, False])
def test_every_source_follows_the_draw(embedded, tmp_path, lowered):
    def run(clients, *options):
        embedded.run(tmp_path / "job", clients, *options, server=0)
        return fedcast.read_results(embedded.out)

    fedcast.export(traced(sources, lowered), tmp_path / "job")
    seeded = run(CLIENTS, "--seed", 1, "--workers", 1)
    backwards = dict(reversed(CLIENTS.items()))
    assert run(backwards, "--seed", 1, "--workers", 2, "--shard-size", 1) == seeded
    keyed = run(CLIENTS, "--key-file", tmp_path / "key", "--workers", 1)
    assert run(CLIENTS, "--key-file", tmp_path / "key", "--workers", 2) == keyed

    results = [*seeded.values(), *keyed.values(), *run({"c0": CLIENTS["c0"]}).values()]
    draws = [(name, n) for result in results for name, each in result.items() for n in each]
    counts = collections.Counter(n for _, n in draws)
    assert [name for name, n in draws if counts[n] > 1] == []


COUNT = 3000
IMAGE = np.random.default_rng(0).permutation(70).reshape(1, 7, 5, 2).astype(np.float32)


def many(draw):
    return tf.map_fn(lambda _: tf.cast(draw(), tf.float32), tf.zeros([COUNT]))


def side_by_side(tensors):
    return tf.concat([tf.reshape(tf.cast(t, tf.float32), [-1]) for t in tensors], 0)


def samples():
    """The rows of each are independent draws."""
    drawn = {
        "uniform": tf.random.uniform([COUNT, 2], dtype=tf.float16),
        "normal": tf.random.normal([COUNT, 2]),
        "truncated": tf.random.truncated_normal([COUNT, 2], dtype=tf.float64),
        "gamma": tf.random.gamma([COUNT], [0.5, 7.0]),
        "poisson": tf.random.poisson([COUNT], [0.5, 70.0], dtype=tf.int32),
        "categorical": tf.transpose(tf.random.categorical([[0.0, 1, 2], [3, 0, 0]], COUNT)),
        "parameterized": tf.transpose(
            tf.raw_ops.ParameterizedTruncatedNormal(
                shape=[2, COUNT], means=[0.0, 9], stdevs=2.0, minvals=[-1.0, 3], maxvals=10.0
            )
        ),
        "shuffle": many(lambda: side_by_side([tf.random.shuffle([[1, 2], [3, 4], [5, 6]])])),
        "box": many(
            lambda: side_by_side(
                tf.image.sample_distorted_bounding_box([40, 30, 3], [[[0.1, 0.2, 0.5, 0.9]]])
            )
        ),
    }
    candidates = {
        tf.random.uniform_candidate_sampler: {},
        tf.random.log_uniform_candidate_sampler: {},
        tf.random.fixed_unigram_candidate_sampler: {
            "unigrams": [9, 1, 4, 2, 30],
            "num_reserved_ids": 1,
            "distortion": 0.75,
        },
    }
    for sampler, more in candidates.items():
        for unique in (False, True):
            drawn[f"{sampler.__name__} {unique}"] = many(
                lambda f=sampler, u=unique, m=more: side_by_side(f([[1, 5]], 2, 3, u, 6, **m))
            )
    # From a known shape, TensorFlow would infer wrong ones for the pools' other results.
    image = tf.compat.v1.placeholder_with_default(IMAGE, [None] * 4)
    for pool in (tf.nn.fractional_max_pool, tf.nn.fractional_avg_pool):
        for flag in (False, True):
            drawn[f"{pool.__name__} {flag}"] = many(
                lambda f=pool, p=flag: side_by_side(f(image, [1, 1.6, 1.5, 1], p, overlapping=p))
            )
    return drawn


def test_each_op_has_tensorflows_distribution(embedded, tmp_path):
    fedcast.export(traced(lambda _: samples(), False, np.int32), tmp_path / "job")
    embedded.run(tmp_path / "job", [0], "--seed", 3, server=0)
    first = embedded.out.read_bytes()
    embedded.run(tmp_path / "job", [0], "--seed", 3, server=0)
    assert embedded.out.read_bytes() == first
    [ours] = embedded.results()

    for name, theirs in tf.function(samples, autograph=False)().items():
        actual, expected = np.array(ours[name], np.float32), theirs.numpy().astype(np.float32)
        assert actual.shape == expected.shape, name
        for a, b in zip(actual.T.round(3), expected.T.round(3), strict=True):
            # By chance, two samples are this far apart once in 10^12 times.
            assert scipy.stats.ks_2samp(a, b, method="asymp").statistic < 0.1, name
        if "pool" in name:  # There are few ways to cut so small an image.
            assert_same(np.unique(actual.round(3), axis=0), np.unique(expected.round(3), axis=0))


def normal(seed=None):
    return tf.random.normal([], dtype=tf.float64, seed=seed)


def noise_of_each_kind():
    """Unseeded; seeded twice alike; seeded by tf.random.set_seed."""

    def after_set_seed(*_):  # TFF refuses this, except in a function of tf.data.
        tf.random.set_seed(11)
        return normal()

    reduced = Dataset.range(1).reduce(np.float64(0), after_set_seed)
    return tf.stack([normal(), normal(seed=5), normal(seed=5), reduced])


def test_each_call_of_each_part_has_noise_of_its_own(embedded, tmp_path):
    rows = tff.TensorType(np.float64, [None, 4])
    computation = tff.tensorflow.computation

    def joined(*earlier):
        return tf.concat([*earlier, [noise_of_each_kind()]], 0)

    none = tf.zeros([0, 4], tf.float64).numpy()
    draw = computation(lambda _: joined(), np.int32)
    start = computation(lambda: tf.compat.v1.placeholder_with_default(joined(none), [None, 4]))
    join = computation(lambda a, b: joined(a, b), rows, rows)

    @tff.federated_computation(
        tff.FederatedType(np.int32, tff.SERVER), tff.FederatedType(np.int32, tff.CLIENTS)
    )
    def round_(state, data):
        folded = tff.federated_aggregate(
            tff.federated_map(computation(lambda _: none, np.int32), data),
            start(),
            join,
            join,
            computation(lambda all_: all_, rows),
        )
        worked = tff.federated_sum(tff.federated_map(draw, data))
        updated = tff.federated_map(draw, tff.federated_sum(data))
        return state, tff.federated_zip((folded, worked, updated))

    def run(*options):
        embedded.run(tmp_path / "job", [0] * 4, "--rounds", 2, "--shard-size", 2, *options)
        rounds = fedcast.read_rounds(embedded.out)
        return [np.concatenate([each[part] for each in rounds]) for part in range(3)]

    fedcast.export(forms.get_map_reduce_form_for_computation(round_), tmp_path / "job", state=0)
    keyed = run("--key-file", tmp_path / "key", "--workers", 1)
    np.testing.assert_equal(run("--key-file", tmp_path / "key", "--workers", 2), keyed)
    assert len(keyed[0]) >= 2 * (2 + 4 + 1)  # Each round's zeros, accumulates and merges.
    drawn = np.concatenate(keyed)
    assert (drawn[:, 1] == drawn[:, 2]).all()
    assert len(np.unique(drawn)) == 3 * len(drawn)

    # Only an op with a seed of its own repeats without the key, and not in a fold.
    folded, worked, updated = (a == b for a, b in zip(run(), keyed, strict=True))
    assert not folded.any()
    assert worked.tolist() == updated.tolist() == [[False, True, True, False]] * 2


def test_what_tff_restarts_for_each_client_has_tffs_values(embedded):
    @tff.tensorflow.computation(tff.SequenceType(np.int64))
    def function(numbers):
        summed = numbers.reduce(np.float64(0), lambda total, _: total + normal(seed=3))
        return summed, digest(numbers.shuffle(9, seed=3))

    clients = [Dataset.range(6)] * 3
    expected = [function(client) for client in clients]
    assert_same(embedded.map(function, clients, "--workers", 1), expected)


def test_a_seeded_first_state_is_tffs(embedded, tmp_path):
    @tff.federated_computation(
        tff.FederatedType(np.float64, tff.SERVER), tff.FederatedType(np.int32, tff.CLIENTS)
    )
    def round_(state, _):
        return state, state

    first = tff.tensorflow.computation(lambda: normal(seed=8))
    fedcast.export(forms.get_map_reduce_form_for_computation(round_), tmp_path / "j", state=first)
    embedded.run(tmp_path / "j", [0])
    assert_same(fedcast.read_rounds(embedded.out), [first()])


def test_the_time_is_the_one_given_to_export(embedded):
    function = tff.tensorflow.computation(lambda _: tf.cast(tf.timestamp(), tf.int64), np.int32)
    assert embedded.map(function, [0], timestamp=1700000000.5) == [1700000000]


def test_an_interleave_does_not_depend_on_the_cores(embedded):
    @tff.tensorflow.computation(np.int64)
    def function(count):
        return Dataset.range(count).interleave(lambda n: Dataset.from_tensors(n).repeat(2))

    assert embedded.map(function, [17]) == [[*range(16), *range(16), 16, 16]]


def test_tffs_aggregators_take_no_seed_from_the_clock(embedded, tmp_path):
    vector = tff.TensorType(np.float32, [8])
    aggregators = tff.aggregators
    factories = {
        "tree": aggregators.DifferentiallyPrivateFactory.tree_aggregation(
            1.0, 4, 1.0, tf.TensorSpec([8])
        ),
        "skellam": tff.learning.ddp_secure_aggregator(1.0, 40, zeroing=False),
        "sample": aggregators.UnweightedReservoirSamplingFactory(20),
    }
    processes = {name: factory.create(vector) for name, factory in factories.items()}

    @tff.federated_computation
    def initialize():
        return tff.federated_zip([process.initialize() for process in processes.values()])

    @tff.federated_computation(
        initialize.type_signature.result, tff.FederatedType(vector, tff.CLIENTS)
    )
    def round_(states, values):
        done = [p.next(states[i], values) for i, p in enumerate(processes.values())]
        results = collections.OrderedDict(
            zip(processes, (each.result for each in done), strict=True)
        )
        return tff.federated_zip([each.state for each in done]), tff.federated_zip(results)

    def run(*options):
        clients = np.random.default_rng(0).normal(size=(40, 8)) / 100
        embedded.run(tmp_path / "job", list(clients), "--seed", 1, *options)
        return fedcast.read_rounds(embedded.out)[0]

    fedcast.export(tff.templates.IterativeProcess(initialize, round_), tmp_path / "job")
    keyed, fresh = run("--key-file", tmp_path / "key"), run()
    assert run("--key-file", tmp_path / "key") == keyed
    assert [name for name in factories if keyed[name] == fresh[name]] == []
