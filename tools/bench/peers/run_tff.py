"""TensorFlow Federated on its own C++ executor."""

import collections
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_federated as tff
from task import Task, main

RATE = 0.1
BATCH = 10
LAYERS = ((784, 200), (200, 200), (200, 10))


def _fedavg_process(task: Task) -> Any:
    weights = task.load("plan")["weights"]

    def model() -> Any:
        layers = [tf.keras.Input([784], dtype=tf.uint8), tf.keras.layers.Rescaling(1 / 255)]
        at = 0
        for depth, (inputs, outputs) in enumerate(LAYERS, 1):
            start = tf.constant_initializer(weights[at : at + inputs * outputs])
            activation = "relu" if depth < len(LAYERS) else None
            layers.append(tf.keras.layers.Dense(outputs, activation, kernel_initializer=start))
            at += (inputs + 1) * outputs
        batch = collections.OrderedDict(
            x=tf.TensorSpec([None, 784], tf.uint8), y=tf.TensorSpec([None], tf.int32)
        )
        loss = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        return tff.learning.models.from_keras_model(tf.keras.Sequential(layers), loss, batch)

    return tff.learning.algorithms.build_weighted_fed_avg(
        model,
        client_optimizer_fn=tff.learning.optimizers.build_sgdm(RATE),
        loop_implementation=tff.learning.LoopImplementation.DATASET_ITERATOR,
    )


def export(task: Task) -> None:
    import fedcast

    fedcast.export(_fedavg_process(task), task.folder / "job")


def train(task: Task) -> None:
    """Runs just what the exported job does."""
    pixels, labels = task.load("client_pixels"), task.load("client_labels").astype(np.int32)

    def dataset(who: int) -> Any:
        images = collections.OrderedDict(
            x=pixels[who].reshape(-1, BATCH, 784), y=labels[who].reshape(-1, BATCH)
        )
        return tf.data.Dataset.from_tensor_slices(images)

    tff.backends.native.set_sync_local_cpp_execution_context(
        max_concurrent_computation_calls=task.cores
    )
    process = _fedavg_process(task)
    state, losses = process.initialize(), []
    for members in task.load("plan")["members"]:
        output = process.next(state, list(map(dataset, members)))
        state = output.state
        losses.append(output.metrics["client_work"]["train"]["loss"])
    task.save(losses)


if __name__ == "__main__":
    main(export, train)
