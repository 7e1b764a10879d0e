"""Functions as bytes that are the same in every process, since a run's identity rests on them.

cloudpickle takes functions and classes apart. Its own bytes also hold paths, line numbers, random
ids, addresses and the order of hashes, so Python's slower pickler writes the pieces without those.
"""

from __future__ import annotations

import contextlib
import dis
import functools
import hashlib
import importlib.util
import io
import linecache
import operator
import pickle
import sys
import sysconfig
import types
import typing
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ._child import seeded
from ._exceptions import InputError

cloudpickle: Any = import_module("cloudpickle")

PROTOCOL = 4
_CANNOT_PICKLE = (TypeError, AttributeError, ValueError, RecursionError, pickle.PicklingError)
_CachedFunction = type(functools.cache(len))
_MODULE_PLACE = {"__builtins__", "__cached__", "__file__", "__loader__", "__path__", "__spec__"}


@functools.cache
def _holds_installed_packages(folder: Path) -> bool:
    is_standard = folder.is_relative_to(Path(sysconfig.get_path("stdlib")).resolve())
    is_site = bool({"site-packages", "dist-packages"} & set(folder.parts))
    return is_standard or is_site or any(folder.glob("*.dist-info"))


def _is_users_file(name: str, file: str | None) -> bool:
    """Whether a module is the user's own, and so must travel with the job."""
    if not file or not file.endswith(".py") or name.partition(".")[0] == __package__:
        return False
    parents = Path(file).resolve().parents
    depth = name.count(".") + (Path(file).stem == "__init__")
    return not _holds_installed_packages(parents[min(depth, len(parents) - 1)])


def _is_users_module(module: Any) -> bool:
    if not isinstance(module, types.ModuleType):
        return False
    about = vars(module)
    folder = next(iter(about.get("__path__") or ()), None)  # A package may have no file.
    file = about.get("__file__") or (folder and f"{folder}/__init__.py")
    return _is_users_file(module.__name__, file)


def _is_named_by_user(obj: Any) -> bool:
    """Whether its name would mean nothing to a child."""
    module = getattr(obj, "__module__", None) or ""
    return module == "__main__" or _is_users_module(sys.modules.get(module))


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


def _moved(code: types.CodeType, file: str, lines_before: int) -> types.CodeType:
    constants = tuple(
        _moved(each, file, lines_before) if isinstance(each, types.CodeType) else each
        for each in code.co_consts
    )
    first = max(code.co_firstlineno - lines_before, 1)
    return code.replace(co_filename=file, co_firstlineno=first, co_consts=constants)


def _source(function: types.FunctionType) -> list[str]:
    """A lambda has none, since its line may hold anything, such as the number of rounds."""
    code = function.__code__
    if code.co_name == "<lambda>":
        return []
    last = max(line or 0 for each in _codes(code) for _, line in dis.findlinestarts(each))
    return linecache.getlines(code.co_filename)[code.co_firstlineno - 1 : last]


def _submodules(function: types.FunctionType) -> list[types.ModuleType]:
    """Those that it reaches as attributes, such as scipy.special, which a child must import."""
    known = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        try:
            known[name] = cell.cell_contents
        except ValueError:  # It is yet to be assigned.
            continue
    found, at = {}, None
    for code in _codes(function.__code__):
        for step in dis.get_instructions(code):
            if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
                at = known.get(step.argval)
            elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(at, types.ModuleType):
                at = getattr(at, step.argval, None)
                if isinstance(at, types.ModuleType):
                    found[at.__name__] = at
            elif step.opname != "EXTENDED_ARG":
                at = None
    return list(found.values())


def _refuse_late_imports(function: types.FunctionType) -> None:
    for code in _codes(function.__code__):
        for step in dis.get_instructions(code):
            name = step.argval.partition(".")[0] if step.opname == "IMPORT_NAME" else ""
            if name in sys.modules:
                is_users = _is_users_module(sys.modules[name])
            else:
                spec = importlib.util.find_spec(name) if name else None
                is_users = spec is not None and _is_users_file(name, spec.origin)
            if is_users:
                raise InputError(
                    f"{function.__qualname__} imports your module {name} when it is called: import "
                    "it outside the function, so that it travels with the job"
                )


class _Call:
    """Is unpickled as the result of a call."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        self._reduced = function, arguments

    def __reduce__(self) -> Any:
        return self._reduced


def _reduce_tensor(torch: Any, tensor: Any) -> Any:
    """PyTorch names a tensor's storage by its address."""
    if tensor.numel():
        flat = tensor.detach().cpu().resolve_conj().resolve_neg().contiguous().reshape(-1)
        made = _Call(torch.from_numpy, flat.as_strided([len(flat)], [1]).view(torch.uint8).numpy())
        made = _Call(operator.methodcaller("view", tensor.dtype), made)
    else:
        made = _Call(functools.partial(torch.empty, dtype=tensor.dtype), 0)
    made = _Call(operator.methodcaller("reshape", tuple(tensor.shape)), made)
    made = _Call(operator.methodcaller("to", str(tensor.device), copy=True), made)
    return (
        operator.methodcaller("requires_grad_", tensor.requires_grad),
        (made,),
        vars(tensor) or None,
    )


def _reduce_cached(function: Any) -> Any:
    """Its cache starts empty."""
    decorator = _Call(functools.lru_cache, *function.cache_parameters().values())
    return operator.methodcaller("__call__", function.__wrapped__), (decorator,)


class _Pickler(pickle._Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, PROTOCOL)
        self._cloud = cloudpickle.Pickler(io.BytesIO(), PROTOCOL)
        self.dispatch_table = self._cloud.dispatch_table
        self._equals: dict[Any, Any] = {}
        self._registered: list[types.ModuleType] = []
        self.sources: dict[str, list[str]] = {}
        self.generators: dict[str, Any] = {}

    def dump(self, obj: Any) -> None:
        try:
            super().dump(obj)
        finally:
            for module in self._registered:
                cloudpickle.unregister_pickle_by_value(module)

    # Whether two equal constants are one object is up to the interpreter.
    def save(self, obj: Any, save_persistent_id: bool = True) -> None:
        if type(obj) in (str, bytes) or (isinstance(obj, np.dtype) and obj.kind in "biufc"):
            obj = self._equals.setdefault((type(obj), obj), obj)
        super().save(obj, save_persistent_id)  # type: ignore[misc]

    def memoize(self, obj: Any) -> None:
        if type(obj) not in (tuple, frozenset):
            super().memoize(obj)  # type: ignore[misc]

    def save_global(self, obj: Any, name: str | None = None) -> None:
        if _is_named_by_user(obj):
            raise pickle.PicklingError(f"{name or obj} can be pickled only by its name")
        super().save_global(obj, name)  # type: ignore[misc]

    def _take_by_value(self, module: Any) -> None:
        if _is_users_module(module) and (
            module.__name__ not in cloudpickle.list_registry_pickle_by_value()
        ):
            cloudpickle.register_pickle_by_value(module)
            self._registered.append(module)

    def _reduce_function(self, function: types.FunctionType) -> Any:
        reduced = self._cloud.reducer_override(function)
        if reduced is NotImplemented:
            return reduced
        make, (code, module_names, *others), (attributes, slots), *rest = reduced
        if not (function.__module__ or "").startswith(f"{__package__}."):
            _refuse_late_imports(function)
        lines = _source(function)
        file = (
            f"<{code.co_name.strip('<>')} {hashlib.sha256(repr(lines).encode()).hexdigest()[:8]}>"
        )
        self.sources[file] = lines
        for name in _MODULE_PLACE | {"__package__"}:
            module_names.pop(name, None)
        slots["_cloudpickle_submodules"] = _submodules(function)
        code = _moved(code, file, code.co_firstlineno - 1)
        return make, (code, module_names, *others), (attributes, slots), *rest

    def _reduce_class(self, class_: type) -> Any:
        reduced = self._cloud.reducer_override(class_)
        if reduced is NotImplemented or len(reduced) < 3:
            return reduced
        make, (*arguments, _random_id, extra), (attributes, slots), *rest = reduced
        attributes.pop("__firstlineno__", None)
        attributes.pop("__static_attributes__", None)
        attributes.pop("__slotnames__", None)  # Copying or pickling an instance adds it.
        return make, (*arguments, None, extra), (attributes, slots), *rest

    def reducer_override(self, obj: Any) -> Any:
        torch = sys.modules.get("torch")
        if seeded.is_generator(obj):
            if place := seeded.global_place(obj):
                return getattr, (_Call(import_module, place[0]), place[1])
            self.generators[f"_generator {len(self.generators)}"] = obj
        if type(obj) in (set, frozenset):
            return type(obj), (sorted(obj, key=lambda item: dumps(item)[0]),)
        if torch and type(obj) is torch.Tensor and obj.layout == torch.strided:
            return NotImplemented if obj.is_quantized else _reduce_tensor(torch, obj)
        if _is_users_module(obj):
            names = {name: vars(obj)[name] for name in vars(obj) if name not in _MODULE_PLACE}
            return types.ModuleType, (obj.__name__,), names
        if type(obj) is types.CodeType:
            make, parts = self._cloud.dispatch_table[types.CodeType](obj)
            named = (obj.co_filename if part == "<dynamic-code>" else part for part in parts)
            return make, tuple(named)
        if type(obj) is _CachedFunction and _is_named_by_user(obj):
            return _reduce_cached(obj)
        if type(obj) is typing.TypeVar:
            return typing.TypeVar, (obj.__name__,)
        if not isinstance(obj, (type, types.FunctionType)):
            return NotImplemented
        self._take_by_value(sys.modules.get(obj.__module__))
        return self._reduce_class(obj) if isinstance(obj, type) else self._reduce_function(obj)


def dumps(obj: Any) -> tuple[bytes, dict[str, list[str]]]:
    """The pickle of it and of the random generators that it holds, and the lines of its functions
    by the file names that it gives them."""
    file = io.BytesIO()
    pickler = _Pickler(file)
    pickler.dump((obj, pickler.generators))  # They are all known once their turn has come.
    return file.getvalue(), pickler.sources


def holds_any(function: Any, parts: Iterable[Any]) -> bool:
    """Whether one of those very objects would travel with the function."""
    pickler = _Pickler(io.BytesIO())
    with contextlib.suppress(*_CANNOT_PICKLE):  # dump_functions will tell.
        pickler.dump(function)
    return any(id(part) in pickler.memo for part in parts)  # type: ignore[attr-defined]


def dump_functions(functions: Mapping[str, Any]) -> bytes:
    """For `load_functions`. They are pickled together, and so go on sharing what they share."""
    try:
        pickled, sources = dumps(dict(functions))
    except _CANNOT_PICKLE as error:
        if len(functions) > 1:
            for name, function in functions.items():
                dump_functions({name: function})
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"{', '.join(functions)} uses something that cannot travel with the job: {error}"
        ) from error
    return dumps(sources)[0] + pickled


# The job's Python file.
LOADER = '''\
"""Written by fedcast. The job's functions are in functions.pickle."""

import linecache
import pickle
import sys
from pathlib import Path

if sys.version_info[:2] != {version}:
    raise ImportError("the job's functions need Python {version[0]}.{version[1]}")

with open(Path(__file__).with_name("functions.pickle"), "rb") as _file:
    for _name, _lines in pickle.load(_file)[0].items():
        linecache.cache[_name] = (0, None, _lines, _name)
    for _names in pickle.load(_file):  # A child restarts the generators that it finds here.
        globals().update(_names)
'''.format(version=tuple(sys.version_info[:2]))


def load_functions(pickled: bytes) -> dict[str, Any]:
    """Copies of the functions, as a child will have them."""
    file = io.BytesIO(pickled)
    for name, lines in pickle.load(file)[0].items():
        linecache.cache[name] = (0, None, lines, name)
    return dict(pickle.load(file)[0])
