"""Finding the types of a job's functions, by calling copies of them on a sample."""

from __future__ import annotations

import contextlib
import json
import random
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from . import _call, _notation, _pickling
from ._exceptions import InputError
from ._infer import conform, infer, placeholder
from ._job import Job
from ._library import Handle
from ._notation import Type, unnamed
from ._parts import Computation, Sql, Typed


class Sample(NamedTuple):
    type: Type
    value: Any


@contextlib.contextmanager
def naming(place: str, advice: str = "") -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}" + (f"; {advice}" if advice else "")) from None


@contextlib.contextmanager
def _as_in_a_child() -> Iterator[None]:
    """The trial draws the same every time, and leaves the caller's generators as they were."""
    torch = sys.modules.get("torch")
    before = random.getstate(), np.random.get_state(), torch and torch.get_rng_state()
    provided, _call.provide = _call.provide, lambda: _call.Call("sample", 1, 0)
    random.seed(0)
    np.random.seed(0)
    if torch:
        torch.default_generator.manual_seed(0)
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        _call.provide = provided
        random.setstate(before[0])
        np.random.set_state(before[1])
        if torch:
            torch.set_rng_state(before[2])


def _plain(value: Any) -> Any:
    if isinstance(value, (np.generic, np.ndarray)):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise InputError(f"a job file cannot hold a {type(value).__name__}")


def _identifier(name: str) -> str:
    return re.sub(r"[^\w.]|^\d", lambda found: f"_{ord(found[0]):x}_", name).replace(".", "__")


class Trial:
    """Holds a job's computations by name, such as "work" or "train.work"."""

    def __init__(self, computations: Mapping[str, Computation | None]) -> None:
        self._given = {name: each for name, each in computations.items() if each is not None}
        functions = {}
        for name, each in self._given.items():
            if not isinstance(each, (Sql, Typed)) and not callable(each):
                raise InputError(f"{name} must be a function, not a {type(each).__name__}")
            if not isinstance(each, Sql):
                functions[_identifier(name)] = each.function if isinstance(each, Typed) else each
        self._pickled = _pickling.dump_functions(functions) if functions else None
        self._copies = _pickling.load_functions(self._pickled) if self._pickled else {}

    def __contains__(self, name: str) -> bool:
        return name in self._given

    def stated_type(self, name: str) -> Type | None:
        given = self._given[name]
        with naming(name):
            if isinstance(given, Sql):
                return _notation.result_of(given.type)
            return _notation.parse(given.result) if isinstance(given, Typed) else None

    def call(self, name: str, arguments: list[Sample]) -> Any:
        copies = [conform(each.value, each.type) for each in arguments]
        try:
            with _as_in_a_child():
                return self._copies[_identifier(name)](*copies)
        except Exception as error:
            raise InputError(
                f"{name} failed on the sample, with {type(error).__name__}: {error}; "
                "fedcast.returns states its result's type without trying it"
            ) from error

    def entry(self, name: str, arguments: list[Sample], result: Type) -> dict[str, Any]:
        """The computation in the job file."""
        given = self._given[name]
        if isinstance(given, Sql):
            return {"type": given.type, "engine": "sql", "query": given.query}
        types = [each.type for each in arguments]
        parameter = unnamed(*types) if len(types) > 1 else "".join(map(str, types))
        return {
            "type": f"({parameter} -> {result})",
            "engine": "python",
            "file": "job.py",
            "include": ["functions.pickle"],
            "function": _identifier(name),
        }

    def add(
        self,
        to: dict[str, Any],
        name: str,
        arguments: list[Sample],
        type_of: Callable[[Any], Type] = infer,
    ) -> Sample:
        """Puts the computation under its key in `to`, and gives a result of it."""
        type_ = self.stated_type(name)
        if type_ is not None:
            result = Sample(type_, placeholder(type_))
        else:
            value = self.call(name, arguments)
            with naming(f"the result of {name} for the sample"):
                type_ = type_of(value)
                result = Sample(type_, conform(value, type_))
        to[name.rpartition(".")[2]] = self.entry(name, arguments, type_)
        return result

    def job(self, definition: Mapping[str, Any], server: Handle | None) -> Job:
        text = json.dumps({"format": 1, **definition}, indent=2, default=_plain)
        files = {"job.json": f"{text}\n".encode()}
        if self._pickled:
            files |= {"job.py": _pickling.LOADER.encode(), "functions.pickle": self._pickled}
        return Job._of_files(files, server)
