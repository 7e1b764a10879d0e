"""FedAvg with dp_aggregator on a Keras model of 199,210 weights, with dropout."""

import base64
import hashlib
import json
import subprocess

import fedcast
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_federated as tff
from support import PROGRAM, Runner, command

CLIENTS, MULTIPLIER, FIRST_CLIP = 4, 0.1, 0.1
# Andrew et al. (2021), theorem 1: part of the noise pays for the count of clipped updates.
DEVIATION = (MULTIPLIER**-2 - (2 * 0.05 * CLIENTS) ** -2) ** -0.5 * FIRST_CLIP / CLIENTS
BLANK = [[]] * CLIENTS
ROUNDS = 3
TOPICS = "runs events clients blobs rounds contexts tasks requests slices partials output"


def model_fn():
    tf.keras.utils.set_random_seed(7)  # It must not reach the noise.
    dense, dropout = tf.keras.layers.Dense, tf.keras.layers.Dropout(0.5)
    layers = [tf.keras.Input([784]), dense(200, "relu"), dropout, dense(200, "relu"), dense(10)]
    return tff.learning.models.from_keras_model(
        tf.keras.Sequential(layers),
        tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        (tf.TensorSpec([None, 784]), tf.TensorSpec([None], tf.int32)),
    )


def flat(tensors):
    return np.concatenate([np.ravel(tensor) for tensor in tensors])


def weights_in(path):
    return flat(fedcast.read_value(path)["global_model_weights"]["trainable"])


class Training:
    """The job, and one run of it with a key file."""

    def __init__(self, folder):
        self.job, self.key, self.clients = folder / "job", folder / "key", folder / "real.jsonl"
        self.recording = folder / "recording"
        tf.keras.utils.set_random_seed(7)
        process = tff.learning.algorithms.build_unweighted_fed_avg(
            model_fn,
            client_optimizer_fn=tff.learning.optimizers.build_sgdm(0.1),
            model_aggregator=tff.learning.dp_aggregator(MULTIPLIER, CLIENTS),
        )
        tf.random.set_seed(None)
        fedcast.export(process, self.job)
        self.first_weights = flat(process.initialize().global_model_weights.trainable)
        random = np.random.default_rng(0)
        batch = lambda: (random.integers(2, size=(3, 784)), random.integers(10, size=3))  # noqa: E731
        fedcast.write_clients(self.clients, [[batch(), batch()] for _ in range(CLIENTS)])

        self.options = ["--key-file", self.key, "--rounds", ROUNDS, "--shard-size", 1]
        runner = Runner(folder, [])
        more = ["--workers", 1, "--state-out", runner.state, "--record", self.recording]
        runner.run(self.job, self.clients, *self.options, *more)
        self.files = runner.out.read_bytes(), runner.state.read_bytes()

    def assert_repeated_by(self, runner):
        assert (runner.out.read_bytes(), runner.state.read_bytes()) == self.files


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    return Training(tmp_path_factory.mktemp("training"))


def test_no_two_runs_share_their_noise(embedded, training):
    def step(clients, *options, start=training.first_weights):
        embedded.run(training.job, clients, "--seed", 1, "--state-out", embedded.state, *options)
        return weights_in(embedded.state) - start

    key = ["--key-file", training.key]
    fresh, again = step(BLANK), step(BLANK)
    real, blank = step(training.clients, *key), step(BLANK, *key)
    continued = step(BLANK, *key, "--server", embedded.state, start=weights_in(embedded.state))

    # A deviation of so many numbers is within 0.2% or so, and a correlation within 0.002.
    noises = np.array([fresh, again, real, blank, continued])
    np.testing.assert_allclose(np.corrcoef(noises), np.eye(5), atol=0.02)
    np.testing.assert_allclose(np.std([fresh, again, blank], axis=1), DEVIATION, rtol=0.015)
    assert np.linalg.norm(real - blank) > 10 * FIRST_CLIP  # The update is no longer than the clip.


def test_a_killed_run_resumes_to_the_same_bytes(runner, training):
    arguments = ["run", training.job, *runner.inputs(training.clients), *training.options]
    arguments += ["--run-id", "killed", "--workers", 2]
    with subprocess.Popen([PROGRAM, *map(str, arguments)], stdout=subprocess.PIPE) as run:
        assert json.loads(run.stdout.readline())["round"] == 1
        run.kill()
    command(*arguments, "--out", runner.out, "--state-out", runner.state)
    training.assert_repeated_by(runner)


def test_standing_workers_repeat_the_run_and_show_no_key(runner, training):
    inputs = runner.inputs(training.clients)
    run = command("submit", training.job, *inputs, *training.options).stdout.strip()
    with runner.worker("--workers", 2, "--allow-tensorflow") as log:
        files = ["--out", runner.out, "--state-out", runner.state]
        command("results", run, "--wait", *files, *runner.queue)
    training.assert_repeated_by(runner)

    views = [["status"], ["status", run], ["status", run, "--json"]]
    views += [["topic", topic, "--run", run] for topic in TOPICS.split()]
    shown = "".join([log.read_text(), *(command(*view, *runner.queue).stdout for view in views)])
    assert run in log.read_text()
    text = training.key.read_text().strip()
    for key in (bytes.fromhex(text), hashlib.blake2b(text.encode(), digest_size=32).digest()):
        as_json = json.dumps(key.decode(errors="surrogateescape"), ensure_ascii=False)[1:-1]
        for spelling in (key.hex(), key.hex().upper(), base64.b64encode(key).decode(), as_json):
            assert spelling not in shown


@pytest.mark.parametrize("stage", ["all", "context", "fanout", "map", "collect"])
def test_replay(training, stage):
    command("replay", training.recording, "--stage", stage)


def test_replay_of_one_client(training):
    def result(round_):
        done = command("replay", training.recording, "--client", 2, "--round", round_)
        return json.loads(done.stdout)["result"]

    assert result(2) == result(2) != result(1)
