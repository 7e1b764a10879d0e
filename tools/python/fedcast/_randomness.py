"""Makes a graph's random ops draw from what the engine feeds to each call.

Each op becomes a call of a sampler with a Philox generator of its own, and every call sets those
generators first.
"""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable
from typing import Any

from . import _clock, _graphs, _samplers
from ._errors import ExportError
from ._tff import GraphDef, NodeDef, op_registry, tf

SEED = "fedcast/seed"  # Public: it follows from --seed, the round and the client's id.
DRAW = "fedcast/draw"  # One word for TFF's session token, then three for each secret generator.

_INT64 = {"type": tf.int64.as_datatype_enum}
_STATE_WORDS = 3
NO_GLOBAL_SEED = 87654321  # An op's first seed, unless tf.random.set_seed has given it another.
_FOLDS = {"zero", "accumulate", "merge"}  # All their calls in a round have one public seed.
# These have seeds that they never use, or no kernel for a CPU.
_NOT_RANDOM = ("AllCandidateSampler", "ComputeAccidentalHits", "CudnnRNN")


def seed_inputs(node: NodeDef) -> list[int]:
    """The positions of `seed` and `seed2` among the inputs of an op such as ShuffleDataset."""
    definition = op_registry.get(node.op)
    names = [argument.name for argument in definition.input_arg] if definition else []
    return [names.index("seed"), names.index("seed2")] if "seed2" in names else []


def has_own_generator(node: NodeDef) -> bool:
    """Whether its kernel seeds itself, from its attributes or else from the system."""
    definition = op_registry.get(node.op)
    if definition is None or node.op.startswith(_NOT_RANDOM):
        return False
    return node.op == "NonDeterministicInts" or any(a.name == "seed2" for a in definition.attr)


class _Rewriter:
    def __init__(self, graph: GraphDef, part_name: str) -> None:
        self._graph, self._part_name = graph, part_name
        self._samplers = tf.Graph()
        # Each generator's stream, and whether it is secret. Equal streams give equal numbers.
        self._generators: dict[str, tuple[str, bool]] = {}

    def _trace(
        self, body: Callable[..., Any], dtypes: list[int], stream: str = "", is_secret: bool = True
    ) -> Any:
        """The signature of a new function. `body` takes a new generator, then the arguments."""
        name = f"fedcast/random/{self._part_name}{len(self._generators)}"
        self._generators[name] = stream or name, is_secret

        def fedcast_sample(*inputs: Any) -> Any:
            return body(_samplers.Generator(name), *inputs)

        with self._samplers.as_default():
            function = tf.function(fedcast_sample, autograph=False).get_concrete_function(
                *(tf.TensorSpec(None, tf.as_dtype(dtype)) for dtype in dtypes)
            )
            function.add_to_graph(self._samplers)
        return function.function_def.signature

    def replace_op(self, scope: _graphs.Scope, node: NodeDef, restarts_in_tff: bool) -> None:
        attrs = _graphs.attributes(node)
        seeds = attrs.get("seed", 0), attrs.get("seed2", 0)
        has_own_seed = seeds[0] == NO_GLOBAL_SEED
        # In TFF a seeded op mostly goes on from call to call. Where it gives its first numbers
        # there, or is meant to repeat itself, it is left to do so here.
        if any(seeds) and (
            self._part_name == "initialize"
            or attrs.get("deterministic")
            or (has_own_seed and (restarts_in_tff or node.op not in _samplers.SAMPLERS))
        ):
            return
        try:
            if node.op not in _samplers.SAMPLERS:
                raise ValueError("use another op, or give it `seed=` without tf.random.set_seed")
            sampler = _samplers.SAMPLERS[node.op]
            callee = self._trace(
                lambda generator, *inputs: sampler(generator, attrs, *inputs),
                _graphs.input_dtypes(node),
                stream=f"seeds {seeds}" if any(seeds) else "",
                is_secret=not has_own_seed or self._part_name in _FOLDS,
            )
        except ValueError as error:
            raise ExportError(f"{node.op} cannot draw from the run's key: {error}") from error
        scope.replace_with_call(node, callee)

    def seed_dataset(self, scope: _graphs.Scope, node: NodeDef) -> None:
        positions = seed_inputs(node)
        given = [node.input[position] for position in positions]
        callee = self._trace(_samplers.dataset_seeds, [_INT64["type"]] * 2)
        seeds = scope.add_call(f"{node.name}/fedcast_seeds", callee, given)
        for position, seed in zip(positions, seeds):
            node.input[position] = seed

    def replace_clock_seed(self, scope: _graphs.Scope, cast: NodeDef) -> None:
        dtype = tf.as_dtype(cast.attr["DstT"].type)
        callee = self._trace(
            lambda generator, time: _samplers.clock_seed(generator, dtype, time),
            _graphs.input_dtypes(cast),
        )
        scope.replace_with_call(cast, callee)

    def add_resets(self) -> tuple[list[str], int]:
        """A state is a low counter, a high counter and a key: the call's words, if it is secret,
        XOR 0, a digest of its stream and the public seed. So streams differ if the words are 0."""
        _graphs.merge(self._graph, self._samplers.as_graph_def())
        top = _graphs.Scope(self._graph)
        add = functools.partial(top.add, T=_INT64)
        words, first_words, resets = 1, {}, []
        for name, (stream, is_secret) in self._generators.items():
            digest = hashlib.sha256(stream.encode()).digest()
            high = int.from_bytes(digest[:8], "little", signed=True)
            counter = [top.add_constant(f"{name}/low", 0), top.add_constant(f"{name}/high", high)]
            state = add(f"{name}/public", "Pack", [*counter, SEED], N={"i": _STATE_WORDS})
            if is_secret:
                if stream not in first_words:
                    first_words[stream], words = words, words + _STATE_WORDS
                first = top.add_constant(f"{name}/first", [first_words[stream]])
                size = top.add_constant(f"{name}/size", [_STATE_WORDS])
                secret = add(f"{name}/secret", "Slice", [DRAW, first, size], Index=_INT64)
                state = add(f"{name}/state", "BitwiseXor", [state.name, secret.name])
            variable = top.add(
                f"{name}/variable",
                "VarHandleOp",
                dtype=_INT64,
                shape={"shape": tf.TensorShape([_STATE_WORDS]).as_proto()},
                shared_name={"s": name.encode()},
            )
            top.add(f"{name}/reset", "AssignVariableOp", [variable.name, state.name], dtype=_INT64)
            resets.append(f"^{name}/reset")
        return [top.add("fedcast/random/reset", "NoOp", resets).name] if resets else [], words


def bind_feeds(graph: GraphDef, session_token: str) -> None:
    scope = _graphs.Scope(graph)
    scope.add(SEED, "Placeholder", dtype=_INT64, shape={"shape": {}})
    scope.add(DRAW, "Placeholder", dtype=_INT64, shape={"shape": tf.TensorShape([None]).as_proto()})
    token = scope.by_name.get(session_token.split(":")[0])
    if token is not None:
        zero = scope.add_constant("fedcast/token/zero", 0)
        inputs, dtypes = [DRAW, zero, zero], dict.fromkeys(("Tparams", "Tindices", "Taxis"), _INT64)
        word = scope.add("fedcast/token/word", "GatherV2", inputs, **dtypes)
        _graphs.redefine(token, "AsString", [word.name], T=_INT64)


def draw_from_feeds(
    graph: GraphDef, part_name: str, results: list[str], timestamp: float | None
) -> tuple[list[str], int]:
    """Gives the operations to run before each call, and how many words a call must draw."""
    rewriter = _Rewriter(graph, part_name)
    reductions = [node for node in _graphs.all_nodes(graph) if node.op == "ReduceDataset"]
    reducers = _graphs.functions_called(graph, reductions)
    # Seeds are kept in the first state and in accumulators; any other result may be a time.
    reports = [] if part_name in ("initialize", *_FOLDS) else results
    for scope in _graphs.scopes(graph):
        for cast in _clock.stop(scope, [] if scope.is_function else reports, timestamp):
            rewriter.replace_clock_seed(scope, cast)
        for node in list(scope.nodes):
            if node.op == "RecordInput":
                raise ExportError("RecordInput reads in an order of its own: use TFRecordDataset")
            if seed_inputs(node):
                rewriter.seed_dataset(scope, node)
            elif has_own_generator(node):
                rewriter.replace_op(scope, node, restarts_in_tff=scope.name in reducers)
    return rewriter.add_resets()
