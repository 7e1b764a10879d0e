"""What cannot be exported or run says why."""

import json
import shutil
import time

import fedcast
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_federated as tff
from support import PROGRAM, ROOT, command, form_of, forms

# Exported in version 1 of the graph file: each client's numbers, summed and times the server's.
FIXTURE = ROOT / "tests" / "fixtures" / "tensorflow-v1"
CLIENTS, SERVER, RESULTS = [[1, 2, 3], []], 10, [60, 0]


def with_python():
    function = tff.tensorflow.computation(
        lambda x: tf.numpy_function(np.square, [x], tf.int32), np.int32
    )
    return form_of(function)


def with_field(name):
    return form_of(tff.tensorflow.computation(lambda _: {name: 1}, np.int32))


def with_result(make):
    return lambda: form_of(tff.tensorflow.computation(make, np.int64))


def learned_candidates(n):
    return tf.random.learned_unigram_candidate_sampler([[n]], 1, 2, False, 9)[0]


def read_ahead(n):
    noisy = tf.data.Dataset.range(n).map(lambda _: tf.strings.as_string(tf.random.normal([1])))
    return noisy.apply(tf.data.experimental.map_and_batch(tf.identity, 2))


def select_round(**changes):
    function = tff.tensorflow.computation(lambda a, b: a + b, np.int32, np.int32)
    pieces = {"client_keys": function, "max_key": 1, "select_fn": function, "client_fn": function}
    return fedcast.SelectRound(**{**pieces, **changes})


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (with_python, "client_processing: it calls Python"),
        (lambda: with_field("a=int32,b"), "cannot carry the field name 'a=int32,b'"),
        (lambda: with_field("a "), "cannot carry the field name"),
        (with_result(lambda _: tf.timestamp()), "reads the time .*timestamp=SECONDS"),
        (with_result(lambda _: tf.cast(tf.timestamp() * 1e6, tf.int64)), "reads the time"),
        (with_result(learned_candidates), "LearnedUnigramCandidateSampler cannot .* `seed=`"),
        (with_result(read_ahead), "MapAndBatchDataset reads ahead.* use Dataset.map"),
        (with_result(lambda n: tf.data.Dataset.range(n).cache("x")), "data in a file"),
        (lambda: "job", "expected a federated computation.* but got str"),
        (lambda: select_round(select_fn=len), "select_fn must be a tff.tensorflow.computation"),
        (lambda: select_round(aggregate="sum"), "both `aggregate` and `update`"),
    ],
)
def test_export_refuses(make, reason, tmp_path):
    with pytest.raises(fedcast.ExportError, match=reason):
        fedcast.export(make(), tmp_path / "job")
    assert not (tmp_path / "job").exists()


@pytest.mark.parametrize("state", [2**40, np.int64(2**40), np.array(1.5)])
def test_a_state_is_never_changed_to_fit(tmp_path, state):
    at_server = tff.FederatedType(np.int32, tff.SERVER)
    round_ = tff.federated_computation(
        lambda old, _: (old, old), at_server, tff.FederatedType(np.int32, tff.CLIENTS)
    )
    with pytest.raises(fedcast.ExportError, match="`state` does not fit int32"):
        fedcast.export(forms.get_map_reduce_form_for_computation(round_), tmp_path, state=state)


def test_version_1_still_runs(embedded):
    embedded.run(FIXTURE, CLIENTS, server=SERVER)
    assert embedded.results() == RESULTS


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda graph: graph[: len(graph) // 2], "is damaged"),
        (lambda graph: graph + b"\0", "is damaged"),
        (lambda graph: b"GIF8" + graph[4:], "not written by fedcast.export"),
        (lambda graph: graph[:4] + b"\6" + graph[5:], "has version 3"),
        (lambda graph: graph.replace(b"int32", b"int64", 1), "exported with another type"),
        (lambda graph: graph.replace(b"Placeholder", b"Placeho1der"), "Placeho1der"),
    ],
)
def test_a_changed_graph_file_is_refused(embedded, tmp_path, change, reason):
    graph = shutil.copytree(FIXTURE, tmp_path / "job") / "compute_server_context.fcgraph"
    graph.write_bytes(change(graph.read_bytes()))
    assert reason in embedded.run(graph.parent, CLIENTS, server=SERVER, status=1).stderr


def test_run_without_the_engine_says_how_to_add_it(embedded, tmp_path):
    shutil.copy(PROGRAM.parent / "fedcast-host", tmp_path)
    bare = shutil.copy(PROGRAM, tmp_path)
    done = command("run", FIXTURE, *embedded.inputs(CLIENTS, SERVER), status=1, program=bare)
    assert "ops/setup tensorflow" in done.stderr
    assert json.loads(command("status", "--json", *embedded.queue).stdout) == []


def test_only_a_worker_that_allows_the_engine_runs_graphs(runner):
    run = command("submit", FIXTURE, *runner.inputs(CLIENTS, SERVER)).stdout.strip()
    with runner.worker("--workers", 1):
        deadline = time.monotonic() + 100
        while "--allow-tensorflow" not in (status := command("status", run, *runner.queue).stdout):
            assert "succeeded" not in status and time.monotonic() < deadline, status
            time.sleep(0.2)
    with runner.worker("--workers", 1, "--allow-tensorflow"):
        command("results", run, "--wait", "--out", runner.out, *runner.queue)
    assert runner.results() == RESULTS
