"""One computation: its functions, between the readers of its arguments and its result's writer."""

from __future__ import annotations

from typing import Any, Callable

from . import bridge
from .reading import ReadRow, row_reader
from .views import Views
from .writing import writer


class Part:
    def __init__(
        self,
        handle: int,
        results: int,
        name: bytes,
        function: Callable[..., Any],
        shard_function: Callable[..., Any] | None,
    ) -> None:
        self.handle, self.name = handle, name
        self.function, self.shard_function = function, shard_function
        self.write = writer(handle, bridge.Column(results)).write
        self.views = Views(handle)
        self.columns: list[bridge.Column] = []
        self.readers: list[tuple[ReadRow, bool]] = []  # And whether all calls share row 0.

    def bind(self, count: int) -> None:
        arguments = [bridge.Argument() for _ in range(count)]
        for index, argument in enumerate(arguments):
            bridge.get_argument(self.handle, index, argument)
        if len(self.columns) != count:
            self.columns = [bridge.Column(argument.column) for argument in arguments]
        self.readers = [
            (row_reader(column, argument, self.views), argument.shared)
            for column, argument in zip(self.columns, arguments)
        ]

    def call(self, row: int) -> None:
        self.write(self.function(*[read(0 if shared else row) for read, shared in self.readers]))

    def call_shard(self, first: int, count: int) -> None:
        assert self.shard_function
        rows = range(first, first + count)
        arguments = [read(0) if shared else list(map(read, rows)) for read, shared in self.readers]
        results = self.shard_function(*arguments)
        if hasattr(results, "keys") or len(results) != count:
            raise ValueError(f"a shard function must return a result for each of its {count} calls")
        for result in results:
            self.write(result)
