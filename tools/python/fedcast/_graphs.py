"""Reading and editing GraphDefs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ._tff import FunctionDef, GraphDef, NodeDef, tf


class Scope:
    """The nodes of a graph's top level, or of one function."""

    def __init__(self, owner: GraphDef | FunctionDef) -> None:
        self.is_function = hasattr(owner, "node_def")
        self.nodes = owner.node_def if self.is_function else owner.node
        self.by_name: dict[str, NodeDef] = {node.name: node for node in self.nodes}

    def origin(self, tensor: str) -> str:
        """The name of the node or argument behind a tensor, looking through Identity."""
        name = tensor.split(":")[0]
        while name in self.by_name and self.by_name[name].op == "Identity":
            name = self.by_name[name].input[0].split(":")[0]
        return name

    def constant(self, tensor: str) -> Any:
        """The TensorProto behind a tensor, or None if it is computed."""
        node = self.by_name.get(self.origin(tensor))
        return node.attr["value"].tensor if node is not None and node.op == "Const" else None

    def output(self, node: NodeDef, argument: str) -> str:
        """How other nodes refer to a node's only output, which its op calls `argument`."""
        return f"{node.name}:{argument}:0" if self.is_function else str(node.name)

    def add(self, name: str, op: str, inputs: Iterable[str] = (), **attrs: Any) -> NodeDef:
        node = self.by_name[name] = self.nodes.add(name=name)
        redefine(node, op, inputs, **attrs)
        return node

    def add_constant(self, name: str, value: Any) -> str:
        tensor = tf.make_tensor_proto(value, tf.int64)
        node = self.add(name, "Const", dtype={"type": tensor.dtype}, value={"tensor": tensor})
        return self.output(node, "output")


def redefine(node: NodeDef, op: str, inputs: Iterable[str], **attrs: Any) -> None:
    """Makes a node another op under the same name. Each attribute is an AttrValue's fields."""
    new = tf.compat.v1.NodeDef(name=node.name, op=op, input=list(inputs))
    for key, value in attrs.items():
        new.attr[key].CopyFrom(tf.compat.v1.AttrValue(**value))
    node.CopyFrom(new)


def data_inputs(node: NodeDef) -> list[str]:
    return [name for name in node.input if not name.startswith("^")]


def control_inputs(node: NodeDef) -> list[str]:
    return [name for name in node.input if name.startswith("^")]


def functions(graph: GraphDef) -> dict[str, FunctionDef]:
    return {function.signature.name: function for function in graph.library.function}


def scopes(graph: GraphDef) -> list[Scope]:
    return [Scope(owner) for owner in (graph, *graph.library.function)]


def all_nodes(graph: GraphDef) -> Iterator[NodeDef]:
    for scope in scopes(graph):
        yield from scope.nodes


def merge(graph: GraphDef, other: GraphDef) -> None:
    """Adds another graph's nodes, whose names must be new, and its functions."""
    known = functions(graph)
    graph.node.extend(other.node)
    graph.library.function.extend(f for name, f in functions(other).items() if name not in known)


def prune(graph: GraphDef, roots: Iterable[str]) -> None:
    """Drops the nodes and functions that `roots` do not need, so that they load in no worker."""
    nodes, library = Scope(graph).by_name, functions(graph)
    kept: set[str] = set()
    called: set[str] = set()
    pending = list(roots)
    while pending:
        name = pending.pop().lstrip("^").split(":")[0]
        if name not in kept:
            kept.add(name)
            pending.extend(nodes[name].input)

    callers = [nodes[name] for name in kept]
    while callers:
        node = callers.pop()
        names = {f.name for value in node.attr.values() for f in (value.func, *value.list.func)}
        for name in (names | {node.op}) & library.keys() - called:
            called.add(name)
            callers.extend(library[name].node_def)

    pruned = tf.compat.v1.GraphDef(versions=graph.versions)
    pruned.node.extend(node for node in graph.node if node.name in kept)
    pruned.library.function.extend(f for name, f in library.items() if name in called)
    for node in pruned.node:
        node.attr.pop("_class", None)  # It may name a dropped node, and there is only one device.
    graph.CopyFrom(pruned)
