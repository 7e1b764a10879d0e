"""Gives the arguments and results of a TFF program their roles in a job."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import _types
from ._dataflow import Argument, Fold, Leaf, Place, Table, walk
from ._errors import ExportError
from ._exchanges import Round, Typed, plain
from ._interpreter import Interpreter, Value, arrange, constant, flatten
from ._tff import Computation, Type, tf, tff


class _Field(NamedTuple):
    name: str | None
    type: Type
    value: Value


def _fields(type_: Type, value: Value) -> list[_Field]:
    return [_Field(*field, element) for field, element in zip(_types.fields(type_), value)]


def _place(type_: Type, is_argument: bool) -> Place:
    """An argument that all clients have alike is given once, so the server has it."""
    is_at_clients = isinstance(type_, tff.FederatedType) and type_.placement is tff.CLIENTS
    return (
        Place.CLIENTS if is_at_clients and not (is_argument and type_.all_equal) else Place.SERVER
    )


def _is_mixed(type_: Type) -> bool:
    """Whether it is a struct whose fields have placements of their own."""
    return isinstance(type_, tff.StructType) and any(
        isinstance(inner, tff.FederatedType) for inner in _types.walk(type_)
    )


def _share(fields: list[_Field], place: Place, is_argument: bool, count: int) -> Typed | None:
    """Those that are at `place`, of a struct of `count` fields. One that is left alone is bare."""
    found = []
    for name, type_, value in fields:
        if _is_mixed(type_):
            inner = _share(_fields(type_, value), place, is_argument, len(type_))
            found += [(name, inner)] if inner else []
        elif _place(type_, is_argument) is place:
            found.append((name, Typed(_types.member(type_), flatten(value))))
    if len(found) == 1 and count != 1:
        return found[0][1]
    struct = tff.StructType([(name, typed.type) for name, typed in found])
    return Typed(struct, [leaf for _, typed in found for leaf in typed.leaves]) if found else None


def _at(place: Place, type_: Type, value: Value, is_argument: bool = False) -> Typed | None:
    return _share([_Field(None, type_, value)], place, is_argument, 0)


def _argument(type_: Type) -> Value:
    if _is_mixed(type_):
        return tuple(map(_argument, type_))
    return arrange(type_, Argument(_place(type_, True), _types.leaves(type_), []).leaves)


def _is_at(place: Place, type_: Type) -> bool:
    """Whether all of it is."""
    if _is_mixed(type_):
        return all(_is_at(place, field) for field in type_)
    return _place(type_, is_argument=False) is place


def _check_data(signature: Type) -> None:
    for whole in (signature.parameter, signature.result):
        for type_ in _types.walk(whole) if whole is not None else ():
            if isinstance(type_, (tff.FunctionType, tff.types.PlacementType)):
                raise ExportError(
                    f"the program takes or returns {type_}, and files hold only data: export a "
                    "federated computation that calls it"
                )


def state_type_of(computation: Computation) -> Type:
    """As tff.templates.IterativeProcess finds it."""
    parameter, result = computation.type_signature.parameter, computation.type_signature.result

    def whole_and_first(type_: Type) -> list[Type]:
        return [type_, *list(type_)[:1]] if isinstance(type_, tff.StructType) else [type_]

    for state in whole_and_first(parameter) if parameter is not None else ():
        if _is_at(Place.SERVER, state) and any(
            map(state.is_assignable_from, whole_and_first(result))
        ):
            return state
    raise ExportError(
        "with `state`, the computation must take a state at the server first, and return the new "
        f"one first, but it is {computation.type_signature}; give other data with --server"
    )


def _with_tables(fields: list[_Field], database: str | Mapping[str, str] | None) -> list[_Field]:
    candidates = [field for field in fields if _is_at(Place.SERVER, field.type)]
    tables: dict[str | None, str] = {}
    if isinstance(database, str) and len(candidates) == 1:
        tables[candidates[0].name] = database
    elif isinstance(database, Mapping) and database.keys() <= {field.name for field in candidates}:
        tables.update(database.items())
    elif database is not None:
        names = ", ".join(field.name or str(field.type) for field in candidates) or "none"
        raise ExportError(
            "`database` must be a table's name, for a program with one argument at the server "
            f"beside the state, or map such arguments' names to tables. This one has: {names}"
        )

    def as_table(name: str | None, type_: Type) -> _Field:
        member = _types.member(type_)
        node = Table(Place.SERVER, _types.leaves(member), [], tables[name], member)
        return _Field(name, type_, arrange(type_, node.leaves))

    return [as_table(*f[:2]) if f in candidates and f.name in tables else f for f in fields]


def _is_table(field: _Field) -> bool:
    return any(isinstance(leaf.node, Table) for leaf in flatten(field.value))


def _take_client_state(
    arguments: list[_Field], results: list[_Field], is_asked_for: bool
) -> tuple[_Field, _Field] | None:
    """Removes the last of the clients' arguments that `next` also returns, and that result."""
    at_clients = [field for field in arguments if _is_at(Place.CLIENTS, field.type)]
    for argument in reversed(at_clients if is_asked_for or len(at_clients) > 1 else []):
        for result in results:
            if _is_at(Place.CLIENTS, result.type) and argument.type.is_assignable_from(result.type):
                arguments.remove(argument)
                results.remove(result)
                return argument, result
    if is_asked_for:
        raise ExportError(
            "with `client_state`, the round must take an argument at the clients and return a new "
            "value of its type"
        )
    return None


@dataclass
class _Call:
    """A computation, called on symbols for its arguments."""

    arguments: list[_Field]
    argument_count: int
    result: Value


def _call(
    flow: Interpreter,
    computation: Computation,
    database: str | Mapping[str, str] | None,
    first: Value = None,
) -> _Call:
    """`first` is the first argument, if that is known. It is then not among those returned."""
    parameter = computation.type_signature.parameter
    _check_data(computation.type_signature)
    is_list = _is_mixed(parameter) or first is not None
    if is_list:
        fields = _fields(parameter, _argument(parameter))
    else:
        fields = [] if parameter is None else [_Field(None, parameter, _argument(parameter))]
    rest = _with_tables(fields[first is not None :], database)
    values = [*([] if first is None else [first]), *(field.value for field in rest)]
    result = flow.call(computation, tuple(values) if is_list else next(iter(values), None))
    return _Call([f for f in rest if not _is_table(f)], len(fields) if is_list else 0, result)


def plain_round(
    flow: Interpreter, computation: Computation, database: str | Mapping[str, str] | None
) -> Round:
    call, result_type = _call(flow, computation, database), computation.type_signature.result
    server, data = (_share(call.arguments, place, True, call.argument_count) for place in Place)
    output, results = (_at(place, result_type, call.result) for place in Place)
    server = server or plain([])
    if results is None:
        return Round(server, data, output, new_state=server)
    return Round(server, data, output if output and output.leaves else None, results=results)


def process_round(
    flow: Interpreter,
    next_: Computation,
    state_type: Type,
    database: str | Mapping[str, str] | None,
    has_client_state: bool,
) -> Round:
    signature, old = next_.type_signature, _argument(state_type)
    if not _is_at(Place.SERVER, state_type):
        raise ExportError(
            f"the process's state, {state_type}, is not all at the server: make the clients' part "
            "a further argument and result of `next`, and give its first value as `client_state`"
        )
    if signature.parameter is state_type:
        call = _Call(_with_tables([], database), 0, flow.call(next_, old))
    else:
        call = _call(flow, next_, database, first=old)
    new, results = call.result, []
    if not state_type.is_assignable_from(signature.result):
        (_, _, new), *results = _fields(signature.result, call.result)

    taken = _take_client_state(call.arguments, results, has_client_state)
    if (extra := _share(call.arguments, Place.SERVER, True, 0)) and extra.leaves:
        raise ExportError(
            f"a round takes {extra.type} from the server beside the state, and a job has no "
            "inputs for single rounds: put it in the state, or in a `database`"
        )
    if (extra := _share(results, Place.CLIENTS, False, 0)) and extra.leaves:
        raise ExportError(
            f"a round returns {extra.type} at the clients, and its output is the server's: "
            "aggregate it, or make it part of a `client_state` that the round takes and returns"
        )
    state = _at(Place.SERVER, state_type, old) or plain([])
    data, output = (
        _share(call.arguments, Place.CLIENTS, True, 0),
        _share(results, Place.SERVER, False, 0),
    )
    round_ = Round(state, data, output, new_state=Typed(state.type, flatten(new)))
    if taken:
        argument, result = taken
        round_.client_state = _at(Place.CLIENTS, argument.type, argument.value) or plain([])
        round_.results = Typed(round_.client_state.type, flatten(result.value))
    return round_


def _model(flow: Interpreter, training: Any, state: Typed, wanted: Type) -> Value:
    """The state or the model's weights, whichever the evaluation takes."""
    offers, value = [state.type], arrange(state.type, state.leaves)
    if wanted.is_assignable_from(state.type):
        return value
    if isinstance(training, tff.learning.templates.LearningProcess):
        offers.append(training.get_model_weights.type_signature.result)
        if wanted.is_assignable_from(offers[-1]):
            return flow.call(training.get_model_weights, value)
    raise ExportError(
        f"the evaluation takes {wanted}, but training has {' or '.join(map(str, offers))}: pass a "
        "federated computation that takes the state and the clients' data"
    )


def evaluation_round(flow: Interpreter, evaluation: Any, training: Any, state: Typed) -> Round:
    is_process = isinstance(evaluation, tff.learning.templates.LearningProcess)
    computation = evaluation.next if is_process else evaluation
    is_typed = isinstance(computation, tff.framework.ConcreteComputation)
    signature = computation.type_signature if is_typed else None
    if signature is None or not _is_mixed(signature.parameter):
        raise ExportError(
            "`evaluation` must be a tff.learning process, or a federated computation that takes "
            "the state or the model's weights, and then the clients' data"
        )
    if is_process:
        setter = evaluation.set_model_weights
        weights = _model(flow, training, state, setter.type_signature.parameter[1])
        first = flow.call(setter, (flow.call(evaluation.initialize), weights))
    else:
        first = _model(flow, training, state, _types.member(signature.parameter[0]))
    call = _call(flow, computation, None, first)
    result = _fields(signature.result, call.result)[1][1:] if is_process else None
    result_type, value = result or (signature.result, call.result)
    if _share(call.arguments, Place.SERVER, True, 0) or not _is_at(Place.SERVER, result_type):
        raise ExportError(
            "the evaluation may take only the model from the server, and must aggregate its "
            f"results, but it is {signature}"
        )
    data = _share(call.arguments, Place.CLIENTS, True, 0)
    return Round(state, data, _at(Place.SERVER, result_type, value), new_state=state)


def _holds_none(value: Any) -> bool:
    return value is None or (isinstance(value, (list, tuple)) and any(map(_holds_none, value)))


def _field_values(value: Any, struct: Type) -> list[Any]:
    """In the struct's order: by name if the value has names, and else by position."""
    try:
        given = tff.structure.from_container(value)
    except TypeError:
        raise ValueError(f"found {type(value).__name__} for the struct {struct}") from None
    if len(given) != len(struct):
        raise ValueError(f"found {len(given)} fields for {struct}")
    names, wanted = tff.structure.name_list(given), tff.structure.name_list(struct)
    if names and sorted(names) != sorted(wanted):
        raise ValueError(f"found the fields {', '.join(names)} for {struct}")
    return [
        given[name if name and names else index]
        for index, (name, _) in enumerate(_types.fields(struct))
    ]


def _constants(value: Any, type_: Type) -> list[Leaf]:
    if isinstance(type_, tff.TensorType):
        if _holds_none(value):  # NumPy would make NaN of it.
            raise ValueError(f"found None for {type_}")
        converted = _types.convert(value, type_)
        shape = _types.spec(type_).shape
        if not shape.is_compatible_with(np.shape(converted)):
            raise ValueError(f"found the shape {list(np.shape(converted))} for {type_}")
        tf.make_tensor_proto(converted, _types.spec(type_).dtype)  # Refuses numbers for text.
        return [constant(converted, type_)]
    if not isinstance(type_, tff.StructType):
        raise ValueError("it holds a sequence: give a computation that makes it")
    fields = zip(_field_values(value, type_), type_)
    return [leaf for field, inner in fields for leaf in _constants(field, inner)]


def first_value(flow: Interpreter, name: str, given: Any, type_: Type) -> Typed:
    """`given` is a value, or a computation that makes it."""
    if not isinstance(given, tff.Computation):
        if callable(given):
            raise ExportError(
                f"`{name}` is a Python function: pass the value that it returns or, to have it run "
                "in the job, wrap it in tff.tensorflow.computation"
            )
        try:
            return Typed(type_, _constants(given, type_))
        except (AttributeError, OverflowError, TypeError, ValueError) as error:
            raise ExportError(f"`{name}` does not fit {type_}: {error}") from error
    signature = given.type_signature
    value = flow.call(given) if signature.parameter is None else None
    made = None if value is None else _at(Place.SERVER, signature.result, value)
    if made is None or not type_.is_assignable_from(made.type):
        raise ExportError(f"`{name}` must take nothing and give {type_}, but is {signature}")
    if any(node.place is Place.CLIENTS or isinstance(node, Fold) for node in walk(made.leaves)[0]):
        raise ExportError(
            f"the computation of the first `{name}` involves the clients: call it yourself, and "
            f"pass its result as `{name}`"
        )
    return Typed(type_, made.leaves)
