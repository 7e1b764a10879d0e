"""Random federated computations give what TFF's own executor gives.

FEDCAST_TEST_PROGRAMS says how many are tried. TFF's executor fails on about a quarter, which are
held against their model in NumPy alone; --junitxml says which. A failure lists the program.
"""

import functools
import json
import os
import re

import fedcast
import grpc
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_federated as tff
from random_programs import (
    CLIENTS,
    SERVER,
    expand,
    fields,
    map_fields,
    pack,
    random_computation,
    random_round,
    unpack,
)
from support import assert_same, command

COUNT = int(os.environ.get("FEDCAST_TEST_PROGRAMS", 28))
# TFF cannot map a function that reads an outer value, or return a sequence of tuples of one.
TFF_CANNOT = "Could not find reference|Iterating over a symbolic"


def by_placement(type_, value):
    """The type and value of each side of a parameter or result, as fedcast's files have them."""
    if isinstance(type_, tff.FederatedType):
        return {type_.placement: (type_.member, value)}
    sides = {}
    for placement in (SERVER, CLIENTS):
        pairs = zip(fields(type_), unpack(value, type_), strict=True)
        found = [(name, t.member, item) for (name, t), item in pairs if t.placement is placement]
        if len(found) == 1:
            sides[placement] = found[0][1:]
        elif found:
            names, members, items = zip(*found, strict=True)
            is_each = placement is CLIENTS
            joined = (
                [pack(names, each) for each in zip(*items, strict=True)]
                if is_each
                else pack(names, items)
            )
            sides[placement] = tff.to_type(pack(names, members)), joined
    return sides


def for_each_client(type_, value, count):
    """TFF gives a value that is equal at all clients only once."""
    if isinstance(type_, tff.StructType):
        return map_fields(lambda t, item: for_each_client(t, item, count), type_, value)
    return [value] * count if type_.placement is CLIENTS and type_.all_equal else value


def with_datasets(type_, value):
    """TFF cannot take every sequence as a list."""
    if isinstance(type_, tff.FederatedType):
        convert = functools.partial(with_datasets, type_.member)
        return list(map(convert, value)) if type_.placement is CLIENTS else convert(value)
    if isinstance(type_, tff.StructType):
        return map_fields(with_datasets, type_, value)
    if not isinstance(type_, tff.SequenceType):
        return value
    elements = [expand(0, type_.element, np), *value]  # The first shows the dtypes.
    columns = tf.nest.map_structure(lambda *column: np.stack(column)[1:], *elements)
    return tf.data.Dataset.from_tensor_slices(columns)


def expected_result(program, arguments, record_property):
    """The model's, which is held against TFF's executor wherever that is of any use."""
    expected, reference = program.model(*arguments), "NumPy"
    try:
        if not program.draft.misleads_tff:
            type_ = program.computation.type_signature
            types = type_.parameter if len(arguments) > 1 else [type_.parameter]
            result = program.computation(*map(with_datasets, types, arguments))
            assert_same(expected, for_each_client(type_.result, result, program.clients))
            reference = "TFF"
    except (grpc.RpcError, tf.errors.OperatorNotAllowedInGraphError) as error:
        if not (program.draft.has_sequence_operators or re.search(TFF_CANNOT, str(error))):
            raise
    record_property("reference", reference)
    return expected


def run(runner, computation, files, *options, **export_options):
    """`files` has a value by flag. Gives what was printed."""
    export = functools.partial(fedcast.export, computation, runner.folder / "job", **export_options)
    try:
        export()
    except fedcast.ExportError as error:
        if "cannot tell in which order" not in str(error):
            raise
        export(dataset_order="sorted")
    for flag, value in files.items():
        path = runner.folder / ("server.json" if flag == "--server" else f"{flag[2:]}.avro")
        (fedcast.write_value if flag == "--server" else fedcast.write_clients)(path, value)
        options += (flag, path, *["--shard-size", 2] * (flag == "--clients"))
    options += (*runner.queue, "--out", runner.out, "--workers", 1)
    return command("run", runner.folder / "job", *options).stdout


def seeds(count):
    cases = [(seed, "kafka" if seed % 10 == 3 else "embedded") for seed in range(count)]
    return pytest.mark.parametrize(("seed", "runner"), cases, indirect=["runner"])


@seeds(COUNT - COUNT // 4)
def test_a_random_computation(seed, runner, record_property):
    program = random_computation(seed)
    print(*program.draft.lines, sep="\n")
    signature, arguments = program.computation.type_signature, program.arguments
    whole = arguments[0]
    if len(arguments) > 1:
        whole = pack(tff.structure.name_list(signature.parameter), arguments)
    flags = {SERVER: "--server", CLIENTS: "--clients"}
    files = {
        flags[at]: value for at, (_, value) in by_placement(signature.parameter, whole).items()
    }
    expected = by_placement(signature.result, expected_result(program, arguments, record_property))

    printed = run(runner, program.computation, files)
    if CLIENTS in expected:
        type_, values = expected[CLIENTS]
        assert_same(runner.results(type_), values)
        runner.out.write_text(printed)
    if SERVER in expected:
        type_, value = expected[SERVER]
        assert_same(fedcast.read_rounds(runner.out, type_), [value])


@seeds(COUNT // 4)
def test_two_rounds_of_a_random_process(seed, runner, record_property):
    program = random_round(f"round {seed}")
    print(*program.draft.lines, sep="\n")
    type_ = program.computation.type_signature.result
    types = list(type_) if isinstance(type_, tff.StructType) else [type_]
    state, data, *client_states = program.arguments
    has_output = len(types) > 1 + len(client_states)
    files = dict(zip(["--server", "--clients", "--client-state"], program.arguments, strict=False))
    outputs = []
    for _ in range(2):
        result = expected_result(program, [state, data, *client_states], record_property)
        state, *rest = unpack(result, type_) if len(types) > 1 else [result]
        outputs.append(rest.pop(0) if has_output else ())
        client_states = rest

    saved = runner.folder / "client-states.jsonl"
    options = ["--rounds", 2, "--state-out", runner.state]
    options += ["--client-state-out", saved] * len(client_states)
    unused_state = tff.tensorflow.computation(lambda: expand(np.int64(0), types[0].member, tf))
    run(runner, program.computation, files, *options, state=unused_state)
    assert_same(fedcast.read_rounds(runner.out, types[1] if has_output else None), outputs)
    assert_same(fedcast.read_value(runner.state, types[0]), state)
    for expected in client_states:
        assert_same([json.loads(line)["data"] for line in saved.read_text().splitlines()], expected)
