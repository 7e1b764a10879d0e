"""Answers the runtime: loads parts, makes their calls, and says why one failed."""

from __future__ import annotations

import ctypes
import faulthandler
import gc
import io
import os
import sys
from typing import TYPE_CHECKING

from .. import _call
from . import bridge
from .code import Code
from .failures import explain

if TYPE_CHECKING:
    from .generators import Generators
    from .part import Part


class Server:
    """Its `load`, `bind` and `call` are the runtime's callbacks, and so must not raise."""

    handle: int
    generators: Generators
    part: Part

    def __init__(self, folder: str, files: list[str]) -> None:
        self.code = Code(folder)
        self.files = sorted(set(files))
        self.parts: dict[int, Part] = {}
        self.index = int(os.environ["FEDCAST_CHILD_INDEX"])
        self.round = 0
        self.count = 1

    def import_files(self) -> None:
        """All at once and in one order, so that what they draw is the same in every child."""
        from .generators import Generators

        self.generators = Generators(self.handle)
        self.code.open(self.generators.adopt_torch)
        with self.generators.importing():
            for file in self.files:
                self.code.load(file)
        self.generators.adopt_seeded(self.code.global_values())

    def load(
        self, handle: int, results: int, type: bytes, file: bytes, name: bytes, shard: bytes | None
    ) -> int:
        self.handle = handle
        _call.provide = None
        try:
            # Imported only now, so that the lack of NumPy is told like that of any package.
            from .part import Part

            if not self.parts:
                self.import_files()
            module = self.code.modules[os.fsdecode(file)]
            function = self.code.find(module, name.decode())
            shard_function = self.code.find(module, shard.decode()) if shard else None
            self.parts[results] = Part(handle, results, name, function, shard_function)
            for package, version in self.code.versions(b"bfloat16" in type):
                bridge.add_version(handle, package.encode(), version.encode())
            gc.freeze()  # Later collections then skip all that was imported.
            return bridge.OK
        except BaseException as error:
            # Children load side by side, and one traceback of a faulty file is enough.
            return self.fail(error, "loading the job" if self.index == 0 else None)
        finally:
            flush()

    def bind(self, results: int, argument_count: int, round: int) -> int:
        try:
            self.round = round
            self.part = self.parts[results]
            self.part.bind(argument_count)
            _call.provide = self.describe_call
            return bridge.OK
        except BaseException as error:
            return self.fail(error, "reading the arguments")

    def call(self, first: int, count: int) -> int:
        part = self.part
        self.count = count
        status = bridge.OK
        try:
            self.generators.seed()
            self.generators.restart_seeded(self.round, part.name)
            if count == 1:
                part.call(first)
            else:
                part.call_shard(first, count)
        except BaseException as error:
            status = self.fail(error, self.name_call())
        try:
            if part.views.lent:
                part.views.take_back()
            flush()
        except BaseException:
            os.abort()  # The next call might see what this one wrote.
        return status

    def drop_views(self) -> None:
        for part in self.parts.values():
            part.views.drop_idle()

    def client_id(self, index: int) -> str | None:
        size = ctypes.c_size_t()
        address = bridge.client_id(self.handle, index, size)
        if not address:
            return None
        return ctypes.string_at(address, size.value).decode(errors="surrogateescape")

    def describe_call(self) -> _call.Call:
        seed = bridge.seed(self.handle, 0)
        if self.count == 1:
            return _call.Call(self.client_id(0), self.round, seed, self.index)
        ids = tuple(id for i in range(self.count) if (id := self.client_id(i)) is not None)
        seeds = tuple(bridge.seed(self.handle, i) for i in range(self.count))
        return _call.Call(None, self.round, seed, self.index, ids, seeds)

    def name_call(self) -> str:
        if self.count > 1:
            return f"the shard function, whose {self.count} calls are now made one by one"
        id = self.client_id(0)
        return f"round {self.round}" + ("" if id is None else f", client {id!r}")

    def fail(self, error: BaseException, occasion: str | None) -> int:
        status, cause = explain(error, occasion, self.code)
        bridge.set_cause(self.handle, cause.replace("\0", "\\0").encode(errors="backslashreplace"))
        return status


def flush() -> None:
    """This process is killed, not asked to exit."""
    try:  # noqa: SIM105, as suppress() would double the cost.
        sys.stdout.flush()
    except Exception:
        pass  # The log is closed, or users' code has put something else there.


def main(arguments: list[str]) -> None:
    greeting, folder, mode, *files = arguments
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(line_buffering=True, errors="backslashreplace")
    faulthandler.enable()
    if mode != "debug":
        sys.breakpointhook = lambda *args, **kwargs: None
    del sys.argv[1:]
    server = Server(folder, files)
    callbacks = bridge.Callbacks(
        bridge.Load(server.load),
        bridge.Bind(server.bind),
        bridge.MakeCall(server.call),
        bridge.DropViews(server.drop_views),
    )
    bridge.serve(greeting.encode(), os.fsencode(folder), ctypes.byref(callbacks))
    sys.exit("fedcast-host.so is of another release of fedcast")
