"""Where clients come from: files, Arrow streams, or Python's own values."""

from __future__ import annotations

import collections.abc
import contextlib
import ctypes
import itertools
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from . import _arrays, _containers, _library, _notation
from ._exceptions import InputError
from ._from_c import from_c
from ._infer import conform, infer, infer_sequence
from ._library import Handle, StrPath, c, encode
from ._notation import Struct, Type
from ._options import id_text
from ._task import Task
from ._to_c import to_c

_BATCH_ROWS = 2048

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

# Reading one of these again would silently give only the rest of its clients.
_begun: weakref.WeakSet[Any] = weakref.WeakSet()


def _is_read_once(source: Any) -> bool:
    return isinstance(source, Iterator) or hasattr(source, "read_next_batch")


def _paths(source: Any) -> list[StrPath] | None:
    if isinstance(source, (str, os.PathLike)):
        return [source]
    is_list = isinstance(source, (list, tuple)) and len(source) > 0
    return list(source) if is_list and all(isinstance(x, os.PathLike) for x in source) else None


def _hugging_face_stream(data_set: Any) -> Any:
    """It offers no stream, and its `data` ignores what `select`, `filter` and `shuffle` did."""
    tables = data_set.with_format("arrow").iter(_BATCH_ROWS)
    first = next(tables, None)
    if first is None:
        raise InputError("the data set has no row")
    batches = (batch for table in itertools.chain([first], tables) for batch in table.to_batches())
    return import_module("pyarrow").RecordBatchReader.from_batches(first.schema, batches)


def _is_table(source: Any) -> bool:
    return not isinstance(source, Mapping) and any(
        hasattr(type(source), name)
        for name in ("__arrow_c_stream__", "with_format", "collect_batches")
    )


def _arrow_capsule(table: Any) -> Any:
    if hasattr(type(table), "collect_batches"):
        table = table.collect_batches()
    elif hasattr(type(table), "with_format"):
        table = _hugging_face_stream(table)
    return table.__arrow_c_stream__()


def _group(columns: Mapping[str, Any], column: str) -> Iterator[tuple[Any, Any]]:
    """In order of first appearance, as for any other rows."""
    if column not in columns:
        raise InputError(f"there is no column {column!r} among {list(columns)}")
    arrays = {name: _arrays.as_array(values) for name, values in columns.items()}
    if len({array.shape[:1] for array in arrays.values()}) > 1 or arrays[column].ndim != 1:
        shapes = {name: list(array.shape) for name, array in arrays.items()}
        raise InputError(f"the columns must have one length, but have the shapes {shapes}")
    ids = arrays.pop(column)
    if ids.dtype == object:
        ids = np.array([id_text(id_) for id_ in ids], object)
    _, firsts, counts = np.unique(ids, return_index=True, return_counts=True)
    order, ends = np.argsort(ids, kind="stable"), np.cumsum(counts)
    for group in np.argsort(firsts):
        rows = order[ends[group] - counts[group] : ends[group]]
        yield ids[rows[0]], {name: array[rows] for name, array in arrays.items()}


def _without_pandas_index(type_: Type) -> Type:
    """A frame that was filtered or sorted exports the numbers that its rows once had."""
    if not isinstance(type_, _notation.Sequence) or not isinstance(type_.element, Struct):
        return type_
    pairs = zip(type_.element.names, type_.element.fields)
    kept = {name: of for name, of in pairs if not (name or "").startswith("__index_level_")}
    return _notation.Sequence(Struct(tuple(kept), tuple(kept.values())))


class Clients:
    """A source of clients, with the options for reading it.

    Args:
        source: one of these, or a function without arguments that gives one each time:
            a table (any Arrow stream, a Polars LazyFrame, or a Hugging Face data set); a path, or
            a list of `Path`s; a mapping from ids to data; a list of data, whose ids are its
            positions; an iterator of (id, data); with `column`, a dict of arrays; TFF's
            ClientData. Data in a mapping or list may be tf.data datasets.
        column: groups rows into clients.

    The other arguments are for files, as --clients-format, --client-per-file, --skip-missing-ids,
    --csv, --clients-table, --split, --clients-schema and --clients-keep.
    """

    def __init__(
        self,
        source: Any,
        column: str | None = None,
        *,
        format: str | None = None,
        per_file: bool = False,
        skip_missing_ids: bool = False,
        csv: Mapping[str, str] | None = None,
        table: str | None = None,
        split: str | None = None,
        schemas: Sequence[StrPath] = (),
        keep: str | None = None,
    ) -> None:
        self._source, self._column = source, column
        self._texts = {"column": column, "format": format, "table": table}
        self._texts |= {"split": split, "keep": keep}
        self._flags = {"one_per_file": per_file, "skip_missing_ids": skip_missing_ids}
        self._csv, self._schemas = dict(csv or {}), list(schemas)
        self._is_begun = False

    def _copy_to_file(self, client_data: Any) -> Path:
        folder = tempfile.mkdtemp(prefix="fedcast-clients-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        path = Path(folder, "clients.avro")
        import_module(__package__).write_clients(path, client_data)
        self._source = path
        return path

    def _open(self) -> Any:
        source = self._source
        if _containers.holds_datasets(source):
            return self._copy_to_file(source)
        if callable(source) and not _is_table(source):
            return source()
        if _is_read_once(source):
            if self._is_begun or source in _begun:
                raise InputError(
                    "these clients can be read only once, and have been: to use them again, give "
                    "Clients a function that opens them"
                )
            self._is_begun = True
            with contextlib.suppress(TypeError):  # Not every iterator has weak references.
                _begun.add(source)
        return source

    def _pairs(self, source: Any) -> Iterator[tuple[Any, Any]]:
        if self._column is not None:
            if not isinstance(source, Mapping):
                raise InputError("column= is for a table, files, or a dict of arrays")
            return _group(source, self._column)
        if isinstance(source, Mapping):
            return iter(source.items())
        if isinstance(source, (collections.abc.Sequence, np.ndarray)):
            return enumerate(source)
        if not isinstance(source, Iterable):
            raise InputError(f"cannot read clients from a {type(source).__name__}")
        return map(_as_pair, source)

    def _give(self, pointer: Any, owner: Handle, task: Task) -> None:
        """Fills an fc_clients, which `owner` frees."""
        self._give_opened(self._open(), pointer, owner, task)

    def _give_opened(self, source: Any, pointer: Any, owner: Handle, task: Task) -> None:
        owner.keep(self)
        paths = _paths(source)
        if paths is None and not _is_table(source):
            c.clients_set_reader(pointer, owner.keep(_reader(self._pairs(source), task)), None)
            return
        for path in paths or ():
            c.clients_add_file(pointer, encode(path))
        if paths is None:
            c.clients_set_arrow_opener(pointer, owner.keep(_opener(source, task)), None)
        for name, text in self._texts.items():
            getattr(c, f"clients_set_{name}")(pointer, encode(text))
        for name, flag in self._flags.items():
            getattr(c, f"clients_set_{name}")(pointer, flag)
        for key, value in self._csv.items():
            c.clients_add_csv_option(pointer, encode(key), encode(value))
        for schema in self._schemas:
            c.clients_add_schema(pointer, encode(schema))

    def _new(self, type_: object, task: Task, source: Any) -> Handle:
        """An fc_clients outside a run."""
        handle = Handle(c.clients_free)
        c.clients_new(_notation.to_c(type_), handle.out)
        c.clients_set_progress_handler(handle, task.on_progress, None)
        c.clients_set_remark_handler(handle, task.on_remark, None)
        self._give_opened(source, handle, handle, task)
        return handle

    def _ask(self, function: Any, type_: object, source: Any, free: Any) -> Handle:
        task, answer = Task(progress=True), Handle(free)
        clients = self._new(type_, task, source)

        def work() -> None:
            with contextlib.closing(clients):
                function(clients, answer.out)

        task.wait(work)
        return answer

    def _first_value(self, source: Any) -> Any:
        pairs = self._pairs(source)
        first = next(pairs, None)
        if first is None:
            raise InputError("there is no client")
        if _is_read_once(self._source):
            self._source, self._is_begun = itertools.chain([first], pairs), False
        return first[1]

    def _look(self, type_: Type | None, needs_value: bool = True) -> tuple[Type, Any]:
        """The clients' type, unless it is given, and the first one's data."""
        if _is_table(self._source) and _is_read_once(self._source):
            raise InputError(
                "this stream can be read only once, so its type cannot be inferred: state the "
                "type, or give Clients a function that opens the stream"
            )
        source = self._open()
        if _paths(source) is None and not _is_table(source):
            value = self._first_value(source)
            type_ = type_ or (infer_sequence(value) if self._column else infer(value))
            return type_, conform(value, type_)
        if type_ is None:
            guess = self._ask(c.clients_guess_type, "<>", source, c.type_free)
            type_ = _without_pandas_index(_notation.from_c(guess))
            if not needs_value:
                return type_, None
            source = self._open()
        return type_, from_c(self._ask(c.clients_first, type_, source, c.value_free))


def as_clients(clients: Any) -> Clients:
    return clients if isinstance(clients, Clients) else Clients(clients)


def _as_pair(item: Any) -> tuple[Any, Any]:
    if not isinstance(item, (tuple, list)) or len(item) != 2:
        raise InputError(f"an iterator of clients gives (id, data), not a {type(item).__name__}")
    return item[0], item[1]


def _failed(task: Task, error: BaseException, err: int) -> int:
    task.fail(error)
    ctypes.memset(err, 0, 1)
    return _library.STOPPED


def _opener(table: Any, task: Task) -> Any:
    """An fc_arrow_opener. Streams open in turn, since DuckDB allows one for each connection."""

    def open_(_: Any, out: Any, err: int) -> int:
        try:
            capsule = _arrow_capsule(table)
            address = _capsule_pointer(capsule, b"arrow_array_stream")
            out[0] = stream = _library.ArrowStream.from_address(address)
            stream.release = None
            return 0
        except BaseException as error:
            return _failed(task, error, err)

    return _library.ArrowOpener(open_)


def _reader(pairs: Iterator[tuple[Any, Any]], task: Task) -> Any:
    """An fc_client_reader."""
    lent: list[Any] = []

    def read(_: Any, type_: int, id_out: Any, data_out: Any, err: int) -> int:
        lent.clear()
        try:
            for id_, data in itertools.islice(pairs, 1):
                text = id_text(id_).encode(errors="surrogateescape")
                try:
                    value = to_c(data, _notation.from_c(type_))
                except InputError as error:
                    raise InputError(f"client {str(id_)!r}: {error}") from None
                lent.extend([text, value])
                id_out[0] = _library.Text(
                    ctypes.cast(ctypes.c_char_p(text), ctypes.c_void_p), len(text)
                )
                data_out[0] = value.pointer
            return 0
        except BaseException as error:
            return _failed(task, error, err)

    return _library.ClientReader(read)
