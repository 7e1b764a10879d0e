"""Flower's records as tensors of bytes, and the aggregate that adds up clients' replies."""

from __future__ import annotations

import json
import math
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from flwr.app import Array, ArrayRecord, RecordDict
from flwr.common.serde import recorddict_from_proto, recorddict_to_proto
from flwr.proto.recorddict_pb2 import RecordDict as ProtoRecordDict

Bytes = np.ndarray[Any, np.dtype[np.uint8]]
BYTES = "uint8[?]"

# `layout` is JSON with each array's name, shape and dtype. `sums` has the weighted arrays in the
# order of their names, and `replies` the rest of each reply, after its length.
Total = dict[str, Any]
TOTAL = f"<layout=str,sums=float64[?],weight=float64,replies={BYTES}>"
_LENGTH = struct.Struct("<Q")


def encode(records: RecordDict) -> Bytes:
    data = recorddict_to_proto(records).SerializeToString(deterministic=True)
    return np.frombuffer(data, np.uint8)


def decode(data: Bytes) -> RecordDict:
    return recorddict_from_proto(ProtoRecordDict.FromString(data.tobytes()))


def zero() -> Total:
    return {"layout": "[]", "sums": np.zeros(0), "weight": 0.0, "replies": np.zeros(0, np.uint8)}


def total_of(arrays: ArrayRecord, weight: float, rest: RecordDict) -> Total:
    """The total of one reply."""
    if not 0 <= weight < math.inf:
        raise ValueError(f"the reply's weight is {weight}, not a finite number from 0 up")
    values = {name: array.numpy() for name, array in arrays.items()}
    for name, value in values.items():
        if value.dtype.kind not in "biuf" or not np.isfinite(value).all():
            raise ValueError(f'the reply\'s array "{name}" holds more than finite, real numbers')
    sums = np.concatenate([np.zeros(0), *(values[name].ravel() for name in sorted(values))])
    sums *= weight
    reply = encode(rest).tobytes()
    return {
        "layout": json.dumps(
            [[name, each.shape, each.dtype.name] for name, each in values.items()]
        ),
        "sums": sums,
        "weight": float(weight),
        "replies": np.frombuffer(_LENGTH.pack(len(reply)) + reply, np.uint8),
    }


def add(first: Total, second: Total) -> Total:
    if not first["replies"].size:
        return second
    if not second["replies"].size:
        return first
    if first["layout"] != second["layout"]:
        _compare_layouts(first["layout"], second["layout"])
    return {
        "layout": first["layout"],
        "sums": first["sums"] + second["sums"],
        "weight": first["weight"] + second["weight"],
        "replies": np.concatenate([first["replies"], second["replies"]]),
    }


def _compare_layouts(*layouts: str) -> None:
    first, second = ({name: shape for name, shape, _ in json.loads(each)} for each in layouts)
    for name in sorted(first | second):
        if first.get(name) != second.get(name):
            raise ValueError(
                f'the array "{name}" is {first.get(name, "missing")} in one reply and '
                f"{second.get(name, 'missing')} in another"
            )


def mean_of(total: Total) -> ArrayRecord:
    """As in Flower, the mean of integers is a float64."""
    if not total["weight"]:
        raise ValueError("the weights of the clients' replies add up to 0")
    layout = json.loads(total["layout"])
    means, start = {}, 0
    for name, shape, dtype in sorted(layout):
        end = start + math.prod(shape)
        mean = (total["sums"][start:end] / total["weight"]).reshape(shape)
        means[name] = Array(mean.astype(dtype) if dtype.startswith("float") else mean)
        start = end
    return ArrayRecord({name: means[name] for name, _, _ in layout})


def replies_of(total: Total) -> Iterator[RecordDict]:
    data, start = total["replies"], 0
    while start < data.size:
        (length,) = _LENGTH.unpack_from(data, start)
        start += _LENGTH.size + length
        yield decode(data[start - length : start])
