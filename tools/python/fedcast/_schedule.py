"""Leaves no draw to a race.

Even on one thread, TensorFlow runs each reader of a dataset in the background, overlaps a loop's
iterations, and takes independent ops in any order. So tf.data is made sequential, and in each
function the nodes that may touch a generator are made to wait for one another.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from . import _graphs, _randomness
from ._errors import ExportError
from ._tff import GraphDef, NodeDef, op_registry, tf

_GENERATOR_OPS = ("Rng", "StatefulRandom", "StatefulStandard", "StatefulTrunc", "StatefulUniform")
_DATASET_READERS = (
    "DatasetToSingleElement",
    "InitializeTableFromDataset",
    "IteratorGetNext",
    "MakeIterator",
    "ReduceDataset",
)
_STATEFUL = {
    "PartitionedCall": "StatefulPartitionedCall",
    "StatelessCase": "Case",
    "StatelessIf": "If",
    "StatelessWhile": "While",
}
# Each takes the inputs and attributes of the same names.
_SEQUENTIAL = {
    "LegacyParallelInterleaveDatasetV2": "InterleaveDataset",
    "ParallelBatchDataset": "BatchDatasetV2",
    "ParallelFilterDataset": "FilterDataset",
    "ParallelInterleaveDatasetV4": "InterleaveDataset",
    "ParallelMapDatasetV2": "MapDataset",
    "PrefetchDataset": "OptionsDataset",
}
_OTHER_THREADED = ("MapAndBatchDataset", "ParallelInterleave", "ParallelMap", "ParseExampleDataset")
_CYCLE_LENGTH = 16  # For an interleave that has none; tf.data would take the number of cores.


def _sequential_options() -> bytes:
    options = tf.data.Options()
    options.deterministic = True
    options.experimental_slack = False
    options.autotune.enabled = False
    optimization = options.experimental_optimization
    optimization.apply_default_optimizations = False
    optimization.filter_parallelization = optimization.map_parallelization = False
    optimization.inject_prefetch = optimization.map_and_batch_fusion = False
    return bytes(options._to_proto().SerializeToString())


def _make_sequential(node: NodeDef) -> None:
    old, new = op_registry.get(node.op), op_registry.get(_SEQUENTIAL[node.op])
    kept, end = {argument.name for argument in new.input_arg}, len(_graphs.data_inputs(node))
    # From the end, as only an earlier argument, the captured tensors, may be a list.
    for back, argument in enumerate(reversed(old.input_arg), 1):
        if argument.name not in kept:
            del node.input[end - back]
    node.op = new.name
    for key in set(node.attr) - {attr.name for attr in new.attr}:
        del node.attr[key]


def _fix_cycle_length(scope: _graphs.Scope, node: NodeDef) -> None:
    position = len(_graphs.data_inputs(node)) - 2
    given = scope.constant(node.input[position])
    if given is not None and tf.make_ndarray(given) == tf.data.AUTOTUNE:
        name = f"{node.name}/fedcast_cycle"
        waits = [f"^{_graphs.node_name(node.input[position])}"]  # That keeps it in its loop.
        node.input[position] = scope.add_constant(name, _CYCLE_LENGTH, waits)


def _remove_threads(scope: _graphs.Scope, options: bytes) -> None:
    for node in list(scope.nodes):
        if node.op in _SEQUENTIAL:
            _make_sequential(node)
        if node.op == "InterleaveDataset":
            _fix_cycle_length(scope, node)
        elif node.op == "OptionsDataset":  # Of two messages in a row, the later one counts.
            node.attr["serialized_options"].s += options
        elif node.op == "ParseExampleDatasetV2":
            node.attr["deterministic"].s = b"true"


def _add_options(scope: _graphs.Scope, node: NodeDef, options: bytes) -> None:
    """Keeps tf.data from adding threads of its own to any dataset that is made from this one."""
    inner = scope.add(f"{node.name}/fedcast_inner", node.op, node.input)
    for key, value in node.attr.items():
        inner.attr[key].CopyFrom(value)
    _graphs.redefine(
        node,
        "OptionsDataset",
        [scope.output(inner, "handle")],
        serialized_options={"s": options},
        output_types={"list": inner.attr["output_types"].list},
        output_shapes={"list": inner.attr["output_shapes"].list},
    )


def _and_callers(graph: GraphDef, test: Callable[[NodeDef], bool]) -> Callable[[NodeDef], bool]:
    """Extends a test to the nodes that call, at any depth, a function with a node that passes."""
    names: set[str] = set()

    def extended(node: NodeDef) -> bool:
        return test(node) or not names.isdisjoint(_graphs.functions_named(node))

    while more := {
        name
        for name, function in _graphs.functions(graph).items()
        if name not in names and any(map(extended, function.node_def))
    }:
        names |= more
    return extended


def _makes_dataset(node: NodeDef) -> bool:
    definition = op_registry.get(node.op)
    return "Dataset" in node.op and [a.name for a in definition.output_arg] == ["handle"]


Frame = tuple[str, ...]  # The loops around a node, where they are lowered to Enter and Exit.


class _Flow:
    """A scope's nodes in an order in which they can run, and the loops that they are in."""

    def __init__(self, scope: _graphs.Scope) -> None:
        self.scope = scope
        self.frames: dict[str, Frame] = {}  # An Enter and an Exit count as inside their loop.
        self.enters: dict[Frame, list[NodeDef]] = {}
        for node in self._sorted(self._inputs):
            self.frames[node.name] = frame = self._frame_of(node)
            if node.op == "Enter":
                self.enters.setdefault(frame, []).append(node)
        self.order = self._sorted(self._inputs_of_whole_loops)

    def _inputs(self, node: NodeDef) -> list[NodeDef]:
        found = (self.scope.by_name.get(_graphs.node_name(name)) for name in node.input)
        return [each for each in found if each is not None and each.op != "NextIteration"]

    def _inputs_of_whole_loops(self, node: NodeDef) -> list[NodeDef]:
        enters = self.enters[self.frames[node.name]] if node.op == "Exit" else []
        return [*self._inputs(node), *enters]

    def _frame_of(self, node: NodeDef) -> Frame:
        frame: Frame = ()
        for source in self._inputs(node)[:1]:
            frame = self.frames[source.name][: -1 if source.op == "Exit" else None]
        return (*frame, node.attr["frame_name"].s.decode()) if node.op == "Enter" else frame

    def _sorted(self, inputs: Callable[[NodeDef], list[NodeDef]]) -> list[NodeDef]:
        order, seen = [], set()
        pending = [(node, False) for node in reversed(self.scope.nodes)]
        while pending:
            node, is_ready = pending.pop()
            if is_ready:
                order.append(node)
            elif node.name not in seen:
                seen.add(node.name)
                pending += [(node, True), *((each, False) for each in reversed(inputs(node)))]
        return order

    def steps(self, chosen: set[str]) -> dict[Frame, list[tuple[list[NodeDef], NodeDef]]]:
        """By frame, the chosen nodes and the loops that hold any: how each starts and ends."""
        frames = {self.frames[name] for name in chosen}
        loops = {frame[: depth + 1] for frame in frames for depth in range(len(frame))}
        steps: dict[Frame, list[tuple[list[NodeDef], NodeDef]]] = {}
        for node in self.order:
            frame = self.frames[node.name]
            if node.name in chosen:
                steps.setdefault(frame, []).append(([node], node))
            elif node.op == "Exit" and frame in loops:
                loops.remove(frame)
                steps.setdefault(frame[:-1], []).append((self.enters[frame], node))
        return steps


def _chain(flow: _Flow, chosen: set[str]) -> str | None:
    """Makes the chosen nodes run one after another. Gives a node that ends after them all."""
    has_branches = any(node.op == "Switch" for node in flow.order)
    last = None
    for frame, steps in flow.steps(chosen).items():
        previous = None
        for starts, end in steps:
            for node in starts:
                if previous and f"^{previous}" not in node.input:
                    node.input.append(f"^{previous}")
                if node.op in ("Enter", "While"):
                    node.attr["parallel_iterations"].i = 1
            previous = end.name
            if has_branches:  # Any other op is skipped if it waits for one in a branch not taken.
                previous += "/fedcast_done"
                if previous not in flow.scope.by_name:
                    flow.scope.add(previous, "ControlTrigger", [f"^{end.name}"])
        last = last if frame else previous
    return last


def _chain_scope(scope: _graphs.Scope, chosen: set[str], runs: Iterable[set[str]]) -> None:
    for name in chosen:
        node = scope.by_name[name]
        node.op = _STATEFUL.get(node.op, node.op)
        node.attr.pop("_XlaMustCompile", None)  # XLA cannot find a variable by name.
    if not scope.is_function:
        for needed in runs:
            _chain(_Flow(scope), chosen & needed)
        return
    function = scope.owner
    function.attr.pop("_XlaMustCompile", None)
    function.signature.is_stateful = True
    last = _chain(_Flow(scope), chosen)
    if last and last not in function.control_ret.values():
        function.signature.control_output.append("fedcast_done")
        function.control_ret["fedcast_done"] = last


def _draws(node: NodeDef) -> bool:
    return (
        node.op.startswith(_GENERATOR_OPS)
        or _randomness.has_own_generator(node)
        or bool(_randomness.seed_inputs(node))
    )


def fix_order(graph: GraphDef, initialize_ops: list[str], fetches: list[str]) -> None:
    options, draws = _sequential_options(), _and_callers(graph, _draws)
    has_random_dataset = False
    for scope in _graphs.scopes(graph):
        _remove_threads(scope, options)
        for node in list(scope.nodes):
            if draws(node) and _makes_dataset(node):
                has_random_dataset = True
                _add_options(scope, node, options)
    for node in _graphs.all_nodes(graph) if has_random_dataset else []:
        if any(name in node.op for name in _OTHER_THREADED):
            raise ExportError(
                f"{node.op} reads ahead on a thread of its own, so a random dataset would not "
                "repeat: use Dataset.map, Dataset.batch or Dataset.interleave"
            )

    matters = _and_callers(
        graph,
        lambda node: _draws(node) or (has_random_dataset and node.op.startswith(_DATASET_READERS)),
    )
    # Initializing and fetching are two runs, and neither may come to need the other's nodes.
    first, second = (_graphs.needed_by(graph, roots) for roots in (initialize_ops, fetches))
    for scope in _graphs.scopes(graph):
        chosen = {node.name for node in scope.nodes if matters(node) and not _makes_dataset(node)}
        if chosen:
            _chain_scope(scope, chosen, [first & second, first - second, second - first])
