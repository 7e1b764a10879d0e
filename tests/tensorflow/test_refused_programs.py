"""A program that has no job says which construct is at fault, and what to do instead."""

import fedcast
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_federated as tff
from support import apply, at_clients, at_server, local

federated = tff.federated_computation
SERVER, CLIENTS = at_server(np.int32), at_clients(np.int32)
add = local(lambda a, b: a + b, np.int32, np.int32)
zero = federated(lambda: tff.federated_value(0, tff.SERVER))


def process(next_, *types, initialize=zero):
    return tff.templates.IterativeProcess(initialize, federated(next_, *types))


def counting(**changes):
    return process(lambda state, values: tff.federated_sum(values), SERVER, CLIENTS, **changes)


def with_jax():
    double = tff.jax.computation(lambda x: 2 * x, np.int32)
    return federated(lambda values: tff.federated_map(double, values), CLIENTS)


def state_at_the_clients():
    first = federated(lambda: tff.federated_eval(local(lambda: 0), tff.CLIENTS))
    return process(lambda state: state, CLIENTS, initialize=first)


def initialized_by_the_clients():
    count = federated(lambda: tff.federated_sum(tff.federated_value(1, tff.CLIENTS)))
    return counting(initialize=count)


def zero_from_an_argument():
    same = local(lambda total: total, np.int32)
    return federated(lambda z, v: tff.federated_aggregate(v, z, add, add, same), np.int32, CLIENTS)


def table_for_each_element():
    def look_up(total, key):
        keys = tf.lookup.KeyValueTensorInitializer(key[None], total[None])
        return tf.lookup.StaticHashTable(keys, 0).lookup(key) + 1

    step = local(look_up, np.int32, np.int32)
    return federated(lambda keys: tff.sequence_reduce(keys, 0, step), tff.SequenceType(np.int32))


def exchanges(count):
    def chain(values):
        total = tff.federated_sum(values)
        for _ in range(count - 1):
            total = tff.federated_secure_sum(tff.federated_broadcast(total), 9)
        return total

    return federated(chain, CLIENTS)


def selecting(select_fn=lambda table, key: table[key], also=lambda table: ()):
    def select(table, keys):
        bound = tff.federated_value(3, tff.SERVER)
        return tff.federated_select(keys, bound, table, local(select_fn)), also(table)

    table, keys = tff.TensorType(np.int32, [4, 4]), tff.TensorType(np.int32, [1])
    return lambda: federated(select, at_server(table), at_clients(keys))


def keeping(state):
    return lambda: federated(lambda state, _: state, at_server(state), CLIENTS)


NAMED, UNNAMED = keeping({"w": np.float32, "n": np.int32}), keeping((np.int32, np.int32))
TABLE = {"database": "rows"}
CASES = [
    (with_jax, {}, r"JAX computation, \(int32 -> int32\).*tff.tensorflow.computation"),
    (lambda: federated(lambda x: x), {}, "with declared types"),
    (lambda: federated(lambda f: f(1, 2), add.type_signature), {}, "takes or returns .* -> int32"),
    (state_at_the_clients, {}, "not all at the server.*`client_state`"),
    (initialized_by_the_clients, {}, "involves the clients: call it yourself"),
    (lambda: process(lambda s, v: (s, v), SERVER, CLIENTS), {}, "returns int32 at the clients"),
    (lambda: process(lambda s, rate: s, SERVER, SERVER), {}, "takes int32 .* beside the state"),
    (zero_from_an_argument, {}, "zero of a federated_aggregate depends on an argument"),
    (table_for_each_element, {}, "fills a lookup table"),
    (lambda: exchanges(65), {}, "needs 65 exchanges"),
    (selecting(also=lambda t: apply(lambda t: t[0], t)), TABLE, "'rows' can only be selected"),
    (selecting(lambda t, k: t[k] * 2), TABLE, "must give the key's row as it is"),
    (selecting(lambda t, k: t[k + 1]), TABLE, "must give the key's row as it is"),
    (selecting(lambda t, k: t[k, :2]), TABLE, "must give the key's row as it is"),
    (selecting(lambda t, k: tf.gather(t, k, axis=1)), TABLE, "must give the key's row as it is"),
    (selecting(), {"database": {"tabel": "rows"}}, "This one has: table"),
    (selecting(), {"state": 0}, "must take a state at the server first"),
    (selecting(), {"evaluation": zero}, "go with a process"),
    (counting, {"client_state": 0}, "must take an argument at the clients and return"),
    (counting, {"state": [1, 2]}, r"`state` does not fit int32: found the shape \[2\]"),
    (counting, {"state": local(lambda: 1.5)}, "`state` must take nothing and give int32"),
    (counting, {"state": lambda: 0}, "`state` is a Python function: pass the value"),
    (NAMED, {"state": 0}, "found int for the struct <"),
    (NAMED, {"state": {"w": 1.0, "m": 2}}, "found the fields w, m for <"),
    (NAMED, {"state": {"w": None, "n": 2}}, "found None for float32"),
    (UNNAMED, {"state": {"b": 1, "a": 2}}, "found the fields b, a for <int32,int32>"),
    (counting, {"evaluate_every": 2}, "needs an `evaluation`"),
    (counting, {"evaluation": zero, "evaluate_every": 0}, "must be a number of rounds"),
    (counting, {"evaluation": add}, "`evaluation` must be a tff.learning process"),
    (counting, {"evaluation": federated(lambda s, v: v, SERVER, CLIENTS)}, "must aggregate"),
    (
        counting,
        {"evaluation": federated(lambda s, v: s, at_server(np.str_), CLIENTS)},
        "the evaluation takes str, but training has int32",
    ),
]


@pytest.mark.parametrize(("make", "options", "reason"), CASES)
def test_export_refuses(make, options, reason, tmp_path):
    program = make()
    with pytest.raises(fedcast.ExportError, match=reason):
        fedcast.export(program, tmp_path / "job", **options)
    assert not (tmp_path / "job").exists()
