"""The runtime's side of the child, as tools/host/python/bridge.h declares it."""

from __future__ import annotations

import ctypes
import os
from ctypes import (
    CFUNCTYPE,
    POINTER,
    c_bool,
    c_char_p,
    c_int,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from typing import Any

# Of fc_status.
OK, COMPUTE, UNEQUIPPED, EXHAUSTED = 0, 2, 9, 10

Load = CFUNCTYPE(c_int, c_void_p, c_void_p, c_char_p, c_char_p, c_char_p, c_char_p)
Bind = CFUNCTYPE(c_int, c_void_p, c_size_t, c_int64)
MakeCall = CFUNCTYPE(c_int, c_size_t, c_size_t)
DropViews = ctypes.CFUNCTYPE(None)


class Callbacks(ctypes.Structure):
    _fields_ = [("load", Load), ("bind", Bind), ("call", MakeCall), ("drop_views", DropViews)]


class Argument(ctypes.Structure):
    _fields_ = [
        ("column", c_void_p),
        ("mapping", c_void_p),
        ("file", c_int),
        ("shared", c_bool),
        ("value_bytes", c_size_t),
    ]


class Layout(ctypes.Structure):
    _fields_ = [
        ("kind", c_char_p),
        ("type", c_char_p),
        ("dtype", c_char_p),
        ("shape", POINTER(c_int64)),
        ("rank", c_int64),
        ("child_count", c_size_t),
        ("optional", c_bool),
    ]


class Bytes(ctypes.Structure):
    _fields_ = [("address", c_void_p), ("size", c_size_t)]


class Content(ctypes.Structure):
    _fields_ = [
        ("rows", c_size_t),
        ("data", Bytes),
        ("ends", Bytes),
        ("text_ends", Bytes),
        ("dims", Bytes),
        ("dim_ends", Bytes),
        ("missing", Bytes),
    ]


class Twister(ctypes.Structure):
    _fields_ = [("words", c_void_p), ("position", c_void_p)]


_PATH = os.path.normpath(os.path.join(__file__, "../../../fedcast-host.so"))
_library = ctypes.PyDLL(_PATH)  # Its calls are too short to let go of the interpreter's lock.


def _declare(name: str, result: Any, *parameters: Any) -> Any:
    function = _library["fc_bridge_" + name]
    function.restype, function.argtypes = result, parameters
    return function


# Users' threads go on while this waits for a request.
serve = ctypes.CDLL(_PATH).fc_bridge_serve
set_cause = _declare("set_cause", None, c_void_p, c_char_p)
cause = _declare("cause", c_char_p, c_void_p)
add_version = _declare("add_version", None, c_void_p, c_char_p, c_char_p)
get_argument = _declare("get_argument", None, c_void_p, c_size_t, POINTER(Argument))
seed = _declare("seed", c_uint64, c_void_p, c_size_t)
client_id = _declare("client_id", c_void_p, c_void_p, c_size_t, POINTER(c_size_t))
get_layout = _declare("get_layout", None, c_void_p, POINTER(Layout))
get_content = _declare("get_content", None, c_void_p, POINTER(Content))
child = _declare("child", c_void_p, c_void_p, c_size_t)
field_name = _declare("field_name", c_char_p, c_void_p, c_size_t)
add_fixed = _declare("add_fixed", c_bool, c_void_p, c_void_p, c_void_p, c_size_t, c_size_t)
add_shaped = _declare(
    "add_shaped", c_bool, c_void_p, c_void_p, c_void_p, c_size_t, c_char_p, c_size_t
)
add_texts = _declare("add_texts", c_bool, c_void_p, c_void_p, c_char_p, c_char_p, c_size_t)
add_missing = _declare("add_missing", None, c_void_p)
end_sequence = _declare("end_sequence", None, c_void_p, c_size_t)
fill = _declare("fill", None, c_void_p, c_uint64, c_void_p, c_size_t)
set_twisters = _declare("set_twisters", None, c_void_p, POINTER(Twister), POINTER(Twister))
seed_twisters = _declare("seed_twisters", c_bool, c_void_p)
map_view = _declare("map_view", c_void_p, c_int, c_size_t, c_size_t)
unmap_view = _declare("unmap_view", None, c_void_p, c_size_t)
restore_view = _declare("restore_view", None, c_void_p, c_void_p, c_size_t)
detach_view = _declare("detach_view", None, c_void_p, c_size_t)

_from_memory = ctypes.pythonapi["PyMemoryView_FromMemory"]
_from_memory.restype, _from_memory.argtypes = ctypes.py_object, (c_void_p, c_size_t, c_int)
_READ, _WRITE = 0x100, 0x200


def memory(address: int, size: int, writable: bool = False) -> memoryview:
    """Bytes that stay the runtime's."""
    view: memoryview = _from_memory(address, size, _WRITE if writable else _READ)
    return view


class Column:
    """One node of a column's type. A dimension of -1 is open, and so is a shape of None."""

    def __init__(self, address: int) -> None:
        layout = Layout()
        get_layout(address, layout)
        self.address = address
        self.kind: str = layout.kind.decode()
        self.type: str = layout.type.decode()
        self.dtype: str = (layout.dtype or b"").decode()
        self.optional: bool = layout.optional
        self.shape: tuple[int, ...] | None = None
        if layout.rank >= 0:
            self.shape = tuple(layout.shape[i] for i in range(layout.rank))
        self.is_ragged = self.shape is None or -1 in self.shape
        indexes = range(layout.child_count)
        self.children = [Column(child(address, i)) for i in indexes]
        names = [field_name(address, i) for i in indexes if self.kind == "struct"]
        # Empty unless every field has one.
        self.names: list[str] = [name.decode() for name in names] if all(names) else []

    def content(self) -> Content:
        content = Content()
        get_content(self.address, content)
        return content
