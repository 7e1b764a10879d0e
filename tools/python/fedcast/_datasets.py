"""Takes the elements out of a tf.data.Dataset, avoiding most of tf.data's cost of starting up."""

from __future__ import annotations

from importlib import import_module
from typing import Any

tf: Any = import_module("tensorflow")


def _in_one_batch(dataset: Any) -> Any:
    none = tf.nest.map_structure(lambda s: tf.zeros([0, *s.shape], s.dtype), dataset.element_spec)
    batches = dataset.batch(2**62).concatenate(tf.data.Dataset.from_tensors(none))
    return batches.take(1).get_single_element()


_traced_batch = tf.function(_in_one_batch, autograph=False)


def elements(dataset: Any) -> Any:
    """As one batch if they all have one shape, and otherwise as a list."""
    specs = tf.nest.flatten(dataset.element_spec)
    if specs and all(isinstance(s, tf.TensorSpec) and s.shape.is_fully_defined() for s in specs):
        return _traced_batch(dataset)
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    return list(dataset.with_options(options))
