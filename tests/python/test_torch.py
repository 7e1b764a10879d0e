"""fedcast.torch against plain PyTorch loops."""

import copy
import re

import fedcast
import fedcast.torch
import numpy as np
import pytest
import torch
import torch_models as models
from torch import nn

CLIENTS = models.make_clients([6, 11, 18, 7, 24])
SAMPLE = CLIENTS["c0"]
PRIVACY = {"clip": 0.3, "noise_multiplier": 0.001, "delta": 1e-5}


def assert_metrics(got, expected):
    assert got == pytest.approx({name: float(each) for name, each in expected.items()}, abs=1e-5)


def test_fedavg_equals_a_plain_loop():
    model = models.make_cnn(dropout=0)
    before = copy.deepcopy(model.state_dict())
    held_out = models.make_clients([9, 20], seed=1)
    cohorts = [["c0", "c1", "c2"], ["c1", "c3", "c4"], ["c2"], list(CLIENTS)]
    job = fedcast.torch.fedavg(
        model, models.train, sample=SAMPLE, evaluate=models.evaluate, evaluate_every=2
    )
    results = fedcast.run(
        job, CLIENTS, clients_of={"evaluate": held_out}, rounds=4, cohorts=cohorts, workers=1
    )
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)

    for round, (cohort, output) in enumerate(zip(cohorts, results.outputs, strict=True), 1):
        mean, metrics = models.plain_round(model, models.train, [CLIENTS[id] for id in cohort])
        model.load_state_dict(mean)
        assert_metrics(output["train"], metrics)
        if round % 2:
            assert "evaluate" not in output
            continue
        scores = [models.evaluate(model.eval(), models.tensors(each)) for each in held_out.values()]
        assert_metrics(output["evaluate"], models.weighted_mean(scores, held_out.values()))
    got = fedcast.torch.state_dict(model, results.state)
    torch.testing.assert_close(got, model.state_dict(), rtol=0, atol=2e-6)
    assert got["1.num_batches_tracked"] == 4 + 5 + 5 + 4  # 135 / 35, 191 / 42, 5, 293 / 66


def test_fedadam_equals_its_formula_and_leaves_buffers_to_the_mean():
    model = models.make_cnn(dropout=0)
    job = fedcast.torch.fedavg(
        model, models.train, sample=SAMPLE, server_optimizer=fedcast.torch.adam(0.03)
    )
    results = fedcast.run(job, CLIENTS, rounds=4, workers=1)

    first, second = {}, {}
    for step in range(1, 5):
        mean, _ = models.plain_round(model, models.train, list(CLIENTS.values()))
        for name, parameter in model.named_parameters():
            change = mean[name] - parameter.detach()
            first[name] = 0.9 * first.get(name, 0) + 0.1 * change
            second[name] = 0.99 * second.get(name, 0) + 0.01 * change**2
            size = (second[name] / (1 - 0.99**step)).sqrt() + 1e-3
            mean[name] = parameter.detach() + 0.03 * first[name] / (1 - 0.9**step) / size
        model.load_state_dict(mean)
    got = fedcast.torch.state_dict(model, results.state)
    torch.testing.assert_close(got, model.state_dict(), rtol=0, atol=1e-5)


class Awkward(nn.Module):
    """Has each kind of weight, and remembers its calls in every way that a state_dict misses."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(3, 4)
        self.recurrent = nn.LSTM(4, 4)
        self.heads = nn.ModuleDict({"a=<b,c>%": nn.Linear(4, 3, bias=False)})
        self.heads["a=<b,c>%"].weight = self.embed.weight
        self.frozen = nn.Parameter(torch.randn(4), requires_grad=False)
        self.scale = nn.Parameter(torch.tensor(1.0, dtype=torch.float64))
        self.halved = nn.Parameter(torch.ones(2, dtype=torch.float16))
        self.brain = nn.Parameter(torch.ones(2, dtype=torch.bfloat16))
        self.register_buffer("mask", torch.tensor([0, -torch.inf]))
        self.register_buffer("flags", torch.tensor([True, False]))
        self.register_buffer("count", torch.tensor(2**60 + 1))
        self.register_buffer("scratch", torch.zeros(()), persistent=False)
        self.calls = []
        self.plain = torch.zeros(())

    def forward(self, y):
        self.calls.append(1)
        self.scratch += 1
        self.plain += 1
        hidden, _ = self.recurrent(self.embed(y) + self.frozen)
        return (
            self.heads["a=<b,c>%"](hidden)
            * self.scale
            * len(self.calls)
            * self.scratch
            * self.plain
        )


def train_awkward(model, data):
    assert all(parameter.grad is None for parameter in model.parameters())
    loss = nn.functional.cross_entropy(model(data["y"]), data["y"])
    models.descend(model, loss, 0.5)
    model.count = model.count + 3
    model.flags[1] = True
    with torch.no_grad():
        if len(data["y"]) == 6:  # A step of one unit in the last place, in one client of five.
            model.halved += 2**-10
            model.brain += 2**-7
    model.embed.requires_grad_(False)
    model.register_forward_hook(lambda *_: 1 / 0)
    torch.set_grad_enabled(False)
    return {"loss": loss, "labels": torch.bincount(data["y"], minlength=3)}


def test_every_kind_of_weight_survives_and_no_client_sees_another(tmp_path):
    torch.manual_seed(0)
    model = Awkward()
    job = fedcast.torch.fedavg(model, train_awkward, sample=SAMPLE)
    results = fedcast.run(job, CLIENTS, workers=1, state_out=tmp_path / "state.safetensors")
    assert torch.is_grad_enabled()

    plain = torch.enable_grad()(train_awkward)
    mean, metrics = models.plain_round(model, plain, list(CLIENTS.values()))
    np.testing.assert_allclose(results.outputs[0]["train"]["labels"], metrics["labels"])
    np.testing.assert_allclose(results.outputs[0]["train"]["loss"], metrics["loss"], atol=1e-6)
    # The server keeps what half precision would lose.
    np.testing.assert_allclose(results.state["model"]["halved"], 1 + 2**-10 * 6 / 66, atol=2e-7)
    np.testing.assert_allclose(results.state["model"]["brain"], 1 + 2**-7 * 6 / 66, atol=2e-7)
    model.load_state_dict({**mean, "count": torch.tensor(2**60 + 4)})
    got = fedcast.torch.state_dict(model, results.state)
    assert list(got) == list(model.state_dict())
    torch.testing.assert_close(got, model.state_dict(), rtol=0, atol=1e-6)
    assert int(got["count"]) == 2**60 + 4
    assert got["embed.weight"] is got["heads.a=<b,c>%.weight"]
    assert b'"model.recurrent.weight_ih_l0"' in (tmp_path / "state.safetensors").read_bytes()


def train_with_fixed_statistics(model, data):
    model[1].eval()
    return models.train(model, data)


def test_a_private_round_clips_and_noises_only_the_trained_parameters():
    model = partly_frozen()
    job = fedcast.torch.fedavg(
        model, train_with_fixed_statistics, sample=SAMPLE, evaluate=models.evaluate, privacy=PRIVACY
    )
    with pytest.raises(fedcast.InputError, match="evaluate needs clients of its own"):
        fedcast.run(job, CLIENTS)
    results = fedcast.run(job, CLIENTS, clients_of={"evaluate": [SAMPLE]}, workers=1)
    assert not results.outputs[0]["train"] and results[0].epsilon > 0

    before, after = model.state_dict(), fedcast.torch.state_dict(model, results.state)
    trained = [name for name, each in model.named_parameters() if each.requires_grad]
    for name in before.keys() - trained:
        assert torch.equal(after[name], before[name])

    def change_to(state):
        return torch.cat([(state[name] - before[name]).ravel() for name in trained])

    states, _ = models.train_each(model, train_with_fixed_statistics, list(CLIENTS.values()))
    changes = torch.stack([change_to(state) for state in states])
    norms = changes.norm(dim=1, keepdim=True)
    assert norms.min() < 0.3 < norms.max()
    noise = change_to(after) - (changes * (0.3 / norms).clamp(max=1)).mean(0)
    # 119 draws: these bounds are six deviations away.
    assert 0.6 < noise.square().mean().sqrt() / (0.3 * 0.001 / 5) < 1.4


def sharing_memory():
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    model[1].weight.data = model[0].weight.data
    return model


def with_closure():
    model = nn.Linear(2, 2)
    model.apply_twice = lambda x: model(model(x))
    return model


def partly_frozen():
    model = models.make_cnn(0)
    model[0].requires_grad_(False)
    return model


def thaw_and_train(model, data):
    return models.train(model.requires_grad_(), data)


@pytest.mark.parametrize(
    ("make_model", "arguments", "message"),
    [
        (lambda: nn.Linear, {}, "must be a torch.nn.Module"),
        (nn.ReLU, {}, "no parameter that requires a gradient"),
        (lambda: nn.LazyLinear(3), {}, '"weight" is no plain tensor: UninitializedParameter'),
        (lambda: nn.Linear(1, 1, dtype=torch.cfloat), {}, '"weight" is complex'),
        (sharing_memory, {}, '"0.weight" and "1.weight" are two tensors in the same memory'),
        (with_closure, {}, "with_closure.<locals>.<lambda>, which refers to a part of the model"),
        (partly_frozen, {"train": thaw_and_train}, '"0.weight", which was frozen'),
        (partly_frozen, {"privacy": PRIVACY}, 'changed the buffer "1.running_mean"'),
        (partly_frozen, {"privacy": PRIVACY, "weight": len}, "all clients weigh the same"),
        (partly_frozen, {"train": lambda *_: 0.5}, "train must give a dict of metrics, not float"),
        (partly_frozen, {"train": lambda *_: {"a": "b"}}, 'metric "a" is no number'),
        (partly_frozen, {"sample": {**SAMPLE, "z": np.zeros(2)}}, "lengths [2, 6]"),
    ],
)
def test_refusals(make_model, arguments, message):
    arguments = {"train": models.train, "sample": SAMPLE, **arguments}
    with pytest.raises(fedcast.InputError, match=re.escape(message)):
        fedcast.torch.fedavg(make_model(), **arguments)


def test_functions_may_not_use_the_model_from_outside():
    model = models.make_cnn(dropout=0)
    first = copy.deepcopy(model)
    last_layer = list(model[-1].parameters())  # As an optimizer holds them.

    def make(**functions):
        return fedcast.torch.fedavg(model, **{"train": models.train, **functions}, sample=SAMPLE)

    with pytest.raises(fedcast.InputError, match="^train refers to the model"):
        make(train=lambda own, data: last_layer and models.train(own, data))
    with pytest.raises(fedcast.InputError, match="^evaluate refers to the model"):
        make(evaluate=lambda _, data: models.evaluate(model, data))
    make(evaluate=lambda _, data: models.evaluate(first, data))


def test_a_generator_in_the_model_draws_anew_in_each_round():
    model = nn.Linear(1, 1)
    model.generator = torch.Generator().manual_seed(0)
    outer = torch.Generator().manual_seed(1)

    def train(model, _):
        return {
            "inner": torch.rand((), generator=model.generator),
            "outer": torch.rand((), generator=outer),
        }

    job = fedcast.torch.fedavg(model, train, sample=SAMPLE)
    once, twice = (
        fedcast.run(job, {"a": SAMPLE}, first_round=first, rounds=rounds, workers=1).outputs
        for first, rounds in ((2, 1), (1, 2))
    )
    assert len({draw for output in twice for draw in output["train"].values()}) == 4
    assert once == twice[1:]


def test_a_data_loader_is_refused():
    loader = torch.utils.data.DataLoader([1, 2])
    with pytest.raises(fedcast.InputError, match="not a DataLoader: make that in train"):
        fedcast.torch.fedavg(nn.Linear(1, 1), models.train, sample=loader)


def test_a_state_of_another_model_is_refused():
    state = {"model": {"weight": np.zeros((1, 3), np.float32)}}
    with pytest.raises(fedcast.InputError, match=re.escape('no "weight" of shape [2, 3]')):
        fedcast.torch.state_dict(nn.Linear(3, 2), state)
