"""Takes tf.timestamp out of a graph, where it would differ each time that a call is repeated.

TFF and TensorFlow Privacy make seeds from it, always as an integer count of microseconds or less.
"""

from __future__ import annotations

from collections.abc import Callable

from . import _graphs
from ._errors import ExportError
from ._tff import NodeDef, tf

_ARITHMETIC = {"Floor", "Identity", "Mul", "Pack", "Sub"}
_SEED_DTYPES = {tf.int32.as_datatype_enum, tf.int64.as_datatype_enum}
_MICROSECONDS = 1e6

Readers = dict[str, list[NodeDef]]


def _downstream(
    readers: Readers, start: NodeDef, passes: Callable[[NodeDef], bool]
) -> list[NodeDef]:
    """The nodes that get `start`'s value, directly or through nodes that pass it on."""
    found: dict[str, NodeDef] = {}
    pending = list(readers.get(start.name, []))
    while pending:
        node = pending.pop()
        if node.name not in found:
            found[node.name] = node
            pending += readers.get(node.name, []) if passes(node) else []
    return list(found.values())


def _counts_microseconds(scope: _graphs.Scope, node: NodeDef) -> bool:
    factors = map(scope.constant, _graphs.data_inputs(node)) if node.op == "Mul" else []
    return any(f is not None and (tf.make_ndarray(f) >= _MICROSECONDS).all() for f in factors)


def _may_take_a_seed(node: NodeDef) -> bool:
    return node.op.startswith("Stateless") or bool(_graphs.functions_named(node))


def _seed_from(
    scope: _graphs.Scope, readers: Readers, clock: NodeDef, reports: list[str]
) -> NodeDef | None:
    """The cast that makes a seed of this time, if that is its only use."""
    uses = _downstream(readers, clock, lambda node: node.op in _ARITHMETIC)
    ends = [node for node in uses if node.op not in _ARITHMETIC]
    if len(ends) != 1 or ends[0].op != "Cast" or ends[0].attr["DstT"].type not in _SEED_DTYPES:
        return None
    reported = {_graphs.node_name(tensor) for tensor in reports}
    later = _downstream(readers, ends[0], lambda node: not _may_take_a_seed(node))
    if any(node.name in reported and not _may_take_a_seed(node) for node in [*uses, *later]):
        return None
    return ends[0] if any(_counts_microseconds(scope, node) for node in uses) else None


def stop(scope: _graphs.Scope, reports: list[str], timestamp: float | None) -> list[NodeDef]:
    """Makes every reading of the clock a constant. Gives the casts that made seeds of them.

    `reports` are the tensors in which a time would be a time, and no seed.
    """
    readers: Readers = {}
    for node in scope.nodes:
        for tensor in _graphs.data_inputs(node):
            readers.setdefault(_graphs.node_name(tensor), []).append(node)
    clocks = [node for node in scope.nodes if node.op == "Timestamp"]
    casts = [_seed_from(scope, readers, clock, reports) for clock in clocks]
    if timestamp is None and any(cast is None for cast in casts):
        raise ExportError(
            "it reads the time (Timestamp, from tf.timestamp), which differs when a call is "
            "repeated. For a seed, use tf.random.uniform; for a time, pass timestamp=SECONDS to "
            "export, or put the time in the state"
        )
    value = tf.make_tensor_proto(timestamp or 0, tf.float64)
    for clock in clocks:
        scope.rename_outputs(clock, {"ts:0": "output:0"})
        _graphs.redefine(
            clock, "Const", clock.input, dtype={"type": value.dtype}, value={"tensor": value}
        )
    return list({cast.name: cast for cast in casts if cast is not None}.values())
