"""Recognizes the aggregates that only add, which the runtime does without calling a graph."""

from __future__ import annotations

import functools

from . import _graphs
from ._dataflow import Aggregate, Call, Function, Leaf, Node
from ._tff import Type, tf, tff

_PLAIN_OPS = {"AddV2", "Const", "Identity", "Placeholder"}


def _is_added_alike(type_: Type) -> bool:
    """The runtime would add half precision as float32, and take an open shape from the clients."""
    if not isinstance(type_, tff.TensorType) or type_.shape is None or None in type_.shape:
        return False
    dtype = tf.as_dtype(type_.dtype)
    return bool(dtype.is_integer or dtype in (tf.float32, tf.float64))


@functools.lru_cache(maxsize=1)  # A model's leaves follow one another, and have one call.
def _plain_scope(node: Node) -> _graphs.Scope | None:
    """The graph that a node calls, unless that might do more than add."""
    if isinstance(node, Call) and all(each.op in _PLAIN_OPS for each in node.part.graph.node):
        return _graphs.Scope(node.part.graph)
    return None


def _is_zero(leaf: Leaf) -> bool:
    call, scope = leaf.node, _plain_scope(leaf.node)
    if not isinstance(call, Call) or scope is None:
        return False
    constant = scope.constant(call.part.results[leaf.position])
    return constant is not None and not tf.make_ndarray(constant).any()


def _terms(leaf: Leaf) -> list[Leaf | None]:
    """The two leaves whose sum it is, if it is one."""
    call, scope = leaf.node, _plain_scope(leaf.node)
    if not isinstance(call, Call) or scope is None:
        return []
    node = scope.by_name[scope.origin(call.part.results[leaf.position])]
    arguments = dict(zip(map(scope.origin, call.parameters), call.inputs))
    return [arguments.get(scope.origin(name)) for name in node.input] if node.op == "AddV2" else []


def _adds(function: Function) -> bool:
    count = len(function.results)
    pairs = zip(function.parameters[:count], function.parameters[count:])
    return list(map(_terms, function.results)) == list(map(list, pairs))


def is_plain_sum(node: Aggregate) -> bool:
    types = [leaf.type for leaf in node.inputs]
    return (
        types == [leaf.type for leaf in node.zero] == node.types
        and all(map(_is_added_alike, types))
        and all(map(_is_zero, node.zero))
        and _adds(node.accumulate)
        and _adds(node.merge)
        and node.report.results == node.report.parameters
    )
