"""Turns reductions of a dataset parameter into while loops, which avoid tf.data's start-up.

Only a ReduceDataset that reads the parameter itself is changed: its elements are then known to be
the fed ones, in order. The loop calls the same function on them, one step after another.
"""

from __future__ import annotations

from typing import Any

from . import _graphs
from ._tff import FunctionDef, GraphDef, NodeDef, tf

_INT64 = tf.int64.as_datatype_enum


def _new_function(graph: GraphDef, name: str, dtypes: list[int]) -> FunctionDef:
    function = graph.library.function.add()
    function.signature.name = name
    for index, dtype in enumerate(dtypes):
        function.signature.input_arg.add(name=f"in{index}", type=dtype)
    return function


def _set_results(function: FunctionDef, tensors: list[str], dtypes: list[int]) -> None:
    for index, tensor in enumerate(tensors):
        function.signature.output_arg.add(name=f"out{index}", type=dtypes[index])
        function.ret[f"out{index}"] = tensor


def _plain_copy(graph: GraphDef, name: str, new_name: str) -> Any:
    """Copies a function without its mark as tf.data's, which keeps it from being optimized."""
    copy = graph.library.function.add()
    copy.CopyFrom(_graphs.functions(graph)[name])
    copy.signature.name = new_name
    copy.attr.pop("_tf_data_function", None)
    return copy.signature


def _rewrite(graph: GraphDef, node: NodeDef, element_at: Any, feeds: list[str]) -> None:
    # The loop carries: state, captured tensors, index, length, the dataset's tensors. With the
    # state first, the node's outputs keep their numbers.
    state_count = len(node.attr["Tstate"].list.type)
    carried = [*node.attr["Tstate"].list.type, *node.attr["Targuments"].list.type]
    dtypes = [*carried, _INT64, *(argument.type for argument in element_at.input_arg)]
    names = [f"in{index}" for index in range(len(dtypes))]
    state, captured = names[:state_count], names[state_count : len(carried)]
    index, length, *tensors = names[len(carried) :]
    prefix = f"fedcast_loop{len(graph.library.function)}"

    condition = _new_function(graph, f"{prefix}_condition", dtypes)
    _graphs.Scope(condition).add("more", "Less", [index, length], T={"type": _INT64})
    _set_results(condition, ["more:z:0"], [tf.bool.as_datatype_enum])

    reducer = _plain_copy(graph, node.attr["f"].func.name, f"{prefix}_reducer")
    body = _new_function(graph, f"{prefix}_body", dtypes)
    scope = _graphs.Scope(body)
    element = scope.add_call("element", element_at, [index, *tensors])
    new_state = scope.add_call("step", reducer, [*state, *element, *captured])
    scope.add("next", "AddV2", [index, scope.add_constant("one", 1)], T={"type": _INT64})
    _set_results(body, [*new_state, *captured, "next:z:0", length, *tensors], dtypes)
    # The step runs for its effects too, such as training.
    body.signature.is_stateful = True
    body.signature.control_output.append("step")
    body.control_ret["step"] = "step"

    first = _graphs.Scope(graph).add_constant(f"{prefix}_first", 0)
    dataset, *initial = _graphs.data_inputs(node)
    shapes = [*node.attr["output_shapes"].list.shape]
    shapes += [tf.TensorShape(None).as_proto()] * (len(dtypes) - state_count)
    _graphs.redefine(
        node,
        "While",
        [*initial, first, *feeds, *_graphs.Scope(graph).waits(node, dataset)],
        T={"list": {"type": dtypes}},
        cond={"func": {"name": condition.signature.name}},
        body={"func": {"name": body.signature.name}},
        output_shapes={"list": {"shape": shapes}},
        parallel_iterations={"i": 1},
        _lower_using_switch_merge={"b": True},
    )


def rewrite_reductions(graph: GraphDef, dataset: str, element_at: Any, feeds: list[str]) -> None:
    """`element_at` is the signature of a function of an index and of `feeds` after the length."""
    scope = _graphs.Scope(graph)
    for node in list(scope.nodes):
        if node.op == "ReduceDataset" and scope.origin(node.input[0]) == dataset:
            _rewrite(graph, node, element_at, feeds)
