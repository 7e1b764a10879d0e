"""Seeded tables, written by Python's csv module and NumPy, and read back by fedcast."""

import csv
import io
import json
import random
import subprocess

import numpy as np
import pytest

ROW = "<text=str?,n=int64?,x=float64?>"
PIECES = ["a", "é", " ", ",", ";", "\t", "|", '"', "\\", "\n", "\r\n", "n", "N", "NA", "1", "'"]


def echo(build, folder, row, content, options):
    computation = {
        "type": f"(<context=<>,data={row}*> -> {row}*)",
        "engine": "sql",
        "query": "SELECT * FROM data ORDER BY rowid",
    }
    job = {"format": 1, "form": "broadcast", "client_processing": computation}
    (folder / "job.json").write_text(json.dumps(job))
    (folder / "c.csv").write_bytes(content.encode())
    command = [build / "fedcast", "run", ".", "--clients", "c.csv", "--client-column", "user"]
    command += [word for option in options for word in ("--csv", option)]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return {line["client_id"]: line["result"] for line in map(json.loads, done.stdout.splitlines())}


def table(seed):
    draw = random.Random(seed)
    for _ in range(20_000):
        text = "".join(draw.choices(PIECES, k=draw.randint(1, 6)))
        values = [text, draw.randint(-(2**63), 2**63 - 1), draw.uniform(-1, 1) * 10**9]
        yield [f"u{draw.randrange(50)}", *(None if draw.random() < 0.2 else v for v in values)]


def grouped(rows):
    clients = {}
    for user, *values in rows:
        clients.setdefault(user, []).append(dict(zip(["text", "n", "x"], values, strict=True)))
    return clients


ESCAPED = {"escapechar": "\\", "doublequote": False}
DIALECTS = [
    ({}, []),
    ({"delimiter": ";", "lineterminator": "\n"}, []),
    ({"delimiter": "\t"}, ["quote=double"]),
    ({"delimiter": " "}, ["separator=space", "quote=double"]),
    (ESCAPED, ["escape=\\"]),
    (ESCAPED | {"delimiter": "\t", "quoting": csv.QUOTE_NONE}, ["escape=\\", "quote=none"]),
]


@pytest.mark.parametrize("has_header", [True, False])
@pytest.mark.parametrize("seed", range(len(DIALECTS)))
def test_every_cell_survives(build, tmp_path, seed, has_header):
    dialect, options = DIALECTS[seed]
    rows = list(table(seed))
    content = io.StringIO()
    csv.writer(content, **dialect).writerows([["user", "text", "n", "x"]] * has_header + rows)
    options = options if has_header else [*options, "columns=user,text,n,x"]
    assert echo(build, tmp_path, ROW, content.getvalue(), options) == grouped(rows)


def test_printed_lists_survive(build, tmp_path):
    draw, numbers = random.Random(1), np.random.default_rng(1)
    content = io.StringIO()
    writer = csv.writer(content)
    writer.writerow(["user", "matrix", "words", "array"])
    expected = []
    for _ in range(500):
        matrix = numbers.integers(-99, 99, (2, 20)) / 4 * 10.0 ** draw.choice([0, 2, 9])
        words = ["".join(draw.choices([*PIECES, "\x01", "\u200b"], k=3)) for _ in range(4)]
        writer.writerow(["u", matrix, words, np.array(words)])
        expected.append({"matrix": matrix.tolist(), "words": words, "array": words})
    row = "<matrix=float64[2,20],words=str[?],array=str[4]>"
    assert echo(build, tmp_path, row, content.getvalue(), []) == {"u": expected}


@pytest.mark.parametrize("clients", [["--clients", "c.jsonl"], ["--data", "stored"]])
def test_options_serve_the_server_alone(build, tmp_path, clients):
    computation = {
        "type": "(<context=<x=float64>*,data=int32> -> float64)",
        "engine": "sql",
        "query": "SELECT sum(x) FROM context",
    }
    job = {"format": 1, "form": "broadcast", "client_processing": computation}
    (tmp_path / "job.json").write_text(json.dumps(job))
    (tmp_path / "c.jsonl").write_text('{"client_id": "a", "data": 1}\n')
    (tmp_path / "s.tsv").write_text("1,250\n2,500\n")

    def fedcast(*words):
        command = [build / "fedcast", *words, "--queue", "queue"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, timeout=60)

    fedcast("data", "add", "stored", "--type", "int32", "--clients", "c.jsonl")
    options = ["--server", "s.tsv", "--csv", "columns=x", "--csv", "decimal=,"]
    assert json.loads(fedcast("run", ".", *clients, *options).stdout)["result"] == 3.75
