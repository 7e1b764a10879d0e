"""Spells a computation's steps as a job file has them, with a Part for each computation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from . import _steps, _sums, _tables
from ._dataflow import Aggregate, Argument, Fold, Function, Leaf, Node, SecureSum, Select, walk
from ._errors import ExportError
from ._interpreter import SECURE_SUMS
from ._order import Orders
from ._part import Part
from ._tff import Type, tff
from ._tracing import trace

_ANY_KEY = 2**31 - 1
_MAX_STEPS = 64


class Typed(NamedTuple):
    type: Type
    leaves: list[Leaf]


def plain(leaves: list[Leaf]) -> Typed:
    return Typed(tff.StructType([leaf.type for leaf in leaves]), leaves)


def together(*values: Typed) -> Typed:
    leaves = [leaf for value in values for leaf in value.leaves]
    return Typed(tff.StructType([value.type for value in values]), leaves)


@dataclass
class Round:
    """One federated computation, with its arguments and results in the roles that a job has."""

    state: Typed  # Or the server's data.
    data: Typed | None
    output: Typed | None  # At the server.
    new_state: Typed | None = None  # None if the clients' results end the job.
    results: Typed | None = None  # At the clients: their results, or their new state.
    client_state: Typed | None = None


def part(parameter: Typed | None, result: Typed, orders: Orders) -> Part:
    type_ = tff.FunctionType(parameter and parameter.type, result.type)
    return trace(type_, parameter.leaves if parameter else [], result.leaves, orders)


def check_count(count: int) -> None:
    if count > _MAX_STEPS:
        raise ExportError(
            f"a round needs {count} exchanges with the clients, and a job has {_MAX_STEPS} at "
            "most: make the program's loop a process, with a round for each turn"
        )


def _check_constant(leaves: list[Leaf], what: str, may_draw: bool = False) -> None:
    for node in walk(leaves)[0]:
        if isinstance(node, Argument) or (node.is_random and not may_draw):
            source = "a random value" if node.is_random else "an argument of the program"
            raise ExportError(
                f"{what} depends on {source}, and must be a constant: broadcast that value, and "
                "have the clients send it with theirs"
            )


def _aggregate(aggregates: list[Aggregate], orders: Orders) -> dict[str, Any]:
    """All of a step's aggregates as one."""
    if not aggregates:
        return {"aggregate": "sum"}
    if all(map(_sums.is_plain_sum, aggregates)):
        return {"aggregate": {"name": "sum", "unchecked": True}}
    for node in aggregates:
        _check_constant(node.zero, "the zero of a federated_aggregate", may_draw=True)
        for function in (node.accumulate, node.merge, node.report):
            _check_constant(function.captured, "a function of a federated_aggregate")

    def halves(functions: list[Function]) -> tuple[list[Leaf], list[Leaf]]:
        pairs = [(f.parameters, len(node.zero)) for f, node in zip(functions, aggregates)]
        return [x for p, n in pairs for x in p[:n]], [x for p, n in pairs for x in p[n:]]

    def results(functions: list[Function]) -> list[Leaf]:
        return [leaf for function in functions for leaf in function.results]

    accumulates, merges = [n.accumulate for n in aggregates], [n.merge for n in aggregates]
    reports = [node.report for node in aggregates]
    totals, values = halves(accumulates)
    total = plain(totals).type
    sent = plain([leaf for node in aggregates for leaf in node.inputs]).type
    reported = plain([leaf for node in aggregates for leaf in node.leaves]).type
    signatures = {
        "zero": (None, Typed(total, [leaf for node in aggregates for leaf in node.zero])),
        "accumulate": (
            together(Typed(total, totals), Typed(sent, values)),
            Typed(total, results(accumulates)),
        ),
        "merge": (
            together(*(Typed(total, half) for half in halves(merges))),
            Typed(total, results(merges)),
        ),
        "report": (
            Typed(total, [leaf for function in reports for leaf in function.parameters]),
            Typed(reported, results(reports)),
        ),
    }
    return {name: part(*signature, orders) for name, signature in signatures.items()}


def _folds(folds: list[Fold], orders: Orders) -> tuple[dict[str, Any], Typed, Typed]:
    """The job's keys, what a client sends, and what `update` gets."""
    aggregates = [node for node in folds if isinstance(node, Aggregate)]
    keys = _aggregate(aggregates, orders)
    groups: list[list[Node]] = [[*aggregates]]
    secure = [node for node in folds if isinstance(node, SecureSum)]
    for name in SECURE_SUMS.values() if secure else ():
        sums = [node for node in secure if node.parameter == name]
        bounds = [leaf for node in sums for leaf in node.bounds]
        _check_constant(bounds, "the bound of a secure sum")
        keys[name] = part(None, plain(bounds), orders)
        groups.append([*sums])
    sent = [plain([leaf for node in group for leaf in node.inputs]) for group in groups]
    totals = [plain([leaf for node in group for leaf in node.leaves]) for group in groups]
    return (keys, together(*sent), together(*totals)) if secure else (keys, sent[0], totals[0])


class _Speller:
    def __init__(self, round_: Round, orders: Orders) -> None:
        self._round, self._orders = round_, orders
        self._data = round_.data or plain([])

    def _part(self, parameter: Typed, result: Typed) -> Part:
        return part(parameter, result, self._orders)

    def _slices(self, select: Select, server: Typed) -> dict[str, Any]:
        if select.table:
            return {"lookup": _tables.lookup(select, select.table, self._orders)}
        function = select.function
        key = Typed(function.parameters[0].type, function.parameters)
        slice_ = Typed(select.types[0].element, function.results)
        return {"max_key": _ANY_KEY, "select_fn": self._part(together(server, key), slice_)}

    def _to_clients(
        self, step: _steps.Step, server: Typed, result: Typed, is_broadcast: bool
    ) -> dict[str, Any]:
        context = plain(step.context)
        first = [context, self._data] if is_broadcast else [self._data, context]
        kept = plain(step.client_takes) if step.client_takes else self._round.client_state
        last = [kept] if kept else []
        prepare = "compute_server_context" if is_broadcast else "prepare"
        keys: dict[str, Any] = {prepare: self._part(server, context)}
        slices = []
        if step.select:
            reads_last = kept is not None and not set(kept.leaves).isdisjoint(step.keys_read)
            wanted = Typed(step.select.inputs[0].type, step.select.inputs[:1])
            client_keys = self._part(together(*first, *(last if reads_last else [])), wanted)
            keys["select"] = {"client_keys": client_keys, **self._slices(step.select, server)}
            slices = [Typed(step.select.types[0], step.select.leaves)]
        work = "client_processing" if is_broadcast else "work"
        return {**keys, work: self._part(together(*first, *slices, *last), result)}

    def _exchange(
        self, step: _steps.Step, server: Typed, updated: Typed, kept: Typed | None
    ) -> dict[str, Any]:
        folds, sent, totals = _folds(step.folds, self._orders)
        keys = self._to_clients(step, server, together(sent, kept) if kept else sent, False)
        return {**keys, **folds, "update": self._part(together(server, totals), updated)}

    def _last(self, step: _steps.Step, server: Typed, is_alone: bool) -> dict[str, Any]:
        round_ = self._round
        if round_.new_state is None:
            assert round_.results is not None
            keys = self._to_clients(step, server, round_.results, True)
            if round_.output is not None:
                keys["server_result"] = self._part(server, round_.output)
            return keys
        updated = together(round_.new_state, round_.output or plain([]))
        if is_alone and not (round_.data or step.folds):
            return {"update": self._part(together(server, plain([])), updated)}
        return self._exchange(step, server, updated, round_.results)

    def spell(self, name: str) -> dict[str, Any]:
        round_ = self._round
        at_server = [
            leaf for value in (round_.new_state, round_.output) if value for leaf in value.leaves
        ]
        at_clients = round_.results.leaves if round_.results else []
        _tables.check_only_selected([*at_server, *at_clients])
        client_state = round_.client_state.leaves if round_.client_state else []
        goal = _steps.Goal(at_server, at_clients, client_state, round_.new_state is None)
        *earlier, last = _steps.cut(goal)
        check_count(len(earlier) + 1)

        server, before = round_.state, []
        for number, step in enumerate(earlier, 1):
            handed_on = plain(step.server_gives)
            kept = plain(step.client_gives) if step.client_gives else None
            keys = self._exchange(step, server, handed_on, kept)
            before.append(
                {"name": f"{name or 'step'}{number}", **({"keeps": True} if kept else {}), **keys}
            )
            server = handed_on
        keys = self._last(last, server, is_alone=not (name or before or round_.results))
        return {"before": before, **keys} if before else keys


def spell(round_: Round, name: str, orders: Orders) -> dict[str, Any]:
    """The keys of a job, or with a `name` those of one step of a job of steps."""
    return _Speller(round_, orders).spell(name)
