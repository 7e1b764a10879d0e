"""FedAvg and its relatives, from a PyTorch model and a function that trains it on one client."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from . import Job, Step, steps
from ._exceptions import InputError
from ._pickling import holds_any
from ._torch_model import Arrays, Template, Weight, arrays_of, weights_of

__all__ = ["adam", "fedavg", "state_dict"]

Metrics = Mapping[str, Any]
State = Mapping[str, Any]
MakeOptimizer = Callable[[list[torch.Tensor]], torch.optim.Optimizer]


def fedavg(
    model: torch.nn.Module,
    train: Callable[[Any, Any], Metrics | None],
    *,
    sample: Any,
    evaluate: Callable[[Any, Any], Metrics] | None = None,
    evaluate_every: int = 1,
    server_optimizer: MakeOptimizer | None = None,
    weight: Callable[[Any], float] | None = None,
    privacy: Mapping[str, Any] | None = None,
) -> Job:
    """A job with the step "train" and, given `evaluate`, the step "evaluate".

    It starts from the weights that `model` has now, and never changes `model`. `train(model, data)`
    and `evaluate(model, data)` get a copy of it and one client's data as tensors, and give a dict
    of metrics. Changes and metrics are averaged by `weight(data)`, by default the number of
    examples. `server_optimizer(parameters)` makes a torch optimizer, for which the negated mean
    change is the gradient. `sample` is one client's data, on which the functions are tried.
    """
    if not isinstance(model, torch.nn.Module):
        raise InputError(f"the model must be a torch.nn.Module, not {model!r}")
    if privacy is not None and weight is not None:
        raise InputError("with privacy all clients weigh the same, so leave out `weight`")
    if isinstance(sample, (torch.utils.data.Dataset, torch.utils.data.DataLoader)):
        raise InputError(
            f'a client\'s data is tensors, such as {{"x": x, "y": y}}, not a '
            f"{type(sample).__name__}: make that in train"
        )
    _refuse_outer_model(model, train=train, evaluate=evaluate, server_optimizer=server_optimizer)
    template = Template(model)
    trained = [field for field, each in template.weights.items() if each.is_trained]
    if not trained:
        raise InputError("the model has no parameter that requires a gradient")

    state: dict[str, Any] = {"model": arrays_of(model)}
    if server_optimizer is not None:
        parameters = {field: state["model"][field] for field in trained}
        state["optimizer"] = _unused_optimizer_state(server_optimizer, parameters)
    prepare = None if server_optimizer is None else _without_optimizer
    client = _Client(template, weight or _count_examples)
    job_steps = [
        Step(
            "train",
            functools.partial(client.train if privacy is None else client.train_privately, train),
            _Server(trained, server_optimizer).update,
            aggregate="mean",
            prepare=prepare,
            privacy=privacy,
        )
    ]
    if evaluate is not None:
        job_steps.append(
            Step(
                "evaluate",
                functools.partial(client.evaluate, evaluate),
                _report,
                aggregate="mean",
                prepare=prepare,
                every=evaluate_every,
                needs_own_clients=privacy is not None,  # Its metrics get no noise.
            )
        )
    return steps(job_steps, sample=sample, state=state)


def adam(lr: float, betas: tuple[float, float] = (0.9, 0.99), eps: float = 1e-3) -> MakeOptimizer:
    """The `server_optimizer` of FedAdam: torch.optim.Adam, with defaults that suit a server."""
    return functools.partial(torch.optim.Adam, lr=lr, betas=betas, eps=eps)


def state_dict(model: torch.nn.Module, state: State) -> dict[str, torch.Tensor]:
    """A run's state as `model.load_state_dict` takes it, with the model's names and dtypes."""
    tensors = {}
    for weight, own in weights_of(model):
        array = state["model"].get(weight.field)
        if array is None or np.shape(array) != own.shape:
            raise InputError(f'the state has no "{weight.field}" of shape {list(own.shape)}')
        tensors.update(dict.fromkeys(weight.names, weight.tensor(np.array(array))))
    return {name: tensors[name] for name in model.state_dict()}


def _refuse_outer_model(model: torch.nn.Module, **functions: Any) -> None:
    """It would be trained or evaluated in place of the round's, and nothing would fail."""
    trained = [each for each in model.parameters() if each.requires_grad]
    for name, function in functions.items():
        if holds_any(function, trained):
            raise InputError(
                f"{name} refers to the model, or an optimizer of it, from outside: use its own "
                "argument, and make the optimizer inside. For the first weights, refer to a "
                "copy.deepcopy of the model"
            )


@dataclass(frozen=True)
class _Client:
    template: Template
    weigh: Callable[[Any], float]

    def train(self, train: Callable[..., Any], data: Any, context: State) -> dict[str, Any]:
        data = _tensors(data)
        weight = float(self.weigh(data))
        changes, metrics = self._changes(train, data, context["model"])
        value = {"changes": changes}
        if metrics is not None and (numbers := _numbers("train", metrics, weight)):
            value["metrics"] = numbers
        return {"value": value, "weight": weight}

    def train_privately(
        self, train: Callable[..., Any], data: Any, context: State
    ) -> dict[str, Any]:
        """Whatever is sent shares the clip and gets noise, so only the parameters are."""
        changes, _ = self._changes(train, _tensors(data), context["model"])
        for field, weight in self.template.weights.items():
            if not weight.is_parameter and changes.pop(field).any():
                raise InputError(
                    f'train changed the buffer "{weight.names[0]}", which a private job cannot '
                    "average: use GroupNorm, or BatchNorm in eval() or without running statistics"
                )
        return {"value": {"changes": changes}, "weight": 1.0}

    def evaluate(self, evaluate: Callable[..., Any], data: Any, context: State) -> dict[str, Any]:
        data = _tensors(data)
        weight = float(self.weigh(data))
        model, _ = self.template.build(context["model"])
        model.eval()
        with torch.no_grad():
            metrics = evaluate(model, data)
        return {"value": _numbers("evaluate", metrics, weight), "weight": weight}

    def _changes(
        self, train: Callable[..., Any], data: Any, arrays: Arrays
    ) -> tuple[dict[str, Any], Any]:
        model, given = self.template.build(arrays)
        versions = {field: tensor._version for field, tensor in given.items()}
        model.train()
        with torch.enable_grad():
            metrics = train(model, data)

        tensors = model.state_dict(keep_vars=True)
        changes = {}
        for field, weight in self.template.weights.items():
            tensor = tensors[weight.names[0]]
            if weight.is_trained or not weight.is_parameter:
                changes[field] = _change(weight, arrays[field], tensor).numpy()
            elif tensor is not given[field] or tensor._version != versions[field]:
                raise InputError(
                    f'train changed "{weight.names[0]}", which was frozen when the job was made'
                )
        return changes, metrics


def _change(weight: Weight, array: Any, tensor: torch.Tensor) -> torch.Tensor:
    before = torch.as_tensor(array)
    after = tensor.detach().cpu()
    if after.shape != before.shape:
        raise InputError(
            f'train changed the shape of "{weight.names[0]}" from {list(before.shape)} to '
            f"{list(after.shape)}"
        )
    if not weight.dtype.is_floating_point:
        return (after.long() - before.long()).double()
    before = before.to(weight.dtype).to(weight.stored_dtype)  # As the client got it.
    change = after.to(weight.stored_dtype) - before
    # A mask may hold infinities, whose difference is NaN.
    return change if weight.is_parameter else change.masked_fill_(after == before, 0)


def _tensors(data: Any) -> Any:
    """Copies, as the kernels' bits may depend on where in a shard the data lay."""
    if isinstance(data, dict):
        return {name: _tensors(each) for name, each in data.items()}
    if isinstance(data, (tuple, list)):
        return type(data)(map(_tensors, data))
    if not isinstance(data, (np.ndarray, np.generic)) or np.ma.isMaskedArray(data):
        return data
    if data.dtype.name == "bfloat16":
        return torch.tensor(data.astype(np.float32), dtype=torch.bfloat16)
    return torch.tensor(data) if data.dtype.kind in "biufc" else data


def _lengths(data: Any) -> Iterator[int]:
    if isinstance(data, (dict, tuple)):
        for each in data.values() if isinstance(data, dict) else data:
            yield from _lengths(each)
    elif isinstance(data, list) or getattr(data, "shape", None):
        yield len(data)


def _count_examples(data: Any) -> int:
    lengths = set(_lengths(data)) or {1}
    if len(lengths) > 1:
        raise InputError(
            f"the client's arrays have the lengths {sorted(lengths)}, so the number of its "
            "examples is unclear; give fedavg a `weight` function"
        )
    return lengths.pop()


def _numbers(function: str, metrics: Any, weight: float) -> dict[str, Any]:
    if not isinstance(metrics, Mapping):
        raise InputError(f"{function} must give a dict of metrics, not {type(metrics).__name__}")
    numbers = {}
    for name, metric in metrics.items():
        try:
            number = torch.as_tensor(metric, dtype=torch.float64).detach().cpu().numpy()
        except (TypeError, ValueError) as error:
            raise InputError(f'{function}\'s metric "{name}" is no number: {metric!r}') from error
        # The mean over no examples is NaN, and counts for nothing.
        numbers[name] = number if weight else np.zeros_like(number)
    return numbers


@dataclass(frozen=True)
class _Server:
    trained: list[str]
    make_optimizer: MakeOptimizer | None

    def update(self, state: State, mean: State) -> tuple[State, Any]:
        model, changes = dict(state["model"]), dict(mean["changes"])
        new_state: dict[str, Any] = {"model": model}
        if self.make_optimizer is not None:
            parameters, new_state["optimizer"] = _optimize(
                self.make_optimizer,
                state["optimizer"],
                {field: model[field] for field in self.trained},
                {field: changes.pop(field) for field in self.trained},
            )
            model.update(parameters)
        for field, change in changes.items():
            old = model[field]
            if old.dtype.kind != "f":
                change = np.rint(change).astype(np.int64)
            model[field] = (old + change).astype(old.dtype, copy=False)
        return new_state, mean.get("metrics", ())


def _optimize(
    make_optimizer: MakeOptimizer, state: State, arrays: Arrays, changes: Arrays
) -> tuple[Arrays, State]:
    """One step of a new optimizer that is given the last one's state."""
    parameters = {field: torch.tensor(array, requires_grad=True) for field, array in arrays.items()}
    optimizer = make_optimizer(list(parameters.values()))
    for field, parameter in parameters.items():
        parameter.grad = -torch.as_tensor(changes[field])
        if state["steps"] and field in state.get("slots", ()):
            slots = state["slots"][field]
            optimizer.state[parameter] = {name: torch.tensor(slots[name]) for name in slots}
    optimizer.step()

    new_state: dict[str, Any] = {"steps": np.int64(state["steps"] + 1)}
    for field, parameter in parameters.items():
        for name, slot in optimizer.state[parameter].items():
            if not isinstance(slot, torch.Tensor):
                raise InputError(f'the server optimizer\'s state "{name}" is no tensor')
            new_state.setdefault("slots", {}).setdefault(field, {})[name] = slot.numpy()
    return {field: each.detach().numpy() for field, each in parameters.items()}, new_state


def _unused_optimizer_state(make_optimizer: MakeOptimizer, arrays: Arrays) -> State:
    """An optimizer makes its slots in its first step, so one is taken to learn their types."""
    zeros = {field: np.zeros_like(array) for field, array in arrays.items()}
    _, state = _optimize(make_optimizer, {"steps": 0}, arrays, zeros)
    return {**state, "steps": np.int64(0)}


def _without_optimizer(state: State) -> State:
    return {"model": state["model"]}


def _report(state: State, metrics: Metrics) -> tuple[State, Metrics]:
    return state, metrics
