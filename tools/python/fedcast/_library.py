"""The C library: finding it, its prototypes, and its conventions for failure and ownership."""

from __future__ import annotations

import ctypes
import functools
import os
import re
from ctypes import (
    CFUNCTYPE,
    POINTER,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any, Union

from ._exceptions import Cancelled, Error, Gone, InputError, RunFailed, Unavailable

StrPath = Union[str, "os.PathLike[str]"]

RUNTIME = Path(__file__).parent / "_runtime"  # In a wheel: what `cmake --install` delivers.
SONAME = "libfedcast.so.0"
STOPPED = 8


class Text(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("size", c_size_t)]


class ArrowStream(ctypes.Structure):
    _fields_ = [
        (name, c_void_p)
        for name in ("get_schema", "get_next", "get_last_error", "release", "private_data")
    ]


class Outcome(ctypes.Structure):
    _fields_ = [
        ("round", c_int64),
        ("client_id", c_void_p),
        ("client_id_size", c_size_t),
        ("value", c_void_p),
        ("error", c_char_p),
        ("epsilon", POINTER(c_double)),
    ]


class Progress(ctypes.Structure):
    _fields_ = [
        ("clients_read", c_int64),
        ("run_id", c_char_p),
        ("round", c_int64),
        ("last_round", c_int64),
        ("clients_done", c_int64),
        ("clients_failed", c_int64),
        ("clients_total", c_int64),
    ]


class DataDescription(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("type", c_char_p),
        ("clients", c_int64),
        ("bytes", c_int64),
        ("created_ms", c_int64),
        ("digest", c_uint64),
        ("sampled", c_bool),
    ]


class Difference(ctypes.Structure):
    _fields_ = [
        ("round", c_int64),
        ("client_id", c_char_p),
        ("field", c_char_p),
        ("recorded", c_char_p),
        ("replayed", c_char_p),
        ("text", c_char_p),
        ("step", c_char_p),
    ]


OutcomeHandler = CFUNCTYPE(c_bool, POINTER(Outcome), c_void_p)
BatchHandler = CFUNCTYPE(c_bool, c_void_p, c_void_p, c_void_p)
ProgressHandler = CFUNCTYPE(c_bool, POINTER(Progress), c_void_p)
RemarkHandler = CFUNCTYPE(None, c_void_p, c_char_p)
TextHandler = CFUNCTYPE(None, c_char_p, c_void_p)
DataHandler = CFUNCTYPE(None, POINTER(DataDescription), c_void_p)
DifferenceHandler = CFUNCTYPE(None, POINTER(Difference), c_void_p)
ValueHandler = CFUNCTYPE(None, c_char_p, c_void_p, c_void_p)
ArrowOpener = CFUNCTYPE(c_int, c_void_p, POINTER(ArrowStream), c_void_p)
ClientReader = CFUNCTYPE(c_int, c_void_p, c_void_p, POINTER(Text), POINTER(c_void_p), c_void_p)

_LETTERS: dict[str, Any] = {
    "-": None,
    "p": c_void_p,
    "s": c_char_p,
    "b": c_bool,
    "i": c_int32,
    "l": c_int64,
    "u": c_uint64,
    "z": c_size_t,
    "d": c_double,
}

# The result, then the parameters. `!` gives an fc_status, and takes an fc_error after them.
_QUICK = {
    "type_parse": "!sp",
    "type_free": "-p",
    "type_compact": "sp",
    "type_kind_of": "ip",
    "type_child_count": "zp",
    "type_child": "ppz",
    "type_field_name": "spz",
    "type_dtype": "ip",
    "type_rank": "zp",
    "type_dims": "pp",
    "type_is_optional": "bp",
    "tensor_new": "!ipzp",
    "tensor_free": "-p",
    "tensor_rank": "zp",
    "tensor_shape": "pp",
    "tensor_data": "pp",
    "tensor_mutable_data": "pp",
    "tensor_set_str": "!pzsz",
    "value_take_tensor": "!pp",
    "value_take_fields": "!ppzp",
    "value_new_missing": "!pp",
    "value_new_sequence": "!pp",
    "value_take_element": "!pp",
    "value_free": "-p",
    "value_type": "pp",
    "value_tensor": "pp",
    "value_child_count": "zp",
    "value_child": "ppz",
    "value_stack": "!pp",
    "value_unstack": "!ppzp",
    "job_free": "-p",
    "job_server_data_type": "pp",
    "job_client_data_type": "pp",
    "job_output_type": "pp",
    "job_summary": "-ppp",
    "clients_new": "!pp",
    "clients_add_file": "-ps",
    "clients_add_csv_option": "-pss",
    "clients_add_schema": "-ps",
    "clients_set_arrow_opener": "-ppp",
    "clients_set_reader": "-ppp",
    "run_new": "pp",
    "run_id": "sp",
    "run_failed_id": "sp",
    "run_kept_queue": "sp",
    "run_clients": "pp",
    "run_step_clients": "!psp",
    "run_set_step_data": "!pss",
    "run_lend_server": "!pp",
    "run_set_seed": "-pu",
    "run_set_sample_rate": "-pd",
    "run_set_workers": "-pi",
    "run_final_state": "pp",
    "run_final_ledger": "sp",
    "run_set_batch_handler": "-pp",
    "run_set_ledger": "-ps",
    "data_new": "p",
    "data_free": "-p",
    "replay_new": "ps",
    "replay_new_of_run": "pp",
    "replay_lend_server": "-pp",
    "replay_free": "-p",
    "replay_set_job": "-pp",
    "replay_add_plugin_dir": "-ps",
    "replay_set_tolerance": "-pd",
    "replay_set_client": "-psl",
    "replay_on_difference": "-ppp",
    "replay_on_client_value": "-ppp",
}
for _owners, _prototype, _names in [
    ("clients", "-ps", "format column table split keep"),
    ("clients", "-pb", "one_per_file skip_missing_ids"),
    ("clients run", "-ppp", "progress_handler remark_handler"),
    ("run data", "-ps", "queue_folder brokers namespace topic_brokers"),
    ("run data", "-piil", "new_topics"),
    ("run", "-ps", "out out_format csv_text python"),
    ("run", "-ps", "server_file data database key_file id recording out_topic cohorts_file"),
    ("run", "-ps", "client_state_file state_out client_state_out database_out cohorts_out"),
    ("run", "-pl", "rounds cohort first_round save_every shard_size client_timeout_ms"),
    ("run", "-pl", "server_timeout_ms client_memory_bytes client_disk_bytes"),
    ("run", "-pb", "skip_failures keep seed_given"),
    ("replay", "-ps", "stage step python server_file out"),
    ("replay", "-pb", "allow_python allow_tensorflow isolate"),
    ("replay", "-ppp", "remark_handler"),
]:
    _QUICK |= {f"{of}_set_{name}": _prototype for of in _owners.split() for name in _names.split()}
_QUICK |= {f"{of}_add_{to}_setting": "-pss" for of in ("run", "data") for to in ("kafka", "topic")}

# Other threads run during these.
_BLOCKING = {
    "value_save": "!ps",
    "job_load": "!sp",
    "clients_free": "-p",
    "clients_guess_type": "!pp",
    "clients_first": "!pp",
    "run_free": "-p",
    "run_execute": "!ppp",
    "run_submit": "!p",
    "run_follow": "!ppp",
    "run_cancel": "!p",
    "run_retry": "!p",
    "run_extend": "!p",
    "run_report": "!ppp",
    "data_add": "!pspb",
    "data_list": "!ppp",
    "data_remove": "!ps",
    "replay_execute": "!p",
}

_EXCEPTIONS = {1: InputError, 2: RunFailed, 4: Unavailable, 6: Gone, STOPPED: Cancelled}
_ErrorText = ctypes.c_char * 2048

_KEYWORDS = {"client-column": "column", "client-per-file": "per_file", "clients-format": "format"}
_KEYWORDS |= {
    flag: flag.replace("-", "_")
    for flags in [
        "clients data server db rounds first-round save-every cohort cohorts sample-rate seed",
        "key-file client-state clients-of shard-size state-out client-state-out db-out run-id",
        "out out-format csv-text",
        "job client round step stage isolate allow-python allow-tensorflow",
        "cohorts-out workers record skip-missing-ids client-timeout server-timeout",
    ]
    for flag in flags.split()
}


def _in_keywords(message: str) -> str:
    """The library names the command's flags. Quoted text is the user's, and stays."""
    return re.sub(
        r'"(?:[^"\\]|\\.)*"|(?<!\S)--([a-z-]+)',
        lambda found: f"{_KEYWORDS[found[1]]}=" if found[1] in _KEYWORDS else found[0],
        message,
    )


def _raising(function: Any) -> Any:
    def call(*arguments: Any) -> None:
        err = _ErrorText()
        if status := function(*arguments, err):
            message = err.value.decode(errors="replace")
            kind = _EXCEPTIONS.get(status, Error)
            raise kind(_in_keywords(message) if kind is InputError else message)

    return call


@functools.cache
def _load() -> tuple[ctypes.CDLL, ctypes.PyDLL]:
    own = RUNTIME / "lib" / SONAME
    path = os.environ.get("FEDCAST_LIBRARY") or (str(own) if own.exists() else SONAME)
    try:
        return ctypes.CDLL(path), ctypes.PyDLL(path)
    except OSError as error:
        raise Error(
            f"cannot load fedcast's C library ({error}): install the package from the root of the "
            "checkout, which builds it, or name a libfedcast.so in FEDCAST_LIBRARY"
        ) from None


class _Functions:
    """`c.run_new` is fc_run_new. One that gives a status raises instead."""

    def __getattr__(self, name: str) -> Any:
        if name not in _BLOCKING and name not in _QUICK:
            raise AttributeError(name)
        result, *parameters = list(_BLOCKING.get(name) or _QUICK[name])
        function = _load()[name in _QUICK][f"fc_{name}"]
        function.argtypes = [_LETTERS[letter] for letter in parameters + ["p"] * (result == "!")]
        function.restype = c_int if result == "!" else _LETTERS[result]
        setattr(self, name, _raising(function) if result == "!" else function)
        return getattr(self, name)


c: Any = _Functions()


class Handle:
    """Owns a pointer, and keeps alive what the C object borrows. It passes for the pointer."""

    def __init__(self, free: Any, pointer: int | None = None) -> None:
        self._free = free
        self._as_parameter_ = c_void_p(pointer)
        self.borrowed: list[Any] = []

    @property
    def out(self) -> Any:
        """For a function that fills the pointer in, or takes it."""
        return ctypes.byref(self._as_parameter_)

    @property
    def pointer(self) -> int | None:
        return self._as_parameter_.value

    def release(self) -> int | None:
        """Gives up ownership."""
        pointer, self._as_parameter_.value = self.pointer, None
        return pointer

    def keep(self, borrowed: Any) -> Any:
        self.borrowed.append(borrowed)
        return borrowed

    def close(self) -> None:
        self._free(self.release())
        self.borrowed.clear()

    __del__ = close


def release_freed_memory() -> None:
    """glibc keeps it for the thread that allocated it, though each run has threads of its own."""
    ctypes.CDLL(None).malloc_trim(0)


def encode(text: StrPath | None) -> bytes | None:
    """A name or a path for C, which would silently end it at a NUL."""
    if text is None:
        return None
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise InputError(f"{text!r} holds a NUL character")
    return encoded


def decode(text: bytes | None) -> str | None:
    return None if text is None else text.decode(errors="replace")
