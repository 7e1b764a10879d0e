"""TensorFlow's random ops, written again to draw from a generator that they are given.

Each sampler takes the generator, the op's attributes and its inputs, and gives its outputs.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ._tff import Tensor, tf

_PHILOX = 1
_ops = tf.raw_ops
Attrs = dict[str, Any]


class Generator:
    """A Philox state in a variable. That is found by name, from any depth of functions."""

    def __init__(self, name: str) -> None:
        self._handle = _ops.VarHandleOp(dtype=tf.int64, shape=[3], shared_name=name)

    def draw(self, op: Any, shape: Any, dtype: Any, **more: Any) -> Tensor:
        if dtype is not None:
            more["dtype"] = dtype
        return op(resource=self._handle, algorithm=_PHILOX, shape=shape, **more)

    def bits(self, shape: Any, dtype: Any = tf.int64) -> Tensor:
        return self.draw(_ops.StatefulUniformFullInt, shape, dtype)

    def uniform(self, shape: Any) -> Tensor:
        return self.draw(_ops.StatefulUniform, shape, tf.float64)

    def seed(self) -> Tensor:
        """For a stateless op."""
        return self.bits([2])


def _plain(op: Any) -> Callable[..., Tensor]:
    return lambda generator, attrs, shape: generator.draw(op, shape, attrs["dtype"])


def _uniform_int(generator: Generator, _: Attrs, shape: Tensor, low: Tensor, end: Tensor) -> Tensor:
    return generator.draw(_ops.StatefulUniformInt, shape, None, minval=low, maxval=end)


def _shuffle(generator: Generator, _: Attrs, value: Tensor) -> Tensor:
    key, counter = generator.bits([1], tf.uint64), generator.bits([2], tf.uint64)
    return _ops.StatelessShuffle(value=value, key=key, counter=counter, alg=_PHILOX)


def _multinomial(generator: Generator, attrs: Attrs, logits: Tensor, count: Tensor) -> Tensor:
    return _ops.StatelessMultinomial(
        logits=logits, num_samples=count, seed=generator.seed(), output_dtype=attrs["output_dtype"]
    )


def _for_each(shape: Tensor, parameter: Tensor) -> Tensor:
    return tf.concat([shape, tf.shape(parameter, shape.dtype)], 0)


def _gamma(generator: Generator, _: Attrs, shape: Tensor, alpha: Tensor) -> Tensor:
    shape = _for_each(shape, alpha)
    return _ops.StatelessRandomGammaV2(shape=shape, seed=generator.seed(), alpha=alpha)


def _poisson(generator: Generator, attrs: Attrs, shape: Tensor, rate: Tensor) -> Tensor:
    shape, seed = _for_each(shape, rate), generator.seed()
    return _ops.StatelessRandomPoisson(shape=shape, seed=seed, lam=rate, dtype=attrs["dtype"])


def _truncated_normal(generator: Generator, _: Attrs, shape: Tensor, *given: Tensor) -> Tensor:
    # This op's parameters go with the first dimension, and its stateless form's with the last.
    means, stddevs, minvals, maxvals = (tf.broadcast_to(each, shape[:1]) for each in given)
    samples = _ops.StatelessParameterizedTruncatedNormal(
        shape=tf.stack([tf.reduce_prod(shape[1:]), shape[0]]),
        seed=generator.seed(),
        means=means,
        stddevs=stddevs,
        minvals=minvals,
        maxvals=maxvals,
    )
    return tf.reshape(tf.transpose(samples), shape)


def _bounding_box(
    generator: Generator, attrs: Attrs, size: Tensor, boxes: Tensor, covered: Tensor = None
) -> Any:
    kept = ("aspect_ratio_range", "area_range", "max_attempts", "use_image_if_no_bounding_boxes")
    return _ops.StatelessSampleDistortedBoundingBox(
        image_size=size,
        bounding_boxes=boxes,
        min_object_covered=attrs["min_object_covered"] if covered is None else covered,
        seed=generator.seed(),
        **{key: attrs[key] for key in kept},
    )


def _candidates(
    generator: Generator,
    attrs: Attrs,
    true_classes: Tensor,
    quantile: Callable[[Tensor], Tensor],
    probability: Callable[[Tensor], Tensor],
) -> Any:
    """The sampled classes, and how often each true and each sampled class is expected."""
    count, classes = attrs["num_sampled"], attrs["range_max"]
    if attrs["unique"] and count > classes:
        raise ValueError(f"it cannot find {count} different classes among {classes}")

    def draw(size: Any) -> Tensor:
        return tf.minimum(tf.cast(quantile(generator.uniform([size])), tf.int64), classes - 1)

    sampled, tries = draw(count), tf.constant(count, tf.float64)
    if attrs["unique"]:
        [drawn] = tf.while_loop(
            lambda drawn: tf.size(tf.unique(drawn).y) < count,
            lambda drawn: [tf.concat([drawn, draw(tf.size(drawn))], 0)],
            [sampled],
            shape_invariants=[tf.TensorShape([None])],
        )
        different, places = tf.unique(drawn)
        sampled = different[:count]
        tries = tf.cast(tf.where(tf.equal(places, count - 1))[0, 0] + 1, tf.float64)

    def expected(chosen: Tensor) -> Tensor:
        chance = probability(tf.cast(chosen, tf.float64))
        at_least_once = -tf.math.expm1(tries * tf.math.log1p(-chance))
        times = tf.where(tf.equal(tries, count), chance * count, at_least_once)
        return tf.cast(times, tf.float32)

    return sampled, expected(true_classes), expected(sampled)


def _uniform_candidates(generator: Generator, attrs: Attrs, true_classes: Tensor) -> Any:
    size = attrs["range_max"]
    return _candidates(
        generator, attrs, true_classes, lambda u: u * size, lambda c: tf.ones_like(c) / size
    )


def _log_uniform_candidates(generator: Generator, attrs: Attrs, true_classes: Tensor) -> Any:
    log_range = np.log1p(attrs["range_max"])
    return _candidates(
        generator,
        attrs,
        true_classes,
        lambda u: tf.math.expm1(u * log_range),
        lambda c: tf.math.log((c + 2) / (c + 1)) / log_range,
    )


def _unigram_candidates(generator: Generator, attrs: Attrs, true_classes: Tensor) -> Any:
    if attrs["vocab_file"] or attrs["num_shards"] != 1:
        raise ValueError("give it `unigrams`, in one shard")
    weights = np.array(attrs["unigrams"], np.float64) ** attrs["distortion"]
    weights = np.concatenate([np.zeros(attrs["num_reserved_ids"]), weights]) / weights.sum()
    if len(weights) != attrs["range_max"]:
        raise ValueError(f"it has {len(weights)} weights for {attrs['range_max']} classes")
    return _candidates(
        generator,
        attrs,
        true_classes,
        lambda u: tf.searchsorted(np.cumsum(weights), u, side="right"),
        lambda c: tf.gather(weights, tf.cast(c, tf.int64)),
    )


def _pool_bounds(generator: Generator, attrs: Attrs, length: Tensor, ratio: float) -> Tensor:
    """Where each region starts, and the last one ends: Graham (2014), Fractional Max-Pooling."""
    count = tf.cast(tf.cast(length, tf.float32) / ratio, tf.int32)
    width = length // count
    if not attrs["pseudo_random"]:
        widths = width + tf.cast(tf.range(count) < length % count, tf.int32)
        return tf.concat([[0], tf.cumsum(_shuffle(generator, attrs, widths))], 0)
    n, m, k = (tf.cast(each, tf.float64) for each in (length, count, width))
    step = n / m
    shift = generator.uniform([]) * tf.minimum((k + 2) / step - 1, (n + 1 - k) / step - (m - 1))
    inner = tf.cast(tf.math.ceil(step * (tf.range(1, m) + shift)), tf.int32) - 1
    return tf.concat([[0], inner, [length]], 0)


def _fractional_pool(combine: Any, averages: bool) -> Callable[..., Any]:
    def sampler(generator: Generator, attrs: Attrs, value: Tensor) -> Any:
        if attrs["deterministic"]:
            raise ValueError("give it a seed, or deterministic=False")
        sequences, cells = [], 1
        for axis in (1, 2):
            length = tf.shape(value)[axis]
            bounds = _pool_bounds(generator, attrs, length, attrs["pooling_ratio"][axis])
            ends = tf.minimum(bounds[1:] + int(attrs["overlapping"]), length)
            regions = tf.ragged.range(bounds[:-1], ends)
            swap = [axis, *(0 if i == axis else i for i in (1, 2, 3))]
            members = tf.gather(tf.transpose(value, swap), regions.values)
            value = tf.transpose(combine(members, regions.value_rowids()), swap)
            cells *= tf.reshape(ends - bounds[:-1], [-1, *[1] * (3 - axis)])
            sequences.append(tf.cast(bounds, tf.int64))
        if averages:
            value = _ops.Div(x=value, y=tf.cast(cells, value.dtype))
        return value, *sequences

    return sampler


SAMPLERS: dict[str, Callable[..., Any]] = {
    "FixedUnigramCandidateSampler": _unigram_candidates,
    "FractionalAvgPool": _fractional_pool(tf.math.segment_sum, averages=True),
    "FractionalMaxPool": _fractional_pool(tf.math.segment_max, averages=False),
    "LogUniformCandidateSampler": _log_uniform_candidates,
    "Multinomial": _multinomial,
    "NonDeterministicInts": _plain(_ops.StatefulUniformFullInt),
    "ParameterizedTruncatedNormal": _truncated_normal,
    "RandomGamma": _gamma,
    "RandomPoisson": _poisson,
    "RandomPoissonV2": _poisson,
    "RandomShuffle": _shuffle,
    "RandomStandardNormal": _plain(_ops.StatefulStandardNormalV2),
    "RandomUniform": _plain(_ops.StatefulUniform),
    "RandomUniformInt": _uniform_int,
    "SampleDistortedBoundingBox": _bounding_box,
    "SampleDistortedBoundingBoxV2": _bounding_box,
    "TruncatedNormal": _plain(_ops.StatefulTruncatedNormal),
    "UniformCandidateSampler": _uniform_candidates,
}


def dataset_seeds(generator: Generator, seed: Tensor, seed2: Tensor) -> list[Tensor]:
    """tf.data takes two zeros to mean no seed, and they may not be known until the graph runs."""
    given = tf.stack([seed, seed2])
    is_unseeded = tf.reduce_all(tf.equal(given, 0))
    return list(tf.unstack(tf.where(is_unseeded, generator.seed(), given), 2))


def clock_seed(generator: Generator, dtype: Any, scaled_time: Tensor) -> Tensor:
    """As many integers as were made from the clock, and like those not negative."""
    return tf.bitwise.bitwise_and(generator.bits(tf.shape(scaled_time), dtype), dtype.max)
