"""The privacy that was spent on the states that this process's runs have given.

A state's file brings its ledger, and a value has no place for one. Yet `server=results.state` must
not begin the budget anew, so such states are known by their content.
"""

from __future__ import annotations

import hashlib
from typing import Any

import numpy as np

from ._from_c import from_c
from ._library import Handle

_ledgers: dict[bytes, bytes] = {}


def _add(digest: Any, value: Any) -> None:
    if isinstance(value, (dict, tuple, list)):
        for field in value.values() if isinstance(value, dict) else value:
            _add(digest, field)
        return
    array = np.asarray(value)
    digest.update(repr(array.tolist()).encode() if array.dtype == object else array.tobytes())


def _key(state: Any) -> bytes:
    digest = hashlib.sha256()
    _add(digest, state)
    return digest.digest()


def note(state: Any, ledger: bytes | None, first_state: Handle | None) -> None:
    """A state that is still the first tells nothing, and to give it again is to begin again."""
    if ledger and (key := _key(state)) not in (_key(()), _key(from_c(first_state))):
        _ledgers[key] = ledger


def of(state: Handle) -> bytes | None:
    return _ledgers.get(_key(from_c(state))) if _ledgers else None
