"""What a file's name promises, and writing a file whole."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

# As in lib/formats/file_name.c, and the list of uploaded parts.
_OTHER_FORMATS = """
    geojson csv tsv psv tab xml html htm yaml yml toml arff
    avro parquet parq pq orc arrow arrows ipc feather tfrecord tfrecords msgpack bson cbor
    sqlite sqlite3 db duckdb dbf rds rda rdata dta sav sas7bdat
    xlsx xlsm xlsb xls ods numbers docx pdf png svg
    safetensors npy npz pt pth ckpt keras h5 hdf hdf5 pb tflite onnx gguf pkl pickle joblib mat nc
    zarr sql so fcgraph py parts
    gz gzip tgz bz2 xz lzma zst zstd lz4 snappy br zip 7z rar tar gpg
"""


def extension_of(path: str | os.PathLike[str]) -> str:
    _, dot, extension = Path(path).name.lower().rpartition(".")
    return extension if dot else ""


def check_names_json(path: str | os.PathLike[str], advice: str) -> None:
    """Refuses a name by which fedcast, or a person, would expect another format."""
    extension = extension_of(path)
    if extension in _OTHER_FORMATS.split():
        raise ValueError(f"{os.fspath(path)}: the name says .{extension}, but {advice}")


def write_whole(path: str | os.PathLike[str], pieces: Iterable[bytes]) -> None:
    """Writes a file that gets its name only once it is complete and on disk.

    A file that is replaced keeps its permissions. A pipe or a device is written directly.
    """
    if Path(path).exists() and not Path(path).is_file():
        with open(path, "wb") as stream:
            stream.writelines(pieces)
        return
    target = Path(path).resolve()
    draft = Path(f"{target}.{secrets.token_hex(4)}.part")
    draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
    try:
        with draft.open("wb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
