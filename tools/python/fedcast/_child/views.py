"""Gives each call arrays of its own: copies if they are small, and otherwise private mappings."""

from __future__ import annotations

import gc
import sys
import weakref
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from . import bridge

Array = npt.NDArray[Any]

LEAST_VIEW_BYTES = 256 << 10  # Below this, a copy costs less than a mapping.

# Each child would hold all of a large context of small tensors, so its arrays are mapped from a
# lower size on. That rises with the context, since a process may have only so many mappings.
_LARGE_VALUE_BYTES = 4 << 20
_LEAST_VIEW_BYTES_IN_LARGE_VALUE = 8 << 10
_MOST_SMALL_VIEWS = 20_000

# The last bits of MKL's results depend on where an array starts, so torch gets the same every time.
_ALIGNMENT = 64


class _Place(NamedTuple):
    file: int
    offset: int
    size: int


class _Loan(NamedTuple):
    root: weakref.ref[Array]  # The base of every array that shows this memory.
    address: int
    place: _Place
    is_shared: bool


def _address(array: Array) -> int:
    address: int = array.__array_interface__["data"][0]
    return address


def _aligned_copy(array: Array) -> Array:
    room = np.empty(array.nbytes + _ALIGNMENT, np.uint8)
    copy: Array = np.ndarray(array.shape, array.dtype, room, -_address(room) % _ALIGNMENT)
    copy[...] = array
    return copy


class Views:
    """Those of one part. A context's mappings serve call after call, unless one keeps them."""

    def __init__(self, handle: int) -> None:
        self.handle = handle
        self.lent: list[_Loan] = []
        self.idle: dict[_Place, int] = {}

    def private(self, array: Array, argument: bridge.Argument) -> Array:
        """A writable array with the content of one that lies in the argument's file."""
        is_for_torch = "torch" in sys.modules
        least = LEAST_VIEW_BYTES
        if argument.value_bytes >= _LARGE_VALUE_BYTES:
            spread = argument.value_bytes // _MOST_SMALL_VIEWS
            least = min(least, max(_LEAST_VIEW_BYTES_IN_LARGE_VALUE, spread))
        if array.nbytes < least:
            return _aligned_copy(array) if is_for_torch else array.copy()
        place = _Place(argument.file, _address(array) - argument.mapping, array.nbytes)
        if is_for_torch and place.offset % _ALIGNMENT:
            return _aligned_copy(array)
        address = self.idle.pop(place, None) or bridge.map_view(*place)
        if not address:
            raise MemoryError("cannot map an argument")
        root = np.frombuffer(bridge.memory(address, place.size, writable=True), array.dtype)
        self.lent.append(_Loan(weakref.ref(root), address, place, argument.shared))
        return root.reshape(array.shape)

    def drop_idle(self) -> None:
        for place, address in self.idle.items():
            bridge.unmap_view(address, place.size)
        self.idle.clear()

    def take_back(self) -> None:
        """After a call. What it has kept becomes a copy, and lasts as long as it is kept."""
        self.drop_idle()
        if any(loan.root() is not None for loan in self.lent):
            gc.collect()  # It may be kept by nothing but a cycle.
        for root, address, place, is_shared in self.lent:
            kept = root()
            if kept is not None:
                bridge.detach_view(address, place.size)
                weakref.finalize(kept, bridge.unmap_view, address, place.size)
            elif is_shared and place not in self.idle:
                bridge.restore_view(self.handle, address, place.size)
                self.idle[place] = address
            else:
                bridge.unmap_view(address, place.size)
        self.lent.clear()
