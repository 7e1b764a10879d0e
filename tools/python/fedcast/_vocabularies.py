"""Puts the content of vocabulary files into the graph: a worker's file of that name may differ."""

from __future__ import annotations

import numpy as np

from . import _graphs
from ._errors import ExportError
from ._tff import GraphDef, NodeDef, Tensor, tf


def _read(table: NodeDef, reader: NodeDef, path: bytes) -> tuple[Tensor, Tensor]:
    """The keys, sorted, and their values."""
    keys, values = (table.attr[name].type for name in ("key_dtype", "value_dtype"))
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        handle = tf.raw_ops.HashTableV2(key_dtype=keys, value_dtype=values)
        attrs = _graphs.attributes(reader)
        session.run(
            tf.raw_ops.InitializeTableFromTextFileV2(table_handle=handle, filename=path, **attrs)
        )
        found = session.run(
            tf.raw_ops.LookupTableExportV2(table_handle=handle, Tkeys=keys, Tvalues=values)
        )
    order = np.argsort(found.keys)
    return (
        tf.make_tensor_proto(found.keys[order], keys),
        tf.make_tensor_proto(found.values[order], values),
    )


def embed(graph: GraphDef) -> None:
    scope = _graphs.Scope(graph)
    for node in list(scope.nodes):
        if node.op != "InitializeTableFromTextFileV2":
            continue
        table, path = scope.by_name[scope.origin(node.input[0])], scope.constant(node.input[1])
        if path is None:
            continue
        try:
            keys, values = _read(table, node, path.string_val[0])
        except tf.errors.OpError as error:
            cause = error.message.split("\n\t [[")[0].splitlines()[-1]
            raise ExportError(f"cannot read its vocabulary: {cause}") from error
        inputs = [node.input[0]]
        for name, tensor in (("keys", keys), ("values", values)):
            attrs = {"dtype": {"type": tensor.dtype}, "value": {"tensor": tensor}}
            inputs.append(scope.add(f"{node.name}/fedcast_{name}", "Const", (), **attrs).name)
        _graphs.redefine(
            node,
            "LookupTableImportV2",
            [*inputs, *_graphs.control_inputs(node)],
            Tin={"type": keys.dtype},
            Tout={"type": values.dtype},
        )
