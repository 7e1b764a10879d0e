"""Arguments that are tables of the server's database, from which federated_select reads rows."""

from __future__ import annotations

from typing import Any

from . import _graphs, _types
from ._dataflow import Leaf, Select, Table, walk
from ._errors import ExportError
from ._order import Orders
from ._tff import Type, tf, tff
from ._tracing import trace


def check_only_selected(results: list[Leaf]) -> None:
    for node in walk(results)[0]:
        if isinstance(node, Table):
            raise ExportError(
                f"the table {node.name!r} can only be selected from, but the program also computes "
                "with it or returns it. Make what it needs, such as the number of rows, an "
                "argument of its own; to train a table, write a job with `write_back`"
            )


def _is_row(scope: _graphs.Scope, result: str, table: str, key: str) -> bool:
    """Whether it is tf.gather(table, key) or table[key]."""
    node = scope.by_name[scope.origin(result)]
    inputs = _graphs.data_inputs(node)
    if not inputs or scope.origin(inputs[0]) != scope.origin(table):
        return False
    if node.op == "GatherV2":
        axis = scope.constant(inputs[2])
        is_first_axis = axis is not None and tf.make_ndarray(axis) == 0
        return is_first_axis and scope.origin(inputs[1]) == scope.origin(key)
    if node.op != "StridedSlice" or node.attr["shrink_axis_mask"].i != 1:
        return False
    begin = scope.by_name[scope.origin(inputs[1])]
    has_one_index = begin.op == "ExpandDims" or (begin.op == "Pack" and begin.attr["N"].i == 1)
    return has_one_index and scope.origin(begin.input[0]) == scope.origin(key)


def _names(type_: Type) -> list[str | None]:
    return [name for name, _ in _types.fields(type_)] if isinstance(type_, tff.StructType) else []


def lookup(select: Select, table: Table, orders: Orders) -> dict[str, Any]:
    """A lookup takes the place of select_fn, which must therefore do just the same."""
    function, row = select.function, select.types[0].element
    if not all(isinstance(leaf, tff.TensorType) for leaf in table.types):
        raise ExportError(f"the table {table.name!r} must be made of tensors, not be {table.type}")
    # The optimizer would allocate a table whose shape it knows.
    unshaped = [tff.TensorType(leaf.dtype, None) for leaf in table.types]
    parameter = tff.StructType([*unshaped, function.parameters[0].type])
    arguments = [*table.leaves, *function.parameters]
    part = trace(tff.FunctionType(parameter, row), arguments, function.results, orders)
    scope, (*columns, key) = _graphs.Scope(part.graph), part.parameters
    if (
        _names(row) != _names(table.type)
        or len(columns) != len(part.results)
        or not all(_is_row(scope, *pair, key) for pair in zip(part.results, columns))
    ):
        raise ExportError(
            f"with the table {table.name!r} in a database, select_fn must give the key's row as it "
            "is: tf.gather(table, key) or table[key], of each field. Have the clients do the rest"
        )
    _types.check_notation(row)
    return {"type": row.compact_representation(), "table": table.name}
