"""fedcast.flower against Flower's own simulation."""

import itertools
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import fedcast
import flower_apps as apps
import flwr.server.strategy as legacy
import flwr.serverapp.strategy as current
import numpy as np
import pytest
from fedcast.flower import Simulation
from flwr.app import Array, ArrayRecord, Error, Message, MetricRecord, RecordDict
from flwr.client import NumPyClient
from flwr.clientapp import ClientApp
from flwr.common import ndarrays_to_parameters, parameters_to_ndarrays

ZERO = ArrayRecord([np.zeros(1)])

pytestmark = pytest.mark.usefixtures("flowers")


@pytest.fixture(scope="module")
def flowers(tmp_path_factory):
    """Gives a function that waits for Flower's results, which come while other tests run."""
    folder = tmp_path_factory.mktemp("flower")
    command = [sys.executable, Path(__file__).with_name("flower_reference.py"), folder / "out"]
    process = subprocess.Popen(command, env={**os.environ, "FLWR_HOME": str(folder)})

    def wait():
        assert process.wait(timeout=300) == 0
        return pickle.loads((folder / "out").read_bytes())

    yield wait
    try:
        process.wait(timeout=300)
    finally:
        process.terminate()


def counting_app():
    """Tells which partition answers, and how often it has been asked."""
    app = ClientApp()

    @app.train()
    @app.evaluate()
    def answer(message, context):
        calls = context.state.setdefault("seen", MetricRecord({"calls": 0}))
        calls["calls"] += 1
        partition = context.node_config["partition-id"]
        if partition == context.run_config.get("broken"):
            return Message(Error(0, "out of battery"), reply_to=message)
        metrics = MetricRecord({"num-examples": 1, "partition": partition, **calls})
        arrays = ArrayRecord([np.random.normal(size=1)])
        return Message(RecordDict({"arrays": arrays, "metrics": metrics}), reply_to=message)

    return app


def list_all(replies, _):
    return MetricRecord(
        {name: [each["metrics"][name] for each in replies] for name in ("partition", "calls")}
    )


def test_fractions_and_states_on_both_queues_and_in_replay(tmp_path, brokers, namespace):
    strategy = current.FedAvg(
        fraction_train=0.35,
        fraction_evaluate=0.1,
        min_evaluate_nodes=4,
        train_metrics_aggr_fn=list_all,
        evaluate_metrics_aggr_fn=list_all,
    )
    simulation = Simulation(counting_app(), strategy, num_supernodes=10, initial_arrays=ZERO)
    options = {"key_file": tmp_path / "key", "shard_size": 2}
    result = simulation.run(5, workers=1, record=tmp_path / "recording", **options)

    calls, samples = [0] * 10, set()
    for round in range(1, 6):
        trained = result.train_metrics_clientapp[round]
        evaluated = result.evaluate_metrics_clientapp[round]
        assert (len(set(trained["partition"])), len(set(evaluated["partition"]))) == (3, 4)
        for metrics in (trained, evaluated):
            samples.add(frozenset(metrics["partition"]))
            for partition, count in zip(metrics["partition"], metrics["calls"], strict=True):
                calls[partition] += 1
                assert count == calls[partition]
    assert len(samples) > 6

    fedcast.replay(tmp_path / "recording")
    queue = fedcast.Queue(brokers=brokers, namespace=f"{namespace}-flower")
    assert vars(simulation.run(5, workers=2, queue=queue, **options)) == vars(result)


def test_a_failing_client_fails_the_run_unless_it_is_skipped():
    simulation = Simulation(
        counting_app(),
        current.FedAvg(fraction_evaluate=0, train_metrics_aggr_fn=list_all),
        num_supernodes=3,
        initial_arrays=ZERO,
        run_config={"broken": 1},
    )
    with pytest.raises(fedcast.RunFailed, match="out of battery"):
        simulation.run(1, workers=1)
    result = simulation.run(1, workers=1, on_client_error="skip")
    assert result.train_metrics_clientapp[1]["partition"] == [0, 2]


class Adding(NumPyClient):
    """Has no `evaluate`, counts its calls, and fails once."""

    calls = 0

    def fit(self, parameters, config):
        assert (fedcast.call().round, fedcast.call().client_id) != (2, "1")
        self.calls += 1
        return [parameters[0] + self.calls], 1, {}


def test_a_round_with_a_failure_is_dropped_if_the_strategy_accepts_none():
    first = ndarrays_to_parameters([np.zeros((), np.int64)])
    strategy = legacy.FedAvg(initial_parameters=first, accept_failures=False)
    history = Simulation(Adding(), strategy, num_supernodes=3).run(
        3, workers=1, on_client_error="skip"
    )
    assert parameters_to_ndarrays(history.parameters) == [2]
    assert history.losses_distributed == []


def test_a_callback_that_reads_a_clients_arrays_fails_the_run():
    def norms(replies, _):
        return MetricRecord(
            {"norms": [len(each["arrays"].to_numpy_ndarrays()) for each in replies]}
        )

    strategy = current.FedAvg(train_metrics_aggr_fn=norms)
    simulation = Simulation(counting_app(), strategy, num_supernodes=2, initial_arrays=ZERO)
    with pytest.raises(fedcast.RunFailed, match="train_metrics_aggr_fn reads a client's arrays"):
        simulation.run(1, workers=1)


class Saving(current.FedAdam):
    def aggregate_train(self, server_round, replies):
        return super().aggregate_train(server_round, replies)


class Named(current.FedAdam):
    def __init__(self):
        super().__init__(eta=0.5)

    def summary(self):
        pass


def patched():
    strategy = legacy.FedAvg()
    strategy.configure_fit = lambda *_: []
    return strategy


def with_a_counter():
    counter = itertools.count()
    return legacy.FedAvg(on_fit_config_fn=lambda _: {"step": next(counter)})


@pytest.mark.parametrize(
    ("make_strategy", "message"),
    [
        (current.FedMedian, "FedMedian is not supported"),
        (legacy.FedTrimmedAvg, "FedTrimmedAvg is not supported"),
        (current.Krum, "Krum is not supported"),
        (legacy.QFedAvg, "QFedAvg is not supported"),
        (
            lambda: current.DifferentialPrivacyServerSideFixedClipping(current.FedAvg(), 1, 1, 2),
            "DifferentialPrivacyServerSideFixedClipping is not supported",
        ),
        (lambda: current.FedAvg, "must be an object, such as FedAvg()"),
        (Saving, "Saving overrides FedAdam.aggregate_train"),
        (patched, "overrides FedAvg.configure_fit"),
        (with_a_counter, "on_fit_config_fn gave {'step': 0} and then {'step': 2} for round 1"),
        (lambda: current.FedAvg(min_train_nodes=4), "waits for 4 nodes, but there are 3"),
        (legacy.FedAvg, "holds its own initial_parameters"),
        (Named, "needs a strategy of flwr.server.strategy"),
    ],
)
def test_refusals(make_strategy, message):
    app = apps.legacy_app if make_strategy is Named else apps.message_app
    with pytest.raises(fedcast.InputError, match=re.escape(message)):
        Simulation(app, make_strategy(), num_supernodes=3, initial_arrays=ZERO)


def assert_close(got, expected):
    if hasattr(expected, "keys"):
        assert got.keys() == expected.keys()
        for key in expected:
            assert_close(got[key], expected[key])
    elif isinstance(expected, Array):
        np.testing.assert_allclose(got.numpy(), expected.numpy(), rtol=0, atol=1e-5, strict=True)
    else:
        assert np.size(expected)
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", apps.SETTINGS)
def test_the_message_api_equals_flower(name, flowers):
    strategy, arguments = apps.message_strategy(name)
    simulation = Simulation(apps.message_app, strategy, num_supernodes=apps.NODES, **arguments)
    result = simulation.run(apps.ROUNDS, workers=1, shard_size=2)
    assert list(result.evaluate_metrics_clientapp) == [1, 2, 3]
    assert list(result.arrays) == ["w.kernel", "bias"]
    assert_close(vars(result), vars(flowers()["message", name]))


@pytest.mark.parametrize("name", apps.SETTINGS)
def test_a_numpy_client_equals_flower(name, flowers):
    app = apps.client_fn if name == "FedProx" else apps.legacy_app
    simulation = Simulation(app, apps.legacy_strategy(name), num_supernodes=apps.NODES)
    history = vars(simulation.run(apps.ROUNDS, workers=1, shard_size=2))
    weights = np.concatenate(
        [each.ravel() for each in parameters_to_ndarrays(history["parameters"])]
    )
    del history["parameters"]
    expected = flowers()["legacy", name]
    assert_close(history, vars(expected))
    assert_close(weights, [expected.metrics_centralized[f"w{i}"][-1][1] for i in range(10)])
