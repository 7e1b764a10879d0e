"""What a graph's ops mean for running it elsewhere, and many times."""

from __future__ import annotations

from . import _graphs
from ._errors import ExportError
from ._tff import GraphDef, op_registry, tf

_PYTHON = {"EagerPyFunc", "PyFunc", "PyFuncStateless"}
_TABLE_INITIALIZERS = {"InitializeTableV2", "LookupTableImportV2"}
_TABLE_READERS = {"HashTableV2", "LookupTableFindV2", "LookupTableSizeV2"}
# Stateful ops that leave nothing for the next call: variables are initialized before each.
_HARMLESS = {
    "Assert",
    "AssignAddVariableOp",
    "AssignSubVariableOp",
    "AssignVariableOp",
    "Case",
    "CheckNumerics",
    "DatasetToSingleElement",
    "DeleteIterator",
    "DummySeedGenerator",
    "If",
    "IteratorGetNext",
    "IteratorGetNextAsOptional",
    "IteratorGetNextSync",
    "MakeIterator",
    "PrintV2",
    "RandomDataset",
    "RandomDatasetV2",
    "RangeDataset",
    "ReadVariableOp",
    "ReduceDataset",
    "RngReadAndSkip",
    "ShuffleDatasetV3",
    "TensorDataset",
    "TensorSliceDataset",
    "VarHandleOp",
    "VariableShape",
    "While",
}
_HARMLESS_PREFIXES = (
    "AnonymousIterator",
    "ResourceApply",
    "ResourceGather",
    "ResourceScatter",
    "ResourceSparseApply",
    "ResourceStridedSliceAssign",
    "Stateful",  # Calls, and generators whose state is a variable.
)


def _ops(graph: GraphDef) -> set[str]:
    return {node.op for node in _graphs.all_nodes(graph)} - _graphs.functions(graph).keys()


def check_portable(graph: GraphDef) -> None:
    for op in sorted(_ops(graph)):
        if op in _PYTHON:
            raise ExportError(
                f"it calls Python ({op}, from tf.py_function, tf.numpy_function or "
                "Dataset.from_generator), and workers have none"
            )
        if not op.startswith("_") and not hasattr(tf.raw_ops, op):
            raise ExportError(f"it uses the custom op {op}, which libtensorflow lacks")


def check_shares_no_data(graph: GraphDef) -> None:
    """Refuses the datasets that, for a later client, would read an earlier one's elements."""
    for scope in _graphs.scopes(graph):
        for node in scope.nodes:
            file = scope.constant(node.input[1]) if node.op.startswith("CacheDataset") else None
            is_file_cache = file is not None and any(file.string_val)
            if is_file_cache or node.op.startswith("SnapshotDataset"):
                raise ExportError(
                    f"{node.op} keeps one client's data in a file, where the next would find it: "
                    "use Dataset.cache() without a file name"
                )


def _tables_are_constant(graph: GraphDef) -> bool:
    return all(
        not scope.is_function
        and all(scope.constant(tensor) is not None for tensor in _graphs.data_inputs(node)[1:])
        for scope in _graphs.scopes(graph)
        for node in scope.nodes
        if node.op in _TABLE_INITIALIZERS
    )


def check_repeatable(graph: GraphDef) -> None:
    """For a graph that runs for each element of a sequence, in one session."""
    ops = _ops(graph)
    if any(op.startswith("Mutable") and "HashTable" in op for op in ops) or (
        not _tables_are_constant(graph)
    ):
        raise ExportError(
            "the function of a sequence_map or sequence_reduce fills a lookup table, which the "
            "next element would find full: loop over the dataset in one tff.tensorflow.computation"
        )


def keeps_state(graph: GraphDef) -> bool:
    """Whether a call might leave a trace in its session. Any op in doubt counts."""
    ops = _ops(graph) - _HARMLESS
    if _tables_are_constant(graph):
        ops -= _TABLE_INITIALIZERS | _TABLE_READERS
    return any(
        op_registry.get(op).is_stateful and not op.startswith(_HARMLESS_PREFIXES) for op in ops
    )
