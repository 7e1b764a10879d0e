"""A PyTorch module apart from its weights, from which each client gets a module of its own."""

from __future__ import annotations

import copy
import io
import pickle
import re
import types
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ._child.seeded import is_generator
from ._exceptions import InputError

Arrays = Mapping[str, Any]

# What clients may share, as pickle would store it by name.
_CODE = (type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType)


def _is_shared(value: Any) -> bool:
    """A child restarts a generator for each call, while each copy of it would draw the same."""
    return isinstance(value, _CODE) or is_generator(value)


@dataclass(frozen=True)
class Weight:
    """A parameter or persistent buffer. One that is tied has several names."""

    names: tuple[str, ...]
    dtype: torch.dtype
    stride: tuple[int, ...]
    is_parameter: bool
    is_trained: bool

    @property
    def field(self) -> str:
        """Its name in the state, without the characters that a type's notation reserves."""
        return re.sub(r"[<>=,%\x00-\x1f]", lambda match: f"%{ord(match[0]):02X}", self.names[0])

    @property
    def stored_dtype(self) -> torch.dtype:
        """Half precision would round away a mean of small changes."""
        return torch.float32 if self.dtype in (torch.float16, torch.bfloat16) else self.dtype

    def tensor(self, array: Any) -> torch.Tensor:
        """A copy in torch's own memory: the kernels' bits may depend on its alignment."""
        source = torch.as_tensor(array)
        tensor = torch.empty_strided(source.shape, self.stride, dtype=self.dtype, device="cpu")
        return tensor.copy_(source)


def weights_of(model: torch.nn.Module) -> list[tuple[Weight, torch.Tensor]]:
    """The tensors of the model's state_dict, each once."""
    own = {id(tensor) for tensor in (*model.parameters(), *model.buffers())}
    tensors: dict[int, torch.Tensor] = {}
    names: dict[int, list[str]] = {}
    for name, tensor in model.state_dict(keep_vars=True).items():
        if id(tensor) not in own:
            raise InputError(f'the model\'s "{name}" is neither a parameter nor a buffer')
        if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
            raise InputError(f'the model\'s "{name}" is no plain tensor: {type(tensor).__name__}')
        if tensor.is_complex() or tensor.layout != torch.strided:
            raise InputError(f'the model\'s "{name}" is complex or sparse, not real and dense')
        tensors[id(tensor)] = tensor
        names.setdefault(id(tensor), []).append(name)

    first_at: dict[int, str] = {}
    weights = []
    for key, tensor in tensors.items():
        name = names[key][0]
        if tensor.numel() and first_at.setdefault(tensor.data_ptr(), name) != name:
            raise InputError(
                f'the model\'s "{first_at[tensor.data_ptr()]}" and "{name}" are two tensors in the '
                "same memory; tie weights by assigning the parameter itself"
            )
        is_parameter = isinstance(tensor, torch.nn.Parameter)
        stride = torch.empty_like(tensor).stride()
        is_trained = is_parameter and tensor.requires_grad
        weight = Weight(tuple(names[key]), tensor.dtype, stride, is_parameter, is_trained)
        weights.append((weight, tensor))
    return weights


def arrays_of(model: torch.nn.Module) -> dict[str, np.ndarray[Any, Any]]:
    """They may share the model's memory."""
    return {
        weight.field: tensor.detach().to("cpu", weight.stored_dtype).numpy()
        for weight, tensor in weights_of(model)
    }


class _Pickler(pickle.Pickler):
    """Writes a module's structure, with its weights, other tensors and code as places in lists."""

    def __init__(
        self, file: io.BytesIO, model: torch.nn.Module, weights: list[torch.Tensor]
    ) -> None:
        super().__init__(file, protocol=5)
        self.parts = {id(part) for part in (*model.modules(), *weights)}
        self.places = {id(tensor): place for place, tensor in enumerate(weights)}
        self.others: list[Any] = []

    def persistent_id(self, value: Any) -> int | None:
        # A tensor's own pickle holds an address, and a set's depends on the process.
        is_unstable = isinstance(value, torch.Tensor) or isinstance(value, set) and value
        if not is_unstable and not _is_shared(value):
            return None
        if id(value) not in self.places:
            self.refuse_closure(value)
            self.places[id(value)] = len(self.places)
            self.others.append(value)
        return self.places[id(value)]

    def refuse_closure(self, value: Any) -> None:
        cells = value.__closure__ if isinstance(value, types.FunctionType) else None
        if any(id(cell.cell_contents) in self.parts for cell in cells or ()):
            raise InputError(
                f"the model holds the function {value.__qualname__}, which refers to a part of the "
                "model and would go on doing so in a client's copy; make it a method"
            )


class Template:
    """Builds copies of a model, several times as fast as copy.deepcopy does."""

    def __init__(self, model: torch.nn.Module) -> None:
        found = weights_of(model)
        file = io.BytesIO()
        pickler = _Pickler(file, model, [tensor for _, tensor in found])
        pickler.dump(model)
        self.weights = {weight.field: weight for weight, _ in found}
        self._structure = file.getvalue()
        self._others = [
            other.detach().cpu() if isinstance(other, torch.Tensor) else other
            for other in pickler.others
        ]

    def build(self, arrays: Arrays) -> tuple[torch.nn.Module, dict[str, torch.Tensor]]:
        """A module that shares nothing but code with any other, and its weights by field."""
        tensors = {}
        for field, weight in self.weights.items():
            tensor = weight.tensor(arrays[field])
            if weight.is_parameter:
                tensor = torch.nn.Parameter(tensor, weight.is_trained)
            tensors[field] = tensor
        others = (each if _is_shared(each) else copy.deepcopy(each) for each in self._others)
        unpickler = _Unpickler(io.BytesIO(self._structure), [*tensors.values(), *others])
        return unpickler.load(), tensors


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, places: list[Any]) -> None:
        super().__init__(file)
        self.places = places

    def persistent_load(self, place: int) -> Any:
        return self.places[place]
