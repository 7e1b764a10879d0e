"""Turns iterators over a dataset parameter into counters, which avoid tf.data's start-up.

`for element in iter(dataset)` is a loop in which IteratorGetNextAsOptional gives an optional
element. Here the iterator becomes a variable that counts, and the optional becomes an index: it has
a value if it is below the length. An iterator that is used in any other way stays as it is.
"""

from __future__ import annotations

import collections
from collections.abc import Iterator
from typing import Any

from . import _graphs
from ._tff import GraphDef, NodeDef, tf

_INT64 = {"type": tf.int64.as_datatype_enum}
_NEXT = "IteratorGetNextAsOptional"
_PASS_ON = ("Identity", "Switch")


class _Rewriter:
    def __init__(self, graph: GraphDef, element_at: Any) -> None:
        self._scope, self._element_at = _graphs.Scope(graph), element_at
        self._readers: dict[str, list[NodeDef]] = collections.defaultdict(list)
        for node in graph.node:
            for tensor in _graphs.data_inputs(node):
                self._readers[_graphs.node_name(tensor)].append(node)

    def _uses(self, node: NodeDef, through: tuple[str, ...]) -> Iterator[NodeDef]:
        for reader in self._readers[node.name]:
            if reader.op in through:
                yield from self._uses(reader, through)
            else:
                yield reader

    def is_only_looped_over(self, iterator: NodeDef) -> bool:
        uses = [use for use in self._uses(iterator, (*_PASS_ON, "Enter")) if use.op != _NEXT]
        return len(uses) == 1 and all(
            reader.op in ("OptionalHasValue", "OptionalGetValue")
            for use in self._uses(iterator, (*_PASS_ON, "Enter"))
            if use.op == _NEXT
            for reader in self._uses(use, _PASS_ON)
        )

    def rewrite(self, iterator: NodeDef, start: NodeDef, feeds: list[str]) -> None:
        self._follow_counter(iterator, feeds)
        _graphs.redefine(
            iterator,
            "VarHandleOp",
            iterator.input,
            dtype=_INT64,
            shape={"shape": {}},
            shared_name={"s": f"{iterator.name}/fedcast_counter".encode()},
        )
        zero = self._scope.add_constant(f"{start.name}/fedcast_zero", 0)
        inputs = [start.input[1], zero, *self._scope.waits(start, start.input[0])]
        _graphs.redefine(start, "AssignVariableOp", inputs, dtype=_INT64)

    def _follow_counter(self, node: NodeDef, feeds: list[str]) -> None:
        """The feeds enter each loop that the counter enters."""
        for reader in self._readers[node.name]:
            if reader.op == "Enter":
                inside = [self._enter(reader, feed, index) for index, feed in enumerate(feeds)]
                self._follow_counter(reader, inside)
            elif reader.op in _PASS_ON:
                self._follow_counter(reader, feeds)
            elif reader.op == _NEXT:
                self._count(reader)
                self._follow_index(reader, feeds)

    def _enter(self, model: NodeDef, feed: str, index: int) -> str:
        dtype = self._element_at.input_arg[index].type  # The length has the index's.
        waits = [f"^{_graphs.node_name(name)}" for name in model.input]
        node = self._scope.add(f"{model.name}/fedcast_feed{index}", "Enter", [feed, *waits])
        for key in ("frame_name", "parallel_iterations"):
            node.attr[key].CopyFrom(model.attr[key])
        node.attr["T"].type, node.attr["is_constant"].b = dtype, True
        return str(node.name)

    def _count(self, node: NodeDef) -> None:
        add, name = self._scope.add, f"{node.name}/fedcast"
        index = add(f"{name}_index", "ReadVariableOp", node.input, dtype=_INT64).name
        one = self._scope.add_constant(f"{name}_one", 1, [f"^{index}"])
        following = add(f"{name}_next", "AddV2", [index, one], T=_INT64).name
        counted = add(f"{name}_count", "AssignVariableOp", [node.input[0], following], dtype=_INT64)
        _graphs.redefine(node, "Identity", [index, f"^{counted.name}"], T=_INT64)

    def _follow_index(self, node: NodeDef, feeds: list[str]) -> None:
        length, *tensors = feeds
        for reader in self._readers[node.name]:
            index, *waits = reader.input
            if reader.op == "OptionalHasValue":
                _graphs.redefine(reader, "Less", [index, length, *waits], T=_INT64)
            elif reader.op == "OptionalGetValue":
                reader.input[:] = [index, *tensors, *waits]
                self._scope.replace_with_call(reader, self._element_at)
            else:
                reader.attr["T"].type = _INT64["type"]
                self._follow_index(reader, feeds)


def rewrite_iterators(graph: GraphDef, dataset: str, element_at: Any, feeds: list[str]) -> None:
    """`element_at` is the signature of a function of an index and of `feeds` after the length."""
    scope, rewriter = _graphs.Scope(graph), _Rewriter(graph, element_at)
    for start in list(scope.nodes):
        if start.op == "MakeIterator" and scope.origin(start.input[0]) == dataset:
            iterator = scope.by_name[scope.origin(start.input[1])]
            if iterator.op == "AnonymousIteratorV3" and rewriter.is_only_looped_over(iterator):
                rewriter.rewrite(iterator, start, feeds)
