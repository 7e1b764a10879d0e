"""One TensorFlow computation of a job, taken out of TFF's wrapping."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ._errors import ExportError
from ._tff import Computation, GraphDef, Type, tf, tff


@dataclass(frozen=True)
class Part:
    type: Type
    graph: GraphDef
    parameters: list[str]  # A tensor's name for each leaf of the type.
    results: list[str]
    initialize_op: str
    session_token: str


def _tensor_names(binding: Any) -> list[str]:
    kind = binding.WhichOneof("binding")
    if kind == "tensor":
        return [binding.tensor.tensor_name]
    if kind == "sequence":
        if not binding.sequence.variant_tensor_name:
            raise ExportError("a sequence is bound as a serialized graph, not as a dataset")
        return [binding.sequence.variant_tensor_name]
    return [name for element in binding.struct.element for name in _tensor_names(element)]


def part_in(proto: Any, type_: Type) -> Part:
    body = proto.tensorflow
    graph = tf.compat.v1.GraphDef()
    body.graph_def.Unpack(graph)
    return Part(
        type_,
        graph,
        _tensor_names(body.parameter),
        _tensor_names(body.result),
        body.initialize_op,
        body.session_token_tensor_name,
    )


def part_of(name: str, computation: Computation) -> Part:
    is_computation = isinstance(computation, tff.framework.ConcreteComputation)
    proto = tff.framework.serialize_computation(computation) if is_computation else None
    if proto is None or proto.WhichOneof("computation") != "tensorflow":
        raise ExportError(f"{name} must be a tff.tensorflow.computation with declared types")
    return part_in(proto, computation.type_signature)
