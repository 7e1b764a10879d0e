"""Compiles a part into a .fcgraph file, which tools/tensorflow/graph_file.h describes."""

from __future__ import annotations

import copy
import warnings

from . import _audit, _graphs, _randomness, _sequences, _types
from ._errors import ReproducibilityWarning
from ._order import Orders
from ._part import Part
from ._tff import GraphDef, tf, tff

_MAGIC = b"FCTF"
_VERSION = 1
_SEED = "fedcast/seed"
# These run many times a round with one seed, so drawing from it would repeat their noise.
_SHARE_A_SEED = {"zero", "accumulate", "merge"}


def _long(value: int) -> bytes:
    """Avro's encoding of a number that is not negative."""
    rest, encoded = value << 1, bytearray()
    while rest >= 0x80:
        encoded.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([*encoded, rest])


def _bytes(content: bytes) -> bytes:
    return _long(len(content)) + content


def _strings(texts: list[str]) -> bytes:
    block = _long(len(texts)) + b"".join(_bytes(text.encode()) for text in texts)
    return block + _long(0) if texts else block


def _bind_seed(graph: GraphDef, session_token: str) -> None:
    scope = _graphs.Scope(graph)
    int64 = {"type": tf.int64.as_datatype_enum}
    scope.add(_SEED, "Placeholder", dtype=int64, shape={"shape": {}})
    token = scope.by_name.get(session_token.split(":")[0])
    if token is not None:
        _graphs.redefine(token, "AsString", [_SEED], T=int64)


def _bind_parameter(graph: GraphDef, part: Part, orders: Orders) -> list[str]:
    feeds = []
    for index, leaf in enumerate(_types.leaves(part.type.parameter)):
        tensor = part.parameters[index]
        if isinstance(leaf, tff.SequenceType):
            order, name = orders.of(leaf.element), f"fedcast/parameter{index}"
            feeds += _sequences.bind_parameter(graph, tensor, leaf.element, order, name)
        else:
            feeds.append(tensor.split(":")[0])
    return feeds


def _bind_result(graph: GraphDef, part: Part, orders: Orders) -> list[str]:
    fetches = []
    for index, leaf in enumerate(_types.leaves(part.type.result)):
        tensor, name = part.results[index], f"fedcast/result{index}"
        if isinstance(leaf, tff.SequenceType):
            order = orders.of(leaf.element)
            fetches += _sequences.bind_result(graph, tensor, leaf.element, order, name)
        else:
            dtype = {"type": _types.spec(leaf).dtype.as_datatype_enum}
            _graphs.redefine(graph.node.add(name=name), "Identity", [tensor], T=dtype)
            fetches.append(name)
    return fetches


def compile_part(name: str, part: Part, orders: Orders) -> bytes:
    _types.check_notation(part.type)
    graph = copy.deepcopy(part.graph)
    _bind_seed(graph, part.session_token)
    feeds = [_SEED, *_bind_parameter(graph, part, orders)]
    fetches = _bind_result(graph, part, orders)
    steps = [part.initialize_op] if part.initialize_op else []
    _graphs.prune(graph, [*steps, *feeds, *fetches])
    _audit.check_portable(graph)
    if name not in _SHARE_A_SEED:
        steps = _randomness.draw_from_seed(graph, name, _SEED) + steps
    if ops := _audit.unrepeatable_ops(graph):
        message = f"{name} uses {', '.join(ops)}, which --seed does not fix: runs will differ"
        warnings.warn(message, ReproducibilityWarning, stacklevel=4)
    return b"".join(
        [
            _MAGIC,
            _long(_VERSION),
            _bytes(part.type.compact_representation().encode()),
            _long(_audit.keeps_state(graph)),
            _bytes(graph.SerializeToString(deterministic=True)),
            _strings(steps),
            _strings(feeds),
            _strings(fetches),
        ]
    )
