"""Runs TFF's syntax trees on symbols, which gives their dataflow graph."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import _graphs, _randomness, _types
from ._dataflow import (
    Aggregate,
    Argument,
    Call,
    Function,
    Leaf,
    Operation,
    Place,
    SecureSum,
    Select,
    SequenceMap,
    SequenceReduce,
    Table,
)
from ._errors import ExportError
from ._part import Part, part_in
from ._tff import Computation, GraphDef, Type, tf, tff, tff_module

# A Leaf, a tuple of values, or a function of a value and of the place where it is called.
Value = Any

SECURE_SUMS = {
    "federated_secure_sum_bitwidth": "secure_sum_bitwidth",
    "federated_secure_sum": "secure_sum_max_input",
    "federated_secure_modular_sum": "secure_modular_sum_modulus",
}
_MOVES = {
    "federated_broadcast",
    "federated_value_at_clients",
    "federated_value_at_server",
    "federated_zip_at_clients",
    "federated_zip_at_server",
}
_MAPS = {
    "federated_apply": Place.SERVER,
    "federated_map": Place.CLIENTS,
    "federated_map_all_equal": Place.CLIENTS,
}
_EVALS = {"federated_eval_at_server": Place.SERVER, "federated_eval_at_clients": Place.CLIENTS}


def flatten(value: Value) -> list[Leaf]:
    if isinstance(value, Leaf):
        return [value]
    return [leaf for element in value or () for leaf in flatten(element)]


def arrange(type_: Type, leaves: list[Leaf]) -> Value:
    """The reverse of flatten."""

    def take(type_: Type, rest: Iterator[Leaf]) -> Value:
        member = _types.member(type_)
        if isinstance(member, tff.StructType):
            return tuple(take(field, rest) for field in member)
        return next(rest)

    return take(type_, iter(leaves))


def constant(value: Any, tensor: Type, place: Place = Place.SERVER) -> Leaf:
    make = functools.partial(tf.constant, value, _types.spec(tensor).dtype)
    return Operation(place, [tensor], [], make).leaves[0]


def _function(parameter: Type, body: Callable[[Value], Value], place: Place) -> Function:
    argument = Argument(place, _types.leaves(parameter), [])
    return Function(argument, flatten(body(arrange(parameter, argument.leaves))))


def _aggregate(signature: Type, arguments: Value) -> Value:
    value, zero, *functions = arguments
    accumulate, merge, report = (
        _function(
            signature.parameter[2 + index].parameter,
            functools.partial(function, place=Place.SERVER),
            Place.SERVER,
        )
        for index, function in enumerate(functions)
    )
    types = _types.leaves(signature.result)
    node = Aggregate(Place.SERVER, types, flatten(value), flatten(zero), accumulate, merge, report)
    return arrange(signature.result, node.leaves)


def _bound_of_each(bound: Value, value: Value) -> list[Leaf]:
    if isinstance(bound, Leaf):
        return [bound] * len(flatten(value))
    return [leaf for pair in zip(bound, value) for leaf in _bound_of_each(*pair)]


def _secure_sum(parameter: str, signature: Type, arguments: Value) -> Value:
    value, bound = arguments
    types, bounds = _types.leaves(signature.result), _bound_of_each(bound, value)
    node = SecureSum(Place.SERVER, types, flatten(value), parameter, bounds)
    return arrange(signature.result, node.leaves)


def _select(signature: Type, arguments: Value) -> Value:
    # TFF's executor never looks at max_key, and programs rely on that.
    keys, _, table, select_fn = arguments
    function = _function(
        tff.TensorType(np.int32), lambda key: select_fn((table, key), Place.SERVER), Place.SERVER
    )
    sources = [*{leaf.node for leaf in function.captured}]
    stored = sources[0] if len(sources) == 1 and isinstance(sources[0], Table) else None
    inputs = [keys] if stored else [keys, *function.captured]
    return Select(Place.CLIENTS, [signature.result.member], inputs, function, stored).leaves[0]


def decodes_iblt(graph: GraphDef) -> bool:
    return any("get_freq_estimates_tf" in name for name in _graphs.functions(graph))


def _seed_iblt_decoder(graph: GraphDef) -> None:
    """It peels cells off in a random order, which changes only the order of what it finds."""
    if decodes_iblt(graph):
        for node in _graphs.all_nodes(graph):
            if node.op == "RandomShuffleQueueV2" and not node.attr["seed"].i:
                node.attr["seed"].i, node.attr["seed2"].i = _randomness.NO_GLOBAL_SEED, 1


def _add(pair: Value, place: Place) -> Value:
    terms = zip(*map(flatten, pair))
    return tuple(Operation(place, [a.type], [a, b], tf.add).leaves[0] for a, b in terms)


class Interpreter:
    def __init__(self) -> None:
        self.parts: list[Part] = []  # Every TensorFlow computation that it has met.
        self.signatures: list[Type] = []  # These still have their Python containers.
        # For each mapped sequence, the one that was mapped and the function.
        self._mapped: dict[Leaf, tuple[Leaf, Value]] = {}

    def call(self, computation: Computation, argument: Value = None) -> Value:
        if not isinstance(computation, tff.framework.ConcreteComputation):
            raise ExportError(
                f"expected a TFF computation with declared types, but got "
                f"{type(computation).__name__}: give the decorator its parameters' types"
            )
        self.signatures.append(computation.type_signature)
        # Sums, means, minima and maxima become the aggregates that TFF's executor makes of them.
        reductions = tff_module("environments.tensorflow_backend.tensorflow_tree_transformations")
        tree, _ = reductions.replace_intrinsics_with_bodies(computation.to_building_block())
        return self._evaluate(tree, {}, Place.SERVER)(argument, Place.SERVER)

    def _evaluate(self, block: Any, names: dict[str, Value], place: Place) -> Value:
        kinds = tff.framework
        if isinstance(block, kinds.Reference):
            return names[block.name]
        if isinstance(block, kinds.Selection):
            return self._evaluate(block.source, names, place)[block.as_index()]
        if isinstance(block, kinds.Struct):
            return tuple(self._evaluate(element, names, place) for element in block)
        if isinstance(block, kinds.Block):
            for name, local in block.locals:
                names = {**names, name: self._evaluate(local, names, place)}
            return self._evaluate(block.result, names, place)
        if isinstance(block, kinds.Call):
            function = self._evaluate(block.function, names, place)
            given = block.argument
            return function(None if given is None else self._evaluate(given, names, place), place)
        if isinstance(block, kinds.Lambda):
            return lambda argument, place: self._evaluate(
                block.result, {**names, block.parameter_name: argument}, place
            )
        if isinstance(block, kinds.Literal):
            return constant(block.value, block.type_signature, place)
        if isinstance(block, kinds.CompiledComputation):
            return self._compiled(block)
        if isinstance(block, kinds.Intrinsic):
            return functools.partial(self._intrinsic, block.uri, block.type_signature)
        raise ExportError(
            f"the program holds a {type(block).__name__} block of the type {block.type_signature}, "
            "which only its own backend can read: make that value an argument"
        )

    def _compiled(self, block: Any) -> Value:
        if block.proto.WhichOneof("computation") != "tensorflow":
            raise ExportError(
                f"the program calls a JAX computation, {block.type_signature}, and only "
                "TensorFlow's are exported: write it as a tff.tensorflow.computation, or run it "
                "with the python engine"
            )
        part = part_in(block.proto, block.type_signature)
        roots = [*part.results, *filter(None, [part.initialize_op])]
        needed = _graphs.needed_by(part.graph, roots)
        _graphs.prune(part.graph, [*roots, *part.parameters])
        _seed_iblt_decoder(part.graph)
        self.parts.append(part)
        is_read = [_graphs.node_name(name) in needed for name in part.parameters]
        draws = any(
            node.op == "Timestamp"
            or _randomness.has_own_generator(node)
            or _randomness.seed_inputs(node)
            for node in _graphs.all_nodes(part.graph)
        )

        def call(argument: Value, place: Place) -> Value:
            inputs = list(itertools.compress(flatten(argument), is_read))
            parameters = list(itertools.compress(part.parameters, is_read))
            node = Call(place, _types.leaves(part.type.result), inputs, part, parameters, draws)
            return arrange(part.type.result, node.leaves)

        return call

    def _intrinsic(self, uri: str, signature: Type, argument: Value, place: Place) -> Value:
        if uri in _MOVES:
            return argument
        if uri in _MAPS:
            return argument[0](argument[1], _MAPS[uri])
        if uri in _EVALS:
            return argument(None, _EVALS[uri])
        if uri in SECURE_SUMS:
            return _secure_sum(SECURE_SUMS[uri], signature, argument)
        if uri == "federated_aggregate":
            return _aggregate(signature, argument)
        if uri in ("federated_select", "federated_secure_select"):
            return _select(signature, argument)
        if uri == "sequence_map":
            return self._map(signature.result, argument[1], argument[0], place)
        if uri == "sequence_reduce":
            sequence, zero, step = argument
            return self._reduce(signature.parameter[2].parameter[0], sequence, zero, step, place)
        if uri == "sequence_sum":
            tensors = _types.leaves(signature.result)
            zero = tuple(constant(np.zeros(t.shape, t.dtype), t, place) for t in tensors)
            return self._reduce(signature.result, argument, zero, _add, place)
        raise ExportError(
            f"the program uses the intrinsic {uri}, which fedcast lacks: write it with "
            "tff.federated_map and tff.federated_aggregate"
        )

    def _map(self, result: Type, sequence: Leaf, mapping: Value, place: Place) -> Value:
        function = _function(sequence.type.element, lambda item: mapping(item, place), place)
        [leaf] = SequenceMap(place, [result], [sequence, *function.captured], function).leaves
        self._mapped[leaf] = sequence, mapping
        return leaf

    def _reduce(self, total: Type, sequence: Leaf, zero: Value, step: Value, place: Place) -> Value:
        if (
            sequence in self._mapped
            and sequence.node.place is place
            and not sequence.node.is_random
        ):
            # Only a reduction of the fed sequence itself runs without tf.data's start-up.
            source, mapping = self._mapped[sequence]

            def map_and_step(pair: Value, place: Place) -> Value:
                return step((pair[0], mapping(pair[1], place)), place)

            return self._reduce(total, source, zero, map_and_step, place)
        parameter = tff.StructType([total, sequence.type.element])
        function = _function(parameter, lambda pair: step(pair, place), place)
        inputs = [sequence, *flatten(zero), *function.captured]
        return arrange(total, SequenceReduce(place, _types.leaves(total), inputs, function).leaves)
