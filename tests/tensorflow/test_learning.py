"""Keras models and tff.learning, against TFF's own executor."""

import collections

import fedcast
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_federated as tff
from support import assert_same, command, forms

# Not in sorted order, so that a mistake about the components' order shows.
BATCH = collections.OrderedDict(
    y=tf.TensorSpec([None, 1], tf.int32), x=tf.TensorSpec([None, 4], tf.float32)
)
ROUNDS = 10


def keras_model():
    def dense(units, activation):
        initializer = tf.keras.initializers.GlorotUniform(seed=units)
        return tf.keras.layers.Dense(units, activation, kernel_initializer=initializer)

    return tf.keras.Sequential([tf.keras.Input([4]), dense(8, "tanh"), dense(3, "softmax")])


def model_fn():
    return tff.learning.models.from_keras_model(
        keras_model(),
        input_spec=BATCH,
        loss=tf.keras.losses.SparseCategoricalCrossentropy(),
        metrics=[tf.keras.metrics.SparseCategoricalAccuracy()],
    )


@pytest.fixture(scope="module")
def clients():
    random = np.random.default_rng(1)

    def client(size):
        x = random.normal(size=(size, 4)).astype(np.float32)
        y = x[:, :3].argmax(axis=1).astype(np.int32)[:, None]
        return tf.data.Dataset.from_tensor_slices(collections.OrderedDict(y=y, x=x)).batch(5)

    return [client(size) for size in (12, 5, 0, 23, 1)]


@pytest.fixture(scope="module")
def evaluation(clients, tmp_path_factory):
    weights = keras_model().get_weights()
    weights_type = tff.to_type([tff.TensorType(w.dtype, w.shape) for w in weights])
    data_type = tff.SequenceType(tff.types.tensorflow_to_type(BATCH))

    @tff.tensorflow.computation(weights_type, data_type)
    def evaluate(weights, batches):
        model = keras_model()

        @tf.function
        def run():
            for index, variable in enumerate(model.weights):
                variable.assign(weights[index])
            loss, correct = 0.0, 0
            for batch in batches:
                scores = model(batch["x"])
                losses = tf.keras.losses.sparse_categorical_crossentropy(batch["y"], scores)
                loss += tf.reduce_sum(losses)
                guesses = tf.argmax(scores, 1, tf.int32)
                correct += tf.reduce_sum(tf.cast(guesses == batch["y"][:, 0], tf.int32))
            return collections.OrderedDict(loss=loss, correct=correct)

        return run()

    @tff.federated_computation(
        tff.FederatedType(weights_type, tff.SERVER), tff.FederatedType(data_type, tff.CLIENTS)
    )
    def round_(model, data):
        return tff.federated_map(evaluate, (tff.federated_broadcast(model), data))

    form, job = forms.get_broadcast_form_for_computation(round_), tmp_path_factory.mktemp("job")
    fedcast.export(form, job)
    return form, job, weights, round_.type_signature.result, round_(weights, clients)


def test_keras_evaluation(runner, clients, evaluation):
    _, job, weights, result_type, expected = evaluation
    done = runner.run(job, clients, server=weights)
    assert_same(runner.results(result_type), expected)
    assert done.stderr == ""


def assert_summary_is_tffs(form, job):
    lines = []
    form.summary(print_fn=lines.append)
    assert command("summary", job).stdout.splitlines() == lines


def test_summary_of_a_broadcast_form(evaluation):
    assert_summary_is_tffs(*evaluation[:2])


def fed_eval():
    process = tff.learning.algorithms.build_fed_eval(model_fn)
    doubled = tff.learning.models.ModelWeights([2 * w for w in keras_model().get_weights()], [])
    return process, process.set_model_weights(process.initialize(), doubled), 2


def fed_avg(aggregator=None, **options):
    process = tff.learning.algorithms.build_weighted_fed_avg(
        model_fn,
        client_optimizer_fn=tff.learning.optimizers.build_sgdm(0.1),
        server_optimizer_fn=tff.learning.optimizers.build_sgdm(1.0, momentum=0.5),
        model_aggregator=aggregator,
        **options,
    )
    return process, None, ROUNDS


def clipped_fed_avg():
    norm = tff.aggregators.PrivateQuantileEstimationProcess.no_noise(
        initial_estimate=0.1, target_quantile=0.5, learning_rate=0.2
    )
    return fed_avg(
        tff.aggregators.clipping_factory(norm, tff.aggregators.MeanFactory()),
        loop_implementation=tff.learning.LoopImplementation.DATASET_ITERATOR,
    )


@pytest.fixture(scope="module", params=[fed_eval, fed_avg, clipped_fed_avg])
def learning(request, clients, tmp_path_factory):
    process, state, rounds = request.param()
    job = tmp_path_factory.mktemp("job")
    fedcast.export(process, job, state=state)
    state, metrics = state or process.initialize(), []
    for _ in range(rounds):
        state, output = process.next(state, clients)
        metrics.append(output)
    if request.param is clipped_fed_avg:
        assert 0 < metrics[0]["aggregator"]["clipped_count"] < len(clients)
    return job, process.next.type_signature.result, state, metrics


def test_learning_process(runner, clients, learning):
    job, (state_type, metrics_type), state, metrics = learning
    runner.run(job, clients, "--rounds", len(metrics), "--state-out", runner.state)
    assert_same(fedcast.read_rounds(runner.out, metrics_type), metrics)
    assert_same(fedcast.read_value(runner.state, state_type), state)


def test_training_needs_no_dataset(learning):
    content = (learning[0] / "work.fcgraph").read_bytes()
    assert b"fedcast_loop" in content or b"fedcast_counter" in content
    assert b"RangeDataset" not in content
