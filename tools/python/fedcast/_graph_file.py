"""Compiles a part into a .fcgraph file, which tools/tensorflow/graph_file.h describes."""

from __future__ import annotations

import copy

from . import _audit, _avro, _graphs, _randomness, _schedule, _sequences, _types, _vocabularies
from ._order import Orders
from ._part import Part
from ._tff import GraphDef, tff

_MAGIC = b"FCTF"
_VERSION = 2


def _strings(texts: list[str]) -> bytes:
    return _avro.array([_avro.string(text) for text in texts])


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


def compile_part(name: str, part: Part, orders: Orders, timestamp: float | None) -> bytes:
    _types.check_notation(part.type)
    graph = copy.deepcopy(part.graph)
    initialize_ops = [part.initialize_op] if part.initialize_op else []
    _graphs.prune(graph, [*initialize_ops, *part.parameters, *part.results])
    _audit.check_portable(graph)
    _audit.check_shares_no_data(graph)
    _vocabularies.embed(graph)
    _randomness.bind_feeds(graph, part.session_token)
    resets, draw_words = _randomness.draw_from_feeds(graph, name, part.results, timestamp)

    steps = [*resets, *initialize_ops]
    feeds = [_randomness.SEED, _randomness.DRAW, *_bind_parameter(graph, part, orders)]
    fetches = _bind_result(graph, part, orders)
    _schedule.fix_order(graph, initialize_ops, fetches)
    _graphs.prune(graph, [*steps, *feeds, *fetches])
    return b"".join(
        [
            _MAGIC,
            _avro.long(_VERSION),
            _avro.string(part.type.compact_representation().encode()),
            _avro.long(_audit.keeps_state(graph)),
            _avro.long(draw_words),
            _avro.string(graph.SerializeToString(deterministic=True)),
            _strings(steps),
            _strings(feeds),
            _strings(fetches),
        ]
    )
