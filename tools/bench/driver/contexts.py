"""What the server sends to the clients: large contexts, and slices."""

import json
from pathlib import Path

import numpy as np

from . import inputs
from .analytics import select_job
from .answers import Expected
from .bench import EMBEDDED, Bench, say
from .places import FEDCAST, JOBS
from .processes import Process, Word, bytes_under, execute, output_of
from .scaling import MODULUS

FACTORS = {"a": 2654435761, "b": 2246822519, "c": 3266489917}  # A tensor is factor * (0, 1, ...).
THREADS = 8
HEAP_MB = 256


def _write_model(path: Path, length: int) -> None:
    size = 4 * length
    header = {
        name: {"dtype": "U32", "shape": [length], "data_offsets": [i * size, (i + 1) * size]}
        for i, name in enumerate(FACTORS)
    }
    text = json.dumps(header).encode()
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for factor in FACTORS.values():
            for at in range(0, length, inputs.STEP):
                places = np.arange(at, min(at + inputs.STEP, length), dtype="<u4")
                file.write((places * np.uint32(factor)).tobytes())


def scan_job(megabytes: int, clients: int) -> tuple[list[Word], Expected]:
    """Each client reads all of a context of three tensors."""
    n = megabytes * 10**6 // (4 * len(FACTORS))
    model = inputs.cached(f"model-{n}.safetensors", lambda path: _write_model(path, n))
    path, values = inputs.integers(clients, MODULUS)
    squares = (n - 1) * n * (2 * n - 1) // 6
    total = squares * sum(i * factor for i, factor in enumerate(FACTORS.values(), 1)) % 2**32
    words: list[Word] = [JOBS / "scan.json", "--server", model, "--clients", path]
    return [*words, "--shard-size", 1], Expected(values + total)


def _run_mb(bench: Bench, words: list[Word], expected: Expected) -> float:
    out = bench.path(".jsonl")
    with Process([FEDCAST, "run", *words, "--out", out], counts_pages_once=True) as process:
        process.wait()
    expected.check("fedcast", out)
    say(f"  run: {process.total_s:.3f} s, {process.peak_mb:.0f} MB")
    return process.peak_mb


def _map_worker_mb(bench: Bench, queue: list[Word], job: list[Word], expected: Expected) -> float:
    words: list[Word] = [FEDCAST, "worker", "--stage", "map", "--workers", THREADS, *queue]
    with (
        bench.workers(queue, ["context", "fanout", "collect"]),
        Process([*words, "--plugin-dir", JOBS], counts_pages_once=True) as worker,
    ):
        run = output_of([FEDCAST, "submit", *job, *queue])
        bench.command([FEDCAST, "results", run, "--wait", *queue], expected)()
    return worker.peak_mb


def context(bench: Bench) -> None:
    size = bench.scaled(100)
    job, expected = scan_job(size, bench.scaled(200, 2 * THREADS))
    what = f"A context of {size} MB and {THREADS} workers: memory"
    for kind in bench.queues:
        whole = _run_mb(bench, [*job, "--workers", THREADS, *bench.queue(kind)], expected)
        bench.result.at_most(2.5 * size, f"{what} of `run`", whole, " MB", kind)
        worker = _map_worker_mb(bench, bench.queue(kind, "standing"), job, expected)
        bench.result.at_most(1.5 * size + 100, f"{what} of a map worker", worker, " MB", kind)


def large_model(bench: Bench) -> None:
    size = bench.scaled(3000)
    job, expected = scan_job(size, 4)
    what = f"Broadcasting a model of {size / 1000:g} GB: memory of `run` against its size"
    for kind in bench.queues:
        with bench.attempt():
            peak_mb = _run_mb(bench, [*job, *bench.queue(kind)], expected)
            bench.result.at_most(2.5, what, peak_mb / size, label=kind)


def slices(bench: Bench) -> None:
    clients, table_rows = bench.scaled(20_000), 4000
    words, _, expected = select_job(clients, table_rows)
    what = f"Select from 1 MB, {clients:,} clients: queue bytes against table, clients and results"
    needed = 4 * (table_rows + clients) * inputs.EMBEDDING_WIDTH
    needed += 4 * clients * inputs.KEYS_PER_CLIENT
    for kind in bench.queues:
        queue, out = bench.queue(kind, "stored"), bench.path(".avro")
        execute([FEDCAST, "run", *words, "--out", out, *queue])
        expected.check("fedcast", out)
        if kind == EMBEDDED:
            stored = bytes_under(Path(str(queue[-1])))
        else:
            stored = bench.broker.stored_bytes(f"{queue[-1]}.*")
        bench.result.at_most(2, what, stored / needed, label=kind)

    clients, table_rows = bench.scaled(100_000), bench.scaled(10_000_000)
    words, _, expected = select_job(clients, table_rows)
    [ours] = bench.race({EMBEDDED: bench.fedcast(EMBEDDED, words, expected, ".avro")}, 1).values()
    bench.result.at_most(HEAP_MB, f"Select from {table_rows:,} rows: heap", ours.heap_mb, " MB")
