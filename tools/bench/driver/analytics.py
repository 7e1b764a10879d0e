"""Workloads of many light clients."""

import numpy as np

from . import inputs
from .answers import Expected
from .bench import EMBEDDED, KAFKA, Bench, Contender
from .peers import FLOWER, SPARK, TFF
from .places import CORES, FEDCAST, FLOOR, JOBS
from .processes import Word, execute
from .results import Timing

CONTEXT = 0.5
SHELL_QUERY = (
    "SELECT json_object('client_id', client, 'result', "
    "json_object('count', count(*), 'total', sum(amount))) FROM data GROUP BY client"
)


def totals_job(clients: int) -> tuple[list[Word], Expected]:
    csv, totals = inputs.purchases(clients)
    words: list[Word] = [JOBS / "totals.json", "--client-column", "client", "--clients", csv]
    return words, Expected(totals, 1e-8)


def sql(bench: Bench) -> None:
    result, clients = bench.result, bench.scaled(1_000_000, 10)
    result.title = f"SQL count and sum, {clients:,} clients of 10 rows"
    job, expected = totals_job(clients)
    csv = job[-1]
    whole, tenth, floor = bench.race(
        {
            "fedcast, embedded": bench.fedcast(EMBEDDED, job, expected),
            f"fedcast, {clients // 10:,} clients": bench.fedcast(
                EMBEDDED, *totals_job(clients // 10)
            ),
            "floor": bench.command([FLOOR, "totals", csv, clients], expected),
        }
    )
    result.at_most(256, "peak memory", whole.peak_mb, " MB")
    if tenth.peak_mb:  # A very short run can end before it is sampled.
        result.at_most(2, "memory against a tenth of the clients", whole.peak_mb / tenth.peak_mb)
    result.against_itself("time against a tenth of the clients", "at most", 11, (whole, tenth))
    result.beside("time against the floor's", whole.total_s / floor.total_s)

    if "sqlite3" in bench.settings.peers:
        script = [
            f".output /dev/null\nPRAGMA threads = {CORES};\nPRAGMA temp_store = MEMORY;\n.output",
            "CREATE TABLE data(client INTEGER, amount REAL);",
            f".import --csv --skip 1 '{csv}' data",
            f"{SHELL_QUERY};",
        ]
        path = bench.path(".sql")
        path.write_text("\n".join(script) + "\n")
        shell = bench.command(["sqlite3", "-bail", ":memory:", f".read '{path}'"], expected)
        [peer] = bench.race({"sqlite3 shell": shell}, repeats=1)
        result.at_most(0.25, "time against the sqlite3 shell's", whole.total_s / peer.total_s)
    if bench.has(SPARK):
        files = {"csv": csv, "warm_up_csv": inputs.purchases(clients // 10)[0]}
        for task, detail, target in (("sql", "SQL", 4), ("function", "Python function", 10)):
            peer = bench.peer(SPARK, task, files, expected, detail)
            result.at_least(target, f"speed against Spark, {detail}", peer.steady_s / whole.total_s)


def _tiny_job(bench: Bench, clients: int) -> tuple[list[Word], Expected]:
    path, values = inputs.numbers(clients)
    words: list[Word] = [JOBS / "tiny.json", "--server", bench.file_of(CONTEXT), "--clients", path]
    return words, Expected(values + np.float32(CONTEXT))


def _tiny_on_kafka(bench: Bench, job: list[Word], expected: Expected) -> None:
    results, printed = bench.path(".avro"), bench.path()
    execute([FEDCAST, "run", *job, "--out", results])

    def move_bytes() -> Timing:
        namespace = bench.queue(KAFKA)[-1]
        words: list[Word] = [
            FLOOR,
            "kafka-bytes",
            bench.broker.address,
            namespace,
            job[-1],
            results,
        ]
        return Timing.of(execute(words, printed)).with_steady(float(printed.read_text()))

    ours, floor = bench.race(
        {
            "fedcast, Kafka": bench.fedcast(KAFKA, job, expected, ".avro"),
            "Kafka floor: the two files' bytes": move_bytes,
        },
        bench.many_repeats,
    )
    what = "Kafka: time against producing and consuming the bytes"
    bench.result.at_most(2, what, ours.steady_s / floor.steady_s)


def tiny(bench: Bench) -> None:
    result, clients = bench.result, bench.scaled(1_000_000)
    result.title = f"Tiny native computation, {clients:,} clients"
    job, expected = _tiny_job(bench, clients)
    out = bench.path(".avro")
    ours, floor = bench.race(
        {
            "fedcast, embedded": bench.fedcast(EMBEDDED, job, expected, ".avro"),
            "floor": bench.command([FLOOR, "tiny", CONTEXT, job[-1], out], expected, out),
        },
        bench.many_repeats,
    )
    result.beside("time against the floor's", ours.total_s / floor.total_s)
    if KAFKA in bench.queues:
        _tiny_on_kafka(bench, job, expected)

    for peer, few in ((TFF, bench.scaled(10_000, 10)), (FLOWER, bench.scaled(1000, 10))):
        if not bench.has(peer):
            continue
        job, expected = _tiny_job(bench, few)
        size = f"{few:,} clients"
        [small] = bench.race({f"fedcast, {size}": bench.fedcast(EMBEDDED, job, expected, ".avro")})
        values = inputs.npy(f"numbers-{few}", inputs.numbers(few)[1])
        theirs = bench.peer(peer, "tiny", {"context": CONTEXT, "values": values}, expected, size)
        speed = (clients / ours.total_s) / (few / theirs.steady_s)
        result.at_least(100, f"clients a second against {peer.title} on {size}", speed)
        result.beside(f"the same, with fedcast on {size} too", theirs.steady_s / small.total_s)


def _select(bench: Bench, kind: str, clients: int, rows: int) -> Contender:
    path, _, sums = inputs.zipf_keys(clients, rows)
    database = inputs.embedding_database(rows)
    words: list[Word] = [JOBS / "embed.json", "--db", database, "--clients", path]
    return bench.fedcast(kind, words, Expected(sums), ".avro")


def select(bench: Bench) -> None:
    result, clients, rows = bench.result, bench.scaled(100_000), bench.scaled(1_000_000)
    result.title = f"Select, {clients:,} clients, 32 keys, {rows:,} rows"
    timings = bench.race(
        {f"fedcast, {kind}": _select(bench, kind, clients, rows) for kind in bench.queues}
    )
    path, keys, sums = inputs.zipf_keys(clients, rows)
    out, expected = bench.path(".avro"), Expected(sums)
    loop = bench.command(
        [FLOOR, "embed", inputs.embedding_database(rows), path, out], expected, out
    )
    [floor] = bench.race({"floor: autocommit lookups": loop}, repeats=1)
    for kind, ours in zip(bench.queues, timings, strict=True):
        result.at_least(2, f"{kind}: speed against the C loop", floor.total_s / ours.total_s)

    if bench.has(SPARK):
        files = {"keys": inputs.npy(f"keys-{clients}-{rows}", keys)}
        files["matrix"] = inputs.embedding_matrix(rows)
        spark = bench.peer(SPARK, "join", files, expected, "join")
        result.at_least(3, "speed against Spark's join", spark.steady_s / timings[0].total_s)
    if bench.has(TFF):
        few = bench.scaled(500, 10)
        size = f"{few:,} clients"
        [small] = bench.race({f"fedcast, {size}": _select(bench, EMBEDDED, few, rows)})
        _, keys, sums = inputs.zipf_keys(few, rows)
        files = {"keys": inputs.npy(f"keys-{few}-{rows}", keys)}
        files["matrix"] = inputs.embedding_matrix(rows)
        tff = bench.peer(TFF, "select", files, Expected(sums), size)
        result.at_least(20, f"speed against TFF, both on {size}", tff.steady_s / small.total_s)


def select_heap(bench: Bench) -> None:
    clients, rows = bench.scaled(100_000), bench.scaled(10_000_000)
    bench.result.title = f"Select, {clients:,} clients, 32 keys, {rows:,} rows"
    for kind in bench.queues:
        [ours] = bench.race({f"fedcast, {kind}": _select(bench, kind, clients, rows)}, repeats=1)
        bench.result.at_most(256, f"{kind}: the largest heap", ours.heap_mb, " MB")
