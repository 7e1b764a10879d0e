"""The job's code: importing it, what it may import of fedcast, and the versions that it runs on."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import re
import sys
import types
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Callable

from .. import _call
from .failures import Mistake

# Those whose releases change results, each with the modules whose import brings it in.
_NUMERICAL_PACKAGES = {
    "numpy": ["numpy"],
    "torch": ["torch"],
    "jax": ["jax"],
    "jaxlib": ["jax"],
    "scipy": ["scipy", "sklearn"],
    "scikit-learn": ["sklearn"],
    "pandas": ["pandas"],
    "flwr": ["flwr"],
    "tensorflow": ["tensorflow"],
}


class _AfterImport:
    """A finder that has `action` run once the module `name` has been imported."""

    def __init__(self, name: str, action: Callable[[Any], None]) -> None:
        self.name, self.action = name, action
        self.is_searching = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name != self.name or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        if spec is None or spec.loader is None:
            return spec
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_act(module: types.ModuleType) -> None:
            execute(module)
            if module.__name__ == self.name:
                self.action(module)

        loader.exec_module = execute_and_act
        return spec


def offer_fedcast() -> None:
    """The real package, if there is one, finds our `_call` in place of its own."""
    sys.modules["fedcast._call"] = _call
    spec = importlib.util.find_spec("fedcast")
    if spec is None or spec.origin is None:
        stand_in = sys.modules["fedcast"] = types.ModuleType("fedcast")
        vars(stand_in).update(call=_call.call, Call=_call.Call, _call=_call)


def _version(package: str, module: str) -> str | None:
    version = getattr(sys.modules.get(module), "__version__", None)
    if version is None:
        from importlib import metadata

        try:
            version = metadata.version(package)
        except metadata.PackageNotFoundError:
            return None
    return re.sub(r"[\s,]", "_", str(version))


class Code:
    """The folder in which the runtime has unpacked the job's files."""

    def __init__(self, folder: str) -> None:
        self.folder = os.path.realpath(folder)
        self.modules: dict[str, types.ModuleType] = {}
        self.named: set[str] = set()

    def open(self, on_torch: Callable[[Any], None]) -> None:
        sys.path.insert(0, self.folder)
        offer_fedcast()
        if "torch" in sys.modules:
            on_torch(sys.modules["torch"])
        sys.meta_path.insert(0, _AfterImport("torch", on_torch))
        for path in Path(self.folder).rglob("*.py"):
            statements = re.findall(rb"(?m)^[ \t]*(?:import|from) [\w., ]+", path.read_bytes())
            self.named.update(re.findall(r"\w+", b" ".join(statements).decode()))

    def has(self, module: str) -> bool:
        """Whether the module would be the job's own, so that no other worker has it either."""
        top = os.path.join(self.folder, module.partition(".")[0])
        return os.path.isdir(top) or os.path.exists(top + ".py")

    def load(self, file: str) -> None:
        name, path = os.path.splitext(file)[0], os.path.join(self.folder, file)
        module = sys.modules.get(name)
        if module is None or getattr(module, "__file__", None) != path:
            loader = importlib.machinery.SourceFileLoader(name, path)
            spec = importlib.util.spec_from_file_location(name, path, loader=loader)
            assert spec
            module = importlib.util.module_from_spec(spec)
            sys.modules.setdefault(name, module)
            loader.exec_module(module)
        self.modules[file] = module

    def global_values(self) -> Iterator[Any]:
        """Of the job's own modules."""
        for module in [*self.modules.values(), *sys.modules.values()]:
            names = vars(module) if type(module) is types.ModuleType else {}
            if str(names.get("__file__")).startswith(self.folder + os.sep):
                yield from names.values()

    def find(self, module: types.ModuleType, name: str) -> Callable[..., Any]:
        function: Callable[..., Any] | None = getattr(module, name, None)
        if not callable(function):
            raise Mistake(f'{os.path.basename(module.__file__ or "")} has no function "{name}"')
        return function

    def versions(self, has_bfloat16: bool) -> Iterator[tuple[str, str]]:
        """Also of what is imported only within a function."""
        yield "Python", "{}.{}".format(*sys.version_info)
        yield "glibc", str(os.confstr("CS_GNU_LIBC_VERSION")).split()[-1]  # For exp and log.
        for package, modules in _NUMERICAL_PACKAGES.items():
            if any(name in sys.modules or name in self.named for name in modules):
                version = _version(package, "sklearn" if package == "scikit-learn" else package)
                if version:
                    yield package, version
        if has_bfloat16:  # Without it, arguments come as float32.
            yield "ml_dtypes", _version("ml_dtypes", "ml_dtypes") or "none"
