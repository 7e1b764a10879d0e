"""Binds sequences to plain tensors, as tools/tensorflow/feeds.h and fetches.h lay them out."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _graphs, _iterators, _loops, _types
from ._order import Order
from ._tff import GraphDef, Tensor, Type, tf

_VARIANT = {"type": tf.variant.as_datatype_enum}


def _feed_specs(component: Any) -> list[Any]:
    if component.shape.is_fully_defined():
        return [tf.TensorSpec([None, *component.shape], component.dtype)]
    return [tf.TensorSpec([None], dtype) for dtype in (component.dtype, *[tf.int64] * 3)]


def _component(spec: Any, feeds: list[Tensor], index: Tensor) -> Tensor:
    """This runs for every element, so it takes as few ops as it can."""
    if spec.shape.is_fully_defined():
        return tf.gather(feeds[0], index)
    values, offsets, dims, dim_offsets = feeds
    this, following = (index + np.array([step], np.int64) for step in (0, 1))

    def stretch(items: Tensor, starts: Tensor) -> Tensor:
        first, end = tf.gather(starts, this), tf.gather(starts, following)
        return tf.raw_ops.Slice(input=items, begin=first, size=end - first)

    known = spec.shape.as_list() if spec.shape.rank is not None else []
    if known.count(None) == 1 and 0 not in known:  # The number of values then tells the shape.
        return tf.reshape(stretch(values, offsets), [-1 if n is None else n for n in known])
    shaped = tf.reshape(stretch(values, offsets), stretch(dims, dim_offsets))
    return tf.ensure_shape(shaped, spec.shape)


def bind_parameter(
    graph: GraphDef, placeholder: str, element: Type, order: Order, scope_name: str
) -> list[str]:
    """Replaces a dataset's placeholder with others, and gives their names."""
    specs = [_types.spec(leaf) for leaf in _types.leaves(element)]

    def fedcast_element(index: Tensor, *feeds: Tensor) -> tuple[Tensor, ...]:
        rest = iter(feeds)
        leaves = [_component(s, [next(rest) for _ in _feed_specs(s)], index) for s in specs]
        return tuple(leaves[position] for position in order)

    # tf.data would spend milliseconds on these at every call.
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False

    with tf.Graph().as_default() as extra, tf.name_scope(scope_name):
        length = tf.compat.v1.placeholder(tf.int64, [])
        feeds = [tf.compat.v1.placeholder(f.dtype, f.shape) for s in specs for f in _feed_specs(s)]
        element_at = tf.function(fedcast_element, autograph=False).get_concrete_function(
            *(tf.TensorSpec(tensor.shape, tensor.dtype) for tensor in (length, *feeds))
        )
        element_at.add_to_graph(extra)
        dataset = tf.data.Dataset.range(length).map(
            tf.autograph.experimental.do_not_convert(lambda i: fedcast_element(i, *feeds))
        )
        variant = tf.data.experimental.to_variant(dataset.with_options(options))

    added = extra.as_graph_def()
    for node in added.node:
        if node.op == "MapDataset":  # Or each element would be made on another thread.
            node.attr["use_inter_op_parallelism"].b = False
    _graphs.merge(graph, added)
    names = [tensor.op.name for tensor in (length, *feeds)]
    scope = _graphs.Scope(graph)
    dataset_name = scope.origin(placeholder)
    for rewrite in (_loops.rewrite_reductions, _iterators.rewrite_iterators):
        rewrite(graph, dataset_name, element_at.function_def.signature, names)
    _graphs.redefine(scope.by_name[dataset_name], "Identity", [variant.op.name], T=_VARIANT)
    return names


def bind_result(
    graph: GraphDef, dataset: str, element: Type, order: Order, scope_name: str
) -> list[str]:
    """Adds nodes that read a dataset to its end, and gives the names of those to fetch."""
    specs = [_types.spec(leaf) for leaf in _types.leaves(element)]

    def fedcast_append(state: Any, components: tuple[Tensor, ...]) -> Any:
        count, arrays = state
        pieces = []
        for position in range(len(specs)):
            leaf = components[order.index(position)]
            shape = tf.shape(leaf, tf.int64)
            pieces += [tf.reshape(leaf, [-1]), shape, tf.shape(shape, tf.int64)]
        return count + 1, tuple(array.write(count, pieces[i]) for i, array in enumerate(arrays))

    def fedcast_gather(variant: Tensor) -> list[Tensor]:
        arrays = tuple(
            tf.TensorArray(dtype, 0, dynamic_size=True, infer_shape=False, element_shape=[None])
            for spec in specs
            for dtype in (spec.dtype, tf.int64, tf.int64)
        )
        elements = tf.data.experimental.from_variant(variant, tuple(specs[i] for i in order))
        append = tf.autograph.experimental.do_not_convert(fedcast_append)
        count, arrays = elements.reduce((0, arrays), append)
        return [tf.cast(count, tf.int64), *(array.concat() for array in arrays)]

    with tf.Graph().as_default() as extra, tf.name_scope(scope_name):
        variant = tf.compat.v1.placeholder(tf.variant, [])
        fetches = [tf.identity(t) for t in tf.function(fedcast_gather, autograph=False)(variant)]
    _graphs.merge(graph, extra.as_graph_def())
    node = _graphs.Scope(graph).by_name[variant.op.name]
    _graphs.redefine(node, "Identity", [dataset], T=_VARIANT)
    return [tensor.op.name for tensor in fetches]
