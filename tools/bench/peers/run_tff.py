"""TensorFlow Federated on its own C++ executor. Each computation is first run on a few clients."""

import collections
from collections.abc import Callable
from typing import Any

import fedcast
import models
import numpy as np
import tensorflow as tf
import tensorflow_federated as tff
from task import Array, Task, main


def _start(task: Task) -> None:
    tff.backends.native.set_sync_local_cpp_execution_context(
        max_concurrent_computation_calls=task.cores
    )


def _at_server(dtype: Any, shape: Any = ()) -> Any:
    return tff.FederatedType(tff.TensorType(dtype, shape), tff.SERVER)


def _at_clients(dtype: Any, shape: Any = ()) -> Any:
    return tff.FederatedType(tff.TensorType(dtype, shape), tff.CLIENTS)


def _broadcast(task: Task, run: Callable[[slice], Any]) -> None:
    _start(task)
    run(slice(2 * task.cores))
    with task.steady():
        results = run(slice(None))
    task.save(results)


def tiny(task: Task) -> None:
    def add(context: Any, values: Any) -> Any:
        pairs = tff.federated_broadcast(context), values
        return tff.federated_map(tff.tensorflow.computation(lambda a, b: a + b), pairs)

    computation = tff.federated_computation(add, _at_server(np.float32), _at_clients(np.float32))
    values = list(task.load("values"))
    _broadcast(task, lambda part: computation(task.settings["context"], values[part]))


def select(task: Task) -> None:
    keys, matrix = task.load("keys"), task.load("matrix")

    def add_rows(rows: Any) -> Any:
        return tf.reduce_sum(rows.batch(keys.shape[1]).get_single_element(), axis=0)

    def embed(table: Any, wanted: Any) -> Any:
        max_key = tff.federated_value(len(matrix) - 1, tff.SERVER)
        row_of = tff.tensorflow.computation(
            lambda rows, key: tf.gather(rows, key), table.type_signature.member, np.int32
        )
        rows = tff.federated_select(wanted, max_key, table, row_of)
        return tff.federated_map(tff.tensorflow.computation(add_rows), rows)

    types = _at_server(np.float32, matrix.shape), _at_clients(np.int32, keys.shape[1:])
    computation = tff.federated_computation(embed, *types)
    _broadcast(task, lambda part: computation(matrix, list(keys[part])))


def fashion(task: Task) -> None:
    pixels, labels = task.load("client_pixels"), task.load("client_labels").astype(np.int32)
    server = task.load("test_pixels"), task.load("test_labels")

    def score(weights: Any, images: Any, classes: Any) -> Any:
        outputs = (tf.cast(images, tf.float64) / 255) @ weights[:-1] + weights[-1]
        truth = tf.one_hot(classes, 10, dtype=tf.float64)
        correct = truth * tf.one_hot(tf.argmax(outputs, 1), 10, dtype=tf.float64)
        error = tf.reduce_sum((outputs - truth) ** 2)
        return tf.concat([tf.reduce_sum(truth, 0), tf.reduce_sum(correct, 0), [error]], 0)

    def evaluate(weights: Any, images: Any, classes: Any) -> Any:
        arguments = tff.federated_broadcast(weights), images, classes
        return tff.federated_map(tff.tensorflow.computation(score), arguments)

    computation = tff.federated_computation(
        evaluate,
        _at_server(np.float64, [785, 10]),
        _at_clients(np.uint8, pixels.shape[1:]),
        _at_clients(np.int32, labels.shape[1:]),
    )
    _broadcast(
        task,
        lambda part: computation(
            models.fit_linear(*server), list(pixels[part]), list(labels[part])
        ),
    )


def _fedavg_process(task: Task) -> Any:
    weights = task.load("plan")["weights"]

    def model() -> Any:
        layers = [tf.keras.Input([784], dtype=tf.uint8), tf.keras.layers.Rescaling(1 / 255)]
        for depth, (matrix, bias) in enumerate(models.layers_of(weights), 1):
            activation = "relu" if depth < len(models.LAYERS) else None
            start = tf.constant_initializer(matrix)
            layers.append(tf.keras.layers.Dense(len(bias), activation, kernel_initializer=start))
        batch = collections.OrderedDict(
            x=tf.TensorSpec([None, 784], tf.uint8), y=tf.TensorSpec([None], tf.int32)
        )
        loss = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        return tff.learning.models.from_keras_model(tf.keras.Sequential(layers), loss, batch)

    return tff.learning.algorithms.build_weighted_fed_avg(
        model,
        client_optimizer_fn=tff.learning.optimizers.build_sgdm(models.RATE),
        loop_implementation=tff.learning.LoopImplementation.DATASET_ITERATOR,
    )


def _train(
    task: Task, process: Any, report: Callable[[float, Array], list[float]], is_shuffled: bool
) -> None:
    pixels, labels = task.load("client_pixels"), task.load("client_labels").astype(np.int32)
    plan = dict(task.load("plan"))

    def dataset(who: int, order: Array) -> Any:
        chosen = order if is_shuffled else slice(None)
        images = collections.OrderedDict(
            x=pixels[who][chosen].reshape(-1, models.BATCH, 784),
            y=labels[who][chosen].reshape(-1, models.BATCH),
        )
        return tf.data.Dataset.from_tensor_slices(images)

    _start(task)
    cohorts = [
        list(map(dataset, *each)) for each in zip(plan["members"], plan["orders"], strict=True)
    ]
    state, curve = process.initialize(), []
    process.next(state, cohorts[0])
    with task.steady():
        for cohort in cohorts:
            output = process.next(state, cohort)
            state = output.state
            weights = np.concatenate(
                [each.ravel() for each in state.global_model_weights.trainable]
            )
            curve.append(report(output.metrics["client_work"]["train"]["loss"], weights))
    task.save(curve)


def fedavg(task: Task) -> None:
    """As examples/fedavg: shuffled images, and a test after every round."""
    test = models.TestSet(task.load("test_pixels"), task.load("test_labels"))
    _train(
        task,
        _fedavg_process(task),
        lambda loss, weights: [loss, *test.score(weights)],
        is_shuffled=True,
    )


def export_and_train(task: Task) -> None:
    """Writes the process as a job, and runs just what the job will do."""
    process = _fedavg_process(task)
    fedcast.export(process, task.folder / "job")
    _train(task, process, lambda loss, _: [loss], is_shuffled=False)


if __name__ == "__main__":
    main(tiny, select, fashion, fedavg, export_and_train)
