"""Stored graph files of each version."""

import hashlib
import shutil

import fedcast
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_federated as tff
from support import ROOT, form_of

FIXTURES = ROOT / "tests" / "fixtures"
CLIENTS = {"ada": 9, "bo": 12}


@pytest.mark.parametrize("name", ["tensorflow-v1-random", "tensorflow-v2"])
def test_clients_draw_from_a_seed_as_in_the_first_release(embedded, name):
    """seed-7.jsonl is what that release gave for its own export of the same program."""
    embedded.run(FIXTURES / name, CLIENTS, "--seed", 7, server=0)
    assert embedded.out.read_text() == (FIXTURES / name / "seed-7.jsonl").read_text()
    embedded.run(FIXTURES / name, CLIENTS, server=0)
    assert embedded.out.read_text() != (FIXTURES / name / "seed-7.jsonl").read_text()


@pytest.mark.parametrize(
    ("name", "op"),
    [
        ("any_order", "ParallelMapDatasetV2"),
        ("generator", "NonDeterministicInts"),
        ("parallel_map", "ParallelMapDatasetV2"),
        ("shuffle", "RandomShuffle"),
        ("timestamp", "Timestamp"),
        ("two_maps", "MapDataset"),
        ("two_shuffles", "ShuffleDataset"),
    ],
)
def test_version_1_is_refused_where_it_would_vary(embedded, tmp_path, name, op):
    job = shutil.copytree(FIXTURES / "tensorflow-v1-random", tmp_path / "job")
    (job / f"{name}.fcgraph").replace(job / "client_processing.fcgraph")
    message = embedded.run(job, CLIENTS, server=0, status=1).stderr
    assert f'"{op}"' in message and "export it again" in message


def test_each_generator_gets_all_of_its_state_from_the_draw(tmp_path):
    def two_draws(_):
        return tf.stack([tf.random.normal([4]), tf.random.normal([4])])

    fedcast.export(form_of(tff.tensorflow.computation(two_draws, np.int32)), tmp_path)
    with (tmp_path / "client_processing.fcgraph").open("rb") as file:

        def long():
            byte = file.read(1)[0]
            return byte if byte < 128 else byte - 128 + 128 * long()

        assert file.read(4) == b"FCTF" and long() // 2 == 2
        file.read(long() // 2)
        _, words = long(), long() // 2
        graph = tf.compat.v1.GraphDef.FromString(file.read(long() // 2))

    draw = np.random.default_rng(0).integers(2**63, size=words)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(graph, name="")
        session.run("fedcast/random/reset", {"fedcast/seed:0": 0, "fedcast/draw:0": draw})
        drawn = session.run("fedcast/result0:0")

    expected = []
    for index, state in enumerate(draw[1:].reshape(2, 3)):
        digest = hashlib.sha256(f"fedcast/random/client_processing{index}".encode()).digest()
        state[1] ^= np.frombuffer(digest, np.int64)[0]
        expected.append(tf.random.Generator.from_state(state, "philox").normal([4]))
    assert sorted(drawn.tolist()) == sorted(np.array(expected).tolist())
