"""The generators that a job's code made for itself, and that would pass from call to call."""

from __future__ import annotations

import hashlib
import random
import sys
from typing import Any

import numpy as np

# The package looks for generators with this module too, so it must not load the bridge.


def is_generator(value: Any) -> bool:
    class_, torch = type(value), sys.modules.get("torch")
    own = (random.Random, np.random.Generator, np.random.RandomState)
    if issubclass(class_, own):
        return not issubclass(class_, random.SystemRandom)
    return torch is not None and class_ is torch.Generator


def global_place(generator: Any) -> tuple[str, str] | None:
    """The module and name of one that functions such as `random.randint` are methods of."""
    places = ("random", "_inst"), ("numpy.random.mtrand", "_rand"), ("torch", "default_generator")
    for module, name in places:
        if getattr(sys.modules.get(module), name, None) is generator:
            return module, name
    return None


class Seeded:
    """Starts a generator anew, from where it once stood and from what a call adds."""

    def __init__(self, generator: Any) -> None:
        self.generator = generator
        if isinstance(generator, random.Random):
            self.origin = generator.randbytes(32)
        elif isinstance(generator, (np.random.Generator, np.random.RandomState)):
            self.origin = generator.bytes(32)
        else:
            self.origin = hashlib.sha256(bytes(generator.get_state().tolist())).digest()

    def restart(self, occasion: bytes) -> None:
        generator = self.generator
        seed = int.from_bytes(hashlib.sha256(self.origin + occasion).digest(), "little")
        if isinstance(generator, random.Random):
            generator.seed(seed)
        elif isinstance(generator, np.random.Generator):
            bits: Any = generator.bit_generator
            bits.state = type(bits)(seed).state
        elif isinstance(generator, np.random.RandomState):
            bits = generator._bit_generator
            generator.set_state({**type(bits)(seed).state, "has_gauss": 0, "gauss": 0.0})
        else:
            generator.manual_seed(seed % 2**63)
