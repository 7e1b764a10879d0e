"""Reading and editing GraphDefs."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from typing import Any

from ._tff import FunctionDef, GraphDef, NodeDef, op_registry, tf


class Scope:
    """The nodes of a graph's top level, or of one function."""

    def __init__(self, owner: GraphDef | FunctionDef) -> None:
        self.owner = owner
        self.is_function = hasattr(owner, "node_def")
        self.name: str = owner.signature.name if self.is_function else ""
        self.nodes = owner.node_def if self.is_function else owner.node
        self.by_name: dict[str, NodeDef] = {node.name: node for node in self.nodes}

    def origin(self, tensor: str, through: Container[str] = ("Identity",)) -> str:
        """The name of the node or argument behind a tensor, looking through Identity."""
        name = tensor.split(":")[0]
        while name in self.by_name and self.by_name[name].op in through:
            name = self.by_name[name].input[0].split(":")[0]
        return name

    def constant(self, tensor: str) -> Any:
        """The TensorProto behind a tensor, or None if it is computed."""
        node = self.by_name.get(self.origin(tensor, ("Identity", "Enter")))
        return node.attr["value"].tensor if node is not None and node.op == "Const" else None

    def waits(self, node: NodeDef, tensor: str) -> list[str]:
        """What a node waits for, itself or through the Identity nodes before its input `tensor`."""
        waits = control_inputs(node)
        while (link := self.by_name[tensor.split(":")[0]]).op == "Identity":
            waits += control_inputs(link)
            tensor = link.input[0]
        return list(dict.fromkeys(waits))

    def output(self, node: NodeDef, argument: str) -> str:
        """How other nodes refer to a node's only output, which its op calls `argument`."""
        return f"{node.name}:{argument}:0" if self.is_function else str(node.name)

    def add(self, name: str, op: str, inputs: Iterable[str] = (), **attrs: Any) -> NodeDef:
        node = self.by_name[name] = self.nodes.add(name=name)
        redefine(node, op, inputs, **attrs)
        return node

    def add_constant(self, name: str, value: Any, waits: Iterable[str] = ()) -> str:
        tensor = tf.make_tensor_proto(value, tf.int64)
        node = self.add(
            name, "Const", waits, dtype={"type": tensor.dtype}, value={"tensor": tensor}
        )
        return self.output(node, "output")

    def add_call(self, name: str, callee: Any, inputs: Iterable[str]) -> list[str]:
        """`callee` is a function's signature. Gives the results."""
        self.add(name, "StatefulPartitionedCall", inputs, **_call_attributes(callee))
        prefix = f"{name}:output" if self.is_function else name
        return [f"{prefix}:{index}" for index in range(len(callee.output_arg))]

    def replace_with_call(self, node: NodeDef, callee: Any) -> None:
        outputs = enumerate(op_registry.get(node.op).output_arg)
        self.rename_outputs(node, {f"{out.name}:0": f"output:{index}" for index, out in outputs})
        redefine(node, "StatefulPartitionedCall", node.input, **_call_attributes(callee))

    def rename_outputs(self, node: NodeDef, names: dict[str, str]) -> None:
        """In a function, a reference holds the name that the node's op has for its output."""
        if not self.is_function:
            return
        renamed = {f"{node.name}:{old}": f"{node.name}:{new}" for old, new in names.items()}
        for reader in self.nodes:
            if not renamed.keys().isdisjoint(reader.input):
                reader.input[:] = [renamed.get(tensor, tensor) for tensor in reader.input]
        for result, tensor in list(self.owner.ret.items()):
            self.owner.ret[result] = renamed.get(tensor, tensor)


def _call_attributes(callee: Any) -> dict[str, Any]:
    return {
        "f": {"func": {"name": callee.name}},
        "Tin": {"list": {"type": [argument.type for argument in callee.input_arg]}},
        "Tout": {"list": {"type": [result.type for result in callee.output_arg]}},
    }


def redefine(node: NodeDef, op: str, inputs: Iterable[str], **attrs: Any) -> None:
    """Makes a node another op under the same name. Each attribute is an AttrValue's fields."""
    new = tf.compat.v1.NodeDef(name=node.name, op=op, input=list(inputs))
    for key, value in attrs.items():
        new.attr[key].CopyFrom(tf.compat.v1.AttrValue(**value))
    node.CopyFrom(new)


def attributes(node: NodeDef) -> dict[str, Any]:
    """As Python values, with the op's defaults. For ops whose lists are of floats."""
    values = {}
    for attr in op_registry.get(node.op).attr:
        value = node.attr.get(attr.name, attr.default_value)
        content = getattr(value, value.WhichOneof("value"))
        values[attr.name] = list(content.f) if value.HasField("list") else content
    return values


def input_dtypes(node: NodeDef) -> list[int]:
    """For ops whose arguments are one tensor each."""
    attrs = attributes(node)
    return [arg.type or attrs[arg.type_attr] for arg in op_registry.get(node.op).input_arg]


def node_name(tensor: str) -> str:
    return tensor.lstrip("^").split(":")[0]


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


def functions_named(node: NodeDef) -> set[str]:
    names = {f.name for value in node.attr.values() for f in (value.func, *value.list.func)}
    return (names if op_registry.get(node.op) else names | {node.op}) - {""}


def functions_called(graph: GraphDef, nodes: Iterable[NodeDef]) -> set[str]:
    """By these nodes, at any depth."""
    library, callers = functions(graph), list(nodes)
    called: set[str] = set()
    while callers:
        for name in functions_named(callers.pop()) & library.keys() - called:
            called.add(name)
            callers.extend(library[name].node_def)
    return called


def needed_by(graph: GraphDef, roots: Iterable[str]) -> set[str]:
    nodes, pending = Scope(graph).by_name, list(roots)
    needed: set[str] = set()
    while pending:
        name = node_name(pending.pop())
        if name not in needed:
            needed.add(name)
            pending.extend(nodes[name].input)
    return needed


def prune(graph: GraphDef, roots: Iterable[str]) -> None:
    """Drops the nodes and functions that `roots` do not need, so that they load in no worker."""
    kept, library = needed_by(graph, roots), functions(graph)
    called = functions_called(graph, (node for node in graph.node if node.name in kept))
    pruned = tf.compat.v1.GraphDef(versions=graph.versions)
    pruned.node.extend(node for node in graph.node if node.name in kept)
    pruned.library.function.extend(f for name, f in library.items() if name in called)
    for node in pruned.node:
        node.attr.pop("_class", None)  # It may name a dropped node, and there is only one device.
    graph.CopyFrom(pruned)
