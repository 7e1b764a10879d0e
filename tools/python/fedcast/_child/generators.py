"""Starts the global generators of `random`, NumPy and torch anew for each call."""

from __future__ import annotations

import contextlib
import ctypes
import random
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from . import bridge, seeded

_WORDS = 624  # In the state of a Mersenne Twister, which all three are.
_STANDARD, _NUMPY, _TORCH, _FIRST_OTHER = range(4)  # The streams of fc_bridge_fill.

# torch's CPU generator, as its get_state gives it.
_TORCH_STATE_BYTES, _TORCH_WORDS_OFFSET = 5056, 24


def _locate(words: tuple[int, ...], position: int, start: int, size: int) -> bridge.Twister:
    """Where the words of a state lie in `size` bytes, with their position before or after them."""
    held = ctypes.string_at(start, size)
    as_words = np.array(words, np.uint32).tobytes()
    as_position = np.intc(position).tobytes()
    at = held.find(as_position + as_words)
    if at >= 0:
        return bridge.Twister(start + at + len(as_position), start + at)
    at = held.find(as_words + as_position)
    if at >= 0:
        return bridge.Twister(start + at, start + at + len(as_words))
    return bridge.Twister()


class Generators:
    def __init__(self, handle: int) -> None:
        self.handle = ctypes.c_void_p(handle)
        self.torch: Any = None
        self.of_modules: list[np.random.Generator] = []
        self.seeded: list[seeded.Seeded] = []
        self.next_stream = _FIRST_OTHER

        self.standard: Any = vars(random)["_inst"]
        *words, position = self.standard.getstate()[1]
        standard = _locate(tuple(words), position, id(self.standard), self.standard.__sizeof__())
        self.numpy: Any = vars(np.random.mtrand)["_rand"]
        self.twister = self.numpy._bit_generator
        state = self.twister.state["state"]
        address = self.twister.ctypes.state_address
        numpy = _locate(tuple(state["key"]), state["pos"], address, 4 * (_WORDS + 1))
        bridge.set_twisters(handle, standard, numpy)
        self.are_located = bool(standard.words and numpy.words)

        # Where SeedSequence, and so default_rng(), gets entropy if it is given no seed.
        vars(np.random.bit_generator)["randbits"] = self.draw_bits

    def words(self, stream: int, count: int = _WORDS) -> npt.NDArray[np.uint32]:
        words = (ctypes.c_uint32 * count)()
        bridge.fill(self.handle, stream, words, count)
        return np.frombuffer(memoryview(words), np.uint32)

    def draw_bits(self, bits: int) -> int:
        self.next_stream += 1
        words = self.words(self.next_stream - 1, (bits + 255) // 256 * 8)
        return int.from_bytes(words.tobytes(), "little") % (1 << bits)

    def seed(self) -> None:
        self.next_stream = _FIRST_OTHER
        self.standard.gauss_next = None
        if bridge.seed_twisters(self.handle):
            self.numpy.seed(0)  # Drops the normal variate that it may have kept for later.
            bridge.seed_twisters(self.handle)
        if not self.are_located or self.numpy._bit_generator is not self.twister:
            self.seed_by_methods()
        if self.torch:
            self.seed_torch()
        for generator in self.of_modules:
            generator.bit_generator.state = np.random.PCG64().state

    def seed_by_methods(self) -> None:
        """Slower, with the same draws."""
        random.setstate((3, (*self.words(_STANDARD).tolist(), _WORDS), None))
        words = self.words(_NUMPY)
        if isinstance(self.numpy._bit_generator, np.random.MT19937):
            self.numpy.set_state(("MT19937", words, _WORDS))
        else:
            np.random.seed(words)

    def seed_torch(self) -> None:
        words = self.words(_TORCH, _WORDS + 8)
        seed = int(words[-2:].view(np.uint64)[0]) >> 1
        generator = self.torch.default_generator
        generator.manual_seed(seed)  # This uses only 32 bits.
        state = generator.get_state()
        if state.numel() == _TORCH_STATE_BYTES:
            wide = words[:_WORDS].astype(np.uint64).tobytes()
            ctypes.memmove(state.data_ptr() + _TORCH_WORDS_OFFSET, wide, len(wide))
            generator.set_state(state)
        if self.torch.version.cuda or getattr(self.torch.version, "hip", None):
            self.torch.cuda.manual_seed_all(seed)

    def adopt_seeded(self, values: Iterable[Any]) -> None:
        """Those among the values that `seed` would leave as the last call left them."""
        found = {id(each): each for each in values if seeded.is_generator(each)}
        self.seeded = [
            seeded.Seeded(each)
            for each in found.values()
            if not seeded.global_place(each) and each not in self.of_modules
        ]

    def restart_seeded(self, round: int, function: bytes) -> None:
        for each in self.seeded:
            each.restart(b"%d %d %s" % (bridge.seed(self.handle, 0), round, function))

    def adopt_torch(self, torch: Any) -> None:
        """Also in the middle of a call, if that is where it is first imported."""
        self.torch = torch
        self.seed_torch()

    @contextlib.contextmanager
    def importing(self) -> Iterator[None]:
        """Every child imports with the same draws. What a module makes with an unseeded
        default_rng() is one more global generator."""
        make = np.random.default_rng
        is_importing = True

        def default_rng(seed: Any = None) -> np.random.Generator:
            generator = make(seed)
            if seed is None and is_importing:
                self.of_modules.append(generator)
            return generator

        self.seed()
        self.next_stream = _FIRST_OTHER
        vars(np.random)["default_rng"] = default_rng
        try:
            yield
        finally:
            is_importing = False
            vars(np.random)["default_rng"] = make
