"""The order of a dataset's components, which its TFF type does not fix.

tf.data sorts a dict's fields by name, but keeps a namedtuple's as declared. A graph expects the
order that it was traced with, and TFF's compilers forget the Python containers that decided it.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

from . import _graphs, _types
from ._errors import ExportError
from ._part import Part
from ._tff import FunctionDef, NodeDef, Type, tf, tff

Rule = Literal["sorted", "declared"]
Order = tuple[int, ...]  # For each component, its position among the leaves of the element's type.
Specs = list[Any]  # A tf.TensorSpec for each component.

_MAX_CANDIDATES = 4096
_CALLS = {"PartitionedCall", "StatefulPartitionedCall"}
_SAME_COMPONENTS = {
    "BatchDatasetV2",
    "FilterDataset",
    "OptionsDataset",
    "PrefetchDataset",
    "RepeatDataset",
    "ShuffleDataset",
    "ShuffleDatasetV3",
    "SkipDataset",
    "TakeDataset",
}
# Ops that pass each element to the function `f`, and the attribute that lists what precedes it.
_PASS_TO_FUNCTION = {
    "FlatMapDataset": None,
    "MapDataset": None,
    "ParallelMapDatasetV2": None,
    "ReduceDataset": "Tstate",
    "ScanDataset": "Tstate",
}


def _candidates(type_: Type, rule: Rule | None, first: int = 0) -> set[Order]:
    """The orders that the type's containers allow; `rule` speaks for structs without one."""
    if not isinstance(type_, tff.StructType):
        return {(first,)}
    fields = []
    for name, field in _types.fields(type_):
        fields.append((name or "", _candidates(field, rule, first)))
        first += len(_types.leaves(field))
    container = type_.python_container
    own_rule = rule
    if container is not None:
        own_rule = "sorted" if issubclass(container, Mapping) else "declared"
    arrangements = {"declared": fields, "sorted": sorted(fields, key=lambda field: field[0])}
    orders = set()
    for arrangement in [arrangements[own_rule]] if own_rule else arrangements.values():
        for choice in itertools.product(*(inner for _, inner in arrangement)):
            orders.add(tuple(itertools.chain.from_iterable(choice)))
            if len(orders) > _MAX_CANDIDATES:
                raise _unknown(type_)
    return orders


def _unknown(element: Type) -> ExportError:
    return ExportError(
        f"cannot tell in which order the graph has the fields of {element}*. Pass "
        'dataset_order="sorted" if it was traced with a dict or a plain tff.StructType, or '
        'dataset_order="declared" if with a namedtuple or an attrs class'
    )


def _specs(dtypes: Iterable[int], shapes: Iterable[Any]) -> Specs:
    """Components past the end of `shapes` have unknown ones."""
    known = itertools.chain(map(tf.TensorShape, shapes), itertools.repeat(None))
    return [tf.TensorSpec(shape, dtype) for dtype, shape in zip(dtypes, known)]


def _specs_made(node: NodeDef) -> Iterator[Specs]:
    for key in ("output_types", "Toutput_types"):
        if key in node.attr:
            shapes = node.attr["output_shapes"].list.shape if "output_shapes" in node.attr else []
            yield _specs(node.attr[key].list.type, shapes)


def _specs_read(
    scope: _graphs.Scope, dataset: str, library: dict[str, FunctionDef]
) -> Iterator[Specs]:
    """The components, according to each node that reads a dataset and shows them."""
    for node in scope.nodes:
        for index, tensor in enumerate(_graphs.data_inputs(node)):
            if scope.origin(tensor) != dataset:
                continue
            if node.op in _CALLS:
                callee = library[node.attr["f"].func.name]
                argument = callee.signature.input_arg[index].name
                yield from _specs_read(_graphs.Scope(callee), argument, library)
            elif index == 0 and node.op in _SAME_COMPONENTS:
                added = int(node.op == "BatchDatasetV2")
                for specs in _specs_made(node):
                    yield [tf.TensorSpec(spec.shape[added:], spec.dtype) for spec in specs]
            elif index == 0 and node.op in _PASS_TO_FUNCTION:
                yield _element_arguments(node, library)


def _element_arguments(node: NodeDef, library: dict[str, FunctionDef]) -> Specs:
    function = library[node.attr["f"].func.name]
    shapes = function.attr["_input_shapes"].list.shape if "_input_shapes" in function.attr else []
    specs = _specs((argument.type for argument in function.signature.input_arg), shapes)
    state = _PASS_TO_FUNCTION[node.op]
    first = len(node.attr[state].list.type) if state else 0
    return specs[first : len(specs) - len(node.attr["Targuments"].list.type)]


def _evidence(part: Part) -> Iterator[tuple[Type, list[Specs]]]:
    """Each sequence's element, with what the graph shows of its components."""
    scope, library = _graphs.Scope(part.graph), _graphs.functions(part.graph)
    for index, leaf in enumerate(_types.leaves(part.type.parameter)):
        if isinstance(leaf, tff.SequenceType):
            dataset = scope.origin(part.parameters[index])
            yield leaf.element, list(_specs_read(scope, dataset, library))
    for index, leaf in enumerate(_types.leaves(part.type.result)):
        if isinstance(leaf, tff.SequenceType):
            maker = scope.by_name[scope.origin(part.results[index])]
            yield leaf.element, list(_specs_made(maker))


def _fitting(element: Type, shown: list[Specs]) -> set[Order]:
    specs = [_types.spec(leaf) for leaf in _types.leaves(element)]

    def fits(seen: Specs, order: Order) -> bool:
        return len(seen) == len(order) and all(
            specs[position].is_compatible_with(spec) for position, spec in zip(order, seen)
        )

    return {order for order in _candidates(element, None) if all(fits(s, order) for s in shown)}


def _outline(element: Type) -> str:
    """Its names and dtypes: a dataset keeps its order where it is passed on with wider shapes."""
    if not isinstance(element, tff.StructType):
        return str(element.dtype)
    return repr([(name, _outline(field)) for name, field in _types.fields(element)])


class Orders:
    """What a program's graphs, and its types that have containers, say of its datasets."""

    def __init__(self, parts: Iterable[Part], sources: Iterable[Type], rule: Rule | None) -> None:
        self._rule = rule
        evidence = [item for part in parts for item in _evidence(part)]
        in_graphs = {_outline(element) for element, _ in evidence}
        for type_ in itertools.chain.from_iterable(map(_types.walk, sources)):
            if isinstance(type_, tff.SequenceType) and _outline(type_.element) in in_graphs:
                evidence.append((type_.element, []))
        self._allowed: dict[str, set[Order]] = {}
        for element, shown in evidence:
            key, fitting = _outline(element), _fitting(element, shown)
            self._allowed[key] = self._allowed.get(key, fitting) & fitting

    def of(self, element: Type) -> Order:
        if _outline(element) not in self._allowed:  # Only the exporter's own ops touch it.
            return tuple(range(len(_types.leaves(element))))
        allowed = self._allowed[_outline(element)] & _candidates(element, self._rule)
        if len(allowed) > 1:
            raise _unknown(element)
        if not allowed:
            raise ExportError(
                f"no order of the fields of {element}* fits the graph"
                + (f" and dataset_order={self._rule!r}" if self._rule else "")
                + ": trace all datasets of this type with one kind of container, and without "
                "sparse or ragged tensors"
            )
        return allowed.pop()
