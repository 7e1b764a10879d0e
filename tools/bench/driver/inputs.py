"""Seeded inputs. Files are made once and kept in the cache; a client's id is its position."""

import functools
import gzip
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import fastavro
import numpy as np

from .answers import Array
from .places import CACHE, FASHION_MNIST, FEDCAST
from .processes import execute

FOLDER = CACHE / "inputs-1"  # The number rises whenever a generator changes.
KEYS_PER_CLIENT = 32
EMBEDDING_WIDTH = 64
STEP = 100_000


@functools.cache
def _read_into_page_cache(path: Path) -> None:
    for each in filter(Path.is_file, [path, *path.rglob("*")]):
        with each.open("rb", buffering=0) as file:
            while file.read(2**20):
                pass


def cached(name: str, write: Callable[[Path], object]) -> Path:
    path = FOLDER / name
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        draft = FOLDER / f"draft-{os.getpid()}-{name}"
        write(draft)
        descriptor = os.open(draft, os.O_RDONLY)
        os.fsync(descriptor)  # Or the disk would still be busy during the timings.
        os.close(descriptor)
        draft.replace(path)
    _read_into_page_cache(path)
    return path


def npy(name: str, array: Array) -> Path:
    return cached(f"{name}.npy", lambda path: np.save(path, array))


def avro(name: str, data_schema: Any, data: Iterable[Any]) -> Path:
    fields = [{"name": "client_id", "type": "string"}, {"name": "data", "type": data_schema}]

    def write(path: Path) -> None:
        records = ({"client_id": str(i), "data": each} for i, each in enumerate(data))
        with path.open("wb") as file:
            fastavro.writer(file, {"type": "record", "name": "Client", "fields": fields}, records)

    return cached(f"{name}.avro", write)


def array_of_records(**fields: Any) -> Any:
    listed = [{"name": name, "type": schema} for name, schema in fields.items()]
    return {"type": "array", "items": {"type": "record", "name": "Element", "fields": listed}}


def zipf(random: np.random.Generator, end: int, shape: tuple[int, int]) -> Array:
    """Ranks below `end`, by Zipf's law with exponent 1."""
    mass = np.cumsum(1 / np.arange(1, end + 1))
    return np.asarray(np.searchsorted(mass, random.random(shape) * mass[-1]))


def ones(clients: int) -> Path:
    """Ten ones for each client, so that any cohort has a known sum."""
    row = np.ones(10, dtype="<f4").tobytes()
    return avro(f"ones-{clients}", "bytes", (row for _ in range(clients)))


@functools.lru_cache(4)
def integers(clients: int, end: int) -> tuple[Path, Array]:
    """An int32 in [1, end) for each client."""
    values = np.random.default_rng(3).integers(1, end, clients)
    return avro(f"integers-{clients}-{end}", "int", map(int, values)), values


def embedding_rows(keys: Array) -> Array:
    """Rows follow from their keys, and are multiples of 1/64, whose sums are exact in any order."""
    multipliers = np.random.default_rng(4).integers(0, 2**32, EMBEDDING_WIDTH, dtype=np.uint32) | 1
    hashes: Array = (keys.astype(np.uint32)[..., None] * multipliers) >> 24
    return hashes.astype(np.float32) / np.float32(64)


def _write_embeddings(path: Path, rows: int) -> None:
    matrix = np.lib.format.open_memmap(path, "w+", np.float32, (rows, EMBEDDING_WIDTH))
    for at in range(0, rows, STEP):
        matrix[at : at + STEP] = embedding_rows(np.arange(at, min(at + STEP, rows)))


def embedding_database(rows: int) -> Path:
    def write(path: Path) -> None:
        matrix = path.with_suffix(".npy")
        _write_embeddings(matrix, rows)
        execute([FEDCAST, "db", "import", matrix, "--db", path, "--table", "embeddings"])
        matrix.unlink()

    return cached(f"embeddings-{rows}.db", write)


def zipf_keys(clients: int, rows: int) -> tuple[Path, Array]:
    """Clients whose keys follow Zipf's law, with the hot ones spread over the table."""
    random = np.random.default_rng(5)
    ranks = zipf(random, rows, (clients, KEYS_PER_CLIENT))
    keys = random.permutation(rows).astype("<i4")[ranks]
    return avro(f"keys-{clients}-{rows}", "bytes", (row.tobytes() for row in keys)), keys


def fashion_mnist(part: str, count: int) -> tuple[Array, Array]:
    """The first images of "train" or "t10k", and their labels."""
    with gzip.open(FASHION_MNIST / f"{part}-images-idx3-ubyte.gz") as file:
        pixels = np.frombuffer(file.read(16 + count * 784), np.uint8, offset=16)
    with gzip.open(FASHION_MNIST / f"{part}-labels-idx1-ubyte.gz") as file:
        labels = np.frombuffer(file.read(8 + count), np.uint8, offset=8)
    return pixels.reshape(count, 784), labels


def image_clients(clients: int, images: int, part: str = "train") -> tuple[Path, Array, Array]:
    """Images, dealt out in order; also as arrays with a first axis for the clients."""
    pixels, labels = fashion_mnist(part, clients * images)
    pixels, labels = pixels.reshape(clients, images, 784), labels.reshape(clients, images)
    data = (
        [{"pixels": pixels[i, k].tobytes(), "label": int(labels[i, k])} for k in range(images)]
        for i in range(clients)
    )
    schema = array_of_records(pixels="bytes", label="int")
    return avro(f"{part}-images-{clients}-{images}", schema, data), pixels, labels


def batched_clients(pixels: Array, labels: Array) -> Path:
    """The same images as TFF's learning processes take them, in batches of 10."""
    data = (
        [
            {"x": x[at : at + 10].tobytes(), "y": y[at : at + 10].tolist()}
            for at in range(0, len(y), 10)
        ]
        for x, y in zip(pixels, labels, strict=True)
    )
    schema = array_of_records(x="bytes", y={"type": "array", "items": "int"})
    return avro(f"batches-{labels.shape[0]}-{labels.shape[1]}", schema, data)
