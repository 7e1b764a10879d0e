"""Makes one TensorFlow graph of a piece of the dataflow that lies in one place."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable
from typing import Any

from . import _audit, _graphs, _types
from ._dataflow import Call, Leaf, Loop, Node, Operation, SequenceMap, SequenceReduce, walk
from ._order import Orders
from ._part import Part
from ._tff import GraphDef, Tensor, Type, tf, tff, tff_module

_OUTSIDE = "fedcast_outside"  # Begins the names by which an imported graph reads its arguments.
_FIRST = "fedcast_first"  # Begins the names of the nodes that initialize it.


def _rename_resources(graph: GraphDef, suffix: str) -> None:
    """Each call has variables and tables of its own."""
    for node in graph.node:
        if "shared_name" in node.attr:
            name = node.attr["shared_name"].s or node.name.encode()
            node.attr["shared_name"].s = name + suffix.encode()


def _initialize_first(graph: GraphDef, initialize_op: str) -> None:
    """Does in one run what TFF does in two, so that an initializer may read another call's result.

    The initializer gets a copy of the nodes that it needs, and all other nodes wait for it.
    """
    first = [copy.deepcopy(node) for node in graph.node]
    for node in first:
        node.name = f"{_FIRST}/{node.name}"
        node.input[:] = [
            name if name.startswith(_OUTSIDE) else _within(_FIRST, name) for name in node.input
        ]
    for node in graph.node:
        if not node.input and node.op != "Const":
            node.input.append(f"^{_FIRST}/{initialize_op}")
    graph.node.extend(first)


def _within(scope: str, name: str) -> str:
    return f"^{scope}/{name[1:]}" if name.startswith("^") else f"{scope}/{name}"


class _Tracer:
    def __init__(self, orders: Orders, session_token: Tensor) -> None:
        self._orders, self._session_token = orders, session_token
        self._calls = itertools.count()

    def run(self, given: dict[Leaf, Tensor], results: list[Leaf]) -> list[Tensor]:
        tensors, known = dict(given), {leaf.node for leaf in given}
        for node in walk(results, known.__contains__)[0]:
            made = self._node(node, [tensors[leaf] for leaf in node.inputs])
            tensors.update(zip(node.leaves, made))
        return [tensors[leaf] for leaf in results]

    def _node(self, node: Node, inputs: list[Tensor]) -> list[Tensor]:
        if isinstance(node, Operation):
            return [node.make(*inputs)]
        if isinstance(node, Call):
            return self._call(node.part, dict(zip(node.parameters, inputs)))
        if isinstance(node, SequenceMap):
            return self._map(node, inputs)
        assert isinstance(node, SequenceReduce), node
        return self._reduce(node, inputs)

    def _call(self, part: Part, arguments: dict[str, Tensor]) -> list[Tensor]:
        graph, number = copy.deepcopy(part.graph), next(self._calls)
        nodes = _graphs.Scope(graph).by_name
        outside: dict[str, Tensor] = {}
        for name, tensor in {**arguments, part.session_token: self._session_token}.items():
            if (placeholder := nodes.get(_graphs.node_name(name))) is not None:
                source = f"{_OUTSIDE}{len(outside)}"
                dtype = {"type": tensor.dtype.as_datatype_enum}
                _graphs.redefine(placeholder, "Identity", [source], T=dtype)
                outside[source] = tf.identity(tensor)  # In a function, this captures it.
        _rename_resources(graph, f"_call{number}")
        if part.initialize_op:
            _initialize_first(graph, part.initialize_op)
        # While it is pruned, the graph needs nodes that stand for the arguments.
        for source in outside:
            graph.node.add(name=source, op="NoOp")
        _graphs.prune(graph, part.results)
        read = [node.name for node in graph.node if node.name in outside]
        del graph.node[len(graph.node) - len(read) :]
        mapping = {source: outside[source] for source in read}
        return list(tf.graph_util.import_graph_def(graph, mapping, part.results, f"call{number}"))

    def _loop(self, node: Loop, inputs: list[Tensor]) -> tuple[Any, Callable[..., list[Tensor]]]:
        """The dataset, and the node's function of an accumulator and an element's components."""
        element, function = node.inputs[0].type.element, node.function
        order, specs = self._orders.of(element), list(map(_types.spec, _types.leaves(element)))
        for call in function.nodes:
            if isinstance(call, Call):
                _audit.check_repeatable(call.part.graph)
        outer = dict(zip(node.inputs, inputs))
        captured = {leaf: outer[leaf] for leaf in function.captured}

        def apply(total: tuple[Tensor, ...], components: tuple[Tensor, ...]) -> list[Tensor]:
            arguments = [*total, *(components[order.index(i)] for i in range(len(order)))]
            given = {**captured, **dict(zip(function.parameters, arguments))}
            return [tf.identity(tensor) for tensor in self.run(given, function.results)]

        return tf.data.experimental.from_variant(inputs[0], tuple(specs[i] for i in order)), apply

    def _map(self, node: SequenceMap, inputs: list[Tensor]) -> list[Tensor]:
        (dataset, apply), order = self._loop(node, inputs), self._orders.of(node.types[0].element)

        def fedcast_map(*components: Tensor) -> tuple[Tensor, ...]:
            results = apply((), components)
            return tuple(results[position] for position in order)

        mapped = dataset.map(tf.autograph.experimental.do_not_convert(fedcast_map))
        return [tf.data.experimental.to_variant(mapped)]

    def _reduce(self, node: SequenceReduce, inputs: list[Tensor]) -> list[Tensor]:
        dataset, apply = self._loop(node, inputs)
        step = tf.autograph.experimental.do_not_convert(lambda *pair: tuple(apply(*pair)))
        return list(dataset.reduce(tuple(inputs[1 : 1 + len(node.types)]), step))


def _placeholder(leaf: Type) -> Tensor:
    if isinstance(leaf, tff.SequenceType):
        return tf.compat.v1.placeholder(tf.variant, [])
    return tf.compat.v1.placeholder(_types.spec(leaf).dtype, leaf.shape)


def _optimized(graph: GraphDef, feeds: list[str], fetches: list[str]) -> GraphDef:
    """As TFF optimizes a form. With its calls inlined, a graph shows which datasets it reduces."""
    config = tf.compat.v1.ConfigProto()
    options = config.graph_options.rewrite_options
    options.arithmetic_optimization = options.constant_folding = options.AGGRESSIVE
    options.function_optimization = options.loop_optimization = options.AGGRESSIVE
    backend = "environments.tensorflow_backend"
    spec = tff_module(f"{backend}.graph_spec").GraphSpec(graph, None, feeds, fetches)
    optimize = tff_module(f"{backend}.graph_optimizations").optimize_graph_spec
    return optimize(spec, config).graph_def


def trace(type_: Type, parameters: list[Leaf], results: list[Leaf], orders: Orders) -> Part:
    """`parameters` and `results` stand for the leaves of the function type."""
    with tf.Graph().as_default() as graph:
        token = tf.compat.v1.placeholder(tf.string, [], "session_token")
        feeds = [_placeholder(leaf) for leaf in _types.leaves(type_.parameter)]
        tensors = _Tracer(orders, token).run(dict(zip(parameters, feeds)), results)
        fetches = [tf.identity(tensor).name for tensor in tensors]
    names, definition = [feed.name for feed in feeds], graph.as_graph_def()
    if fetches:
        definition = _optimized(definition, [token.name, *names], fetches)
    return Part(type_, definition, names, fetches, "", token.name)
