import collections
import contextlib
import os
import subprocess
from pathlib import Path

import fedcast
import numpy as np
import tensorflow as tf
import tensorflow_federated as tff

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("FEDCAST_TEST_PROGRAM", ROOT / "build" / "fedcast"))
os.environ["FEDCAST_LIBRARY"] = str(PROGRAM.with_name("libfedcast.so"))
forms = tff.backends.mapreduce
local = tff.tensorflow.computation

# TensorFlow's versions differ, and fedcast adds clients up shard by shard.
TOLERANCE = {"rtol": 1e-5, "atol": 1e-6}


def command(*arguments, status=0, program=PROGRAM):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TF_")}
    done = subprocess.run(
        [program, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=120,
        env=environment,
    )
    assert done.returncode == status, done.stderr
    return done


class Runner:
    def __init__(self, folder, queue):
        self.folder, self.queue = folder, queue
        self.out, self.state = folder / "out.jsonl", folder / "state.json"

    def inputs(self, clients, server=None):
        if not (clients is None or isinstance(clients, Path)):
            fedcast.write_clients(self.folder / "clients.jsonl", clients)
            clients = self.folder / "clients.jsonl"
        options = self.queue if clients is None else ["--clients", clients, *self.queue]
        if server is None:
            return options
        fedcast.write_value(self.folder / "server.json", server)
        return [*options, "--server", self.folder / "server.json"]

    def run(self, job, clients, *options, server=None, status=0):
        inputs = self.inputs(clients, server)
        return command("run", job, *inputs, "--out", self.out, *options, status=status)

    @contextlib.contextmanager
    def worker(self, *options):
        """A standing worker of every stage. Gives the path of its log."""
        arguments = [PROGRAM, "worker", "--stage", "all", *self.queue, *options]
        log = self.folder / "worker.log"
        with log.open("w") as file, subprocess.Popen(map(str, arguments), stderr=file) as worker:
            try:
                yield log
            finally:
                worker.terminate()

    def results(self, type_=None):
        return list(fedcast.read_results(self.out, type_).values())

    def map(self, computation, clients, *options, **export_options):
        """Each client's result from a TensorFlow computation of its data."""
        fedcast.export(form_of(computation), self.folder / "job", **export_options)
        self.run(self.folder / "job", clients, *options, server=0)
        return self.results(computation.type_signature.result)


def at_server(type_):
    return tff.FederatedType(type_, tff.SERVER)


def at_clients(type_):
    return tff.FederatedType(type_, tff.CLIENTS)


def apply(function, *values):
    return tff.federated_map(local(function), values if len(values) > 1 else values[0])


def round_of(computation):
    @tff.federated_computation(
        tff.FederatedType(np.int32, tff.SERVER),
        tff.FederatedType(computation.type_signature.parameter, tff.CLIENTS),
    )
    def round_(unused, data):
        return tff.federated_map(computation, data)

    return round_


def form_of(computation):
    return forms.get_broadcast_form_for_computation(round_of(computation))


def assert_same(actual, expected):
    """Floats agree to TOLERANCE; structure, shapes and all else exactly."""
    if isinstance(expected, tf.data.Dataset):
        expected = list(expected.as_numpy_iterator())
    if isinstance(expected, collections.abc.Mapping):
        assert actual.keys() == expected.keys()
        for key in expected:
            assert_same(actual[key], expected[key])
    elif hasattr(expected, "__attrs_attrs__"):
        for field in expected.__attrs_attrs__:
            assert_same(getattr(actual, field.name), getattr(expected, field.name))
    elif isinstance(expected, (list, tuple, tff.structure.Struct)):
        assert len(actual) == len(expected)
        for index, element in enumerate(actual):
            assert_same(element, expected[index])
    else:
        actual, expected = np.asarray(actual), np.asarray(expected)
        assert actual.shape == expected.shape
        if expected.dtype.kind in "fc":
            np.testing.assert_allclose(actual, expected, **TOLERANCE)
        else:
            assert actual.tolist() == expected.tolist()
