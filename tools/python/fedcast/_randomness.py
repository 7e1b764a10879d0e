"""Makes unseeded random ops draw from the call's seed.

Each becomes its twin that keeps a Philox state in a variable, and every call sets those variables
first. A variable is found by name, so this works at any depth of functions and loops.
"""

from __future__ import annotations

import hashlib
from typing import Any

from . import _graphs
from ._tff import GraphDef, NodeDef, op_registry, tf

_INT64 = {"type": tf.int64.as_datatype_enum}
_PHILOX = 1
# The twin, and the attribute that holds the original's dtype.
_TWINS = {
    "RandomStandardNormal": ("StatefulStandardNormalV2", "dtype"),
    "RandomUniform": ("StatefulUniform", "dtype"),
    "RandomUniformInt": ("StatefulUniformInt", "Tout"),
    "TruncatedNormal": ("StatefulTruncatedNormal", "dtype"),
}


def _seed_inputs(node: NodeDef) -> list[int]:
    """The positions of `seed` and `seed2` among the inputs of an op such as ShuffleDataset."""
    definition = op_registry.get(node.op)
    names = [argument.name for argument in definition.input_arg] if definition else []
    return [names.index("seed"), names.index("seed2")] if "seed2" in names else []


def is_unseeded(scope: _graphs.Scope, node: NodeDef) -> bool:
    if positions := _seed_inputs(node):
        seeds = [scope.constant(node.input[position]) for position in positions]
        return all(seed is not None and not tf.make_ndarray(seed) for seed in seeds)
    definition = op_registry.get(node.op)
    if not definition or not any(attr.name == "seed2" for attr in definition.attr):
        return False
    return not any(node.attr[key].i for key in ("seed", "seed2") if key in node.attr)


def _add_handle(scope: _graphs.Scope, name: str, stream: str) -> str:
    shape = {"shape": tf.TensorShape([3]).as_proto()}
    shared_name = {"s": stream.encode()}
    node = scope.add(name, "VarHandleOp", dtype=_INT64, shape=shape, shared_name=shared_name)
    return scope.output(node, "resource")


def _draw_from(stream: str, scope: _graphs.Scope, node: NodeDef) -> None:
    generator = [
        _add_handle(scope, f"{stream}/handle", stream),
        scope.add_constant(f"{stream}/algorithm", _PHILOX),
    ]
    if node.op in _TWINS:
        twin, dtype = _TWINS[node.op]
        dtypes: dict[str, Any] = {
            "dtype": {"type": node.attr[dtype].type},
            "shape_dtype": {"type": node.attr["T"].type},
        }
        _graphs.redefine(node, twin, [*generator, *node.input], **dtypes)
    else:
        inputs = [*generator, scope.add_constant(f"{stream}/shape", [])]
        draw = scope.add(
            f"{stream}/draw", "StatefulUniformFullInt", inputs, dtype=_INT64, shape_dtype=_INT64
        )
        node.input[_seed_inputs(node)[0]] = scope.output(draw, "output")


def _add_reset(top: _graphs.Scope, stream: str, seed: str) -> str:
    """The seed is Philox's key, and each stream has a range of counters to itself."""
    digest = hashlib.sha256(stream.encode()).digest()
    counter = [
        top.add_constant(f"{stream}/low", 0),
        top.add_constant(f"{stream}/high", int.from_bytes(digest[:8], "little", signed=True)),
    ]
    state = top.add(f"{stream}/state", "Pack", [*counter, seed], T=_INT64, N={"i": 3})
    handle = _add_handle(top, f"{stream}/variable", stream)
    top.add(f"{stream}/reset", "AssignVariableOp", [handle, state.name], dtype=_INT64)
    return f"^{stream}/reset"


def draw_from_seed(graph: GraphDef, part_name: str, seed: str) -> list[str]:
    """Gives the operations to run before each call. Parts with one seed still draw apart."""
    scopes = _graphs.scopes(graph)
    resets: list[str] = []
    for scope in scopes:
        for node in list(scope.nodes):
            if (node.op in _TWINS or _seed_inputs(node)) and is_unseeded(scope, node):
                stream = f"fedcast/random/{part_name}{len(resets)}"
                _draw_from(stream, scope, node)
                resets.append(_add_reset(scopes[0], stream, seed))
    return [scopes[0].add("fedcast/random/reset", "NoOp", resets).name] if resets else []
