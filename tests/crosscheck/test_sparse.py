"""The sparse example, against a dense NumPy model of the same."""

import contextlib
import csv
import os
import re
import sqlite3
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROWS, TOPICS = 2**18, 6


def rows_of(text):
    rows = []
    for word in re.findall(rb"[a-z]+", text.lower().encode()):
        digest = 2166136261
        for byte in word:
            digest = (digest ^ byte) * 16777619 % 2**32
        rows.append(digest % ROWS)
    return rows


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def read_model(path):
    model = np.zeros((ROWS, TOPICS), np.float32)
    with contextlib.closing(sqlite3.connect(path)) as database:
        for key, row in database.execute("SELECT * FROM weights"):
            model[key] = np.frombuffer(row, "<f4")
    return model


@pytest.fixture(scope="module")
def report(build):
    script = Path(__file__).parents[2] / "examples" / "sparse" / "run"
    environment = os.environ | {"FEDCAST_BUILD": str(build)}
    return subprocess.check_output([script], env=environment, text=True)


def test_evaluation_equals_indexing_the_whole_model(build, report):
    job = build / "examples" / "sparse"
    model = read_model(job / "model.db")
    correct, used = {}, {}
    for text in read_csv(job / "test.csv"):
        rows = rows_of(text["text"])
        hit = int(model[rows].sum(axis=0).argmax() == int(text["topic"]))
        correct[text["client"]] = correct.get(text["client"], 0) + hit
        used.setdefault(text["client"], set()).update(rows)

    results = read_csv(job / "results.csv")
    assert {row["client_id"]: int(row["correct"]) for row in results} == correct
    assert sum(correct.values()) > 0.5 * sum(int(row["texts"]) for row in results)
    moved = int(re.search(r"by select +(\d+) bytes", report)[1])
    assert len(set().union(*used.values())) * 24 <= moved <= sum(map(len, used.values())) * 25


def test_sparse_training_equals_dense_training(build, report, tmp_path):
    job = build / "examples" / "sparse"
    trained = tmp_path / "model.db"
    inputs = ["--clients", job / "train.csv", "--client-column", "client", "--rounds", "3"]
    subprocess.check_output(
        [build / "fedcast", "run", job, *inputs, "--db", job / "blank.db", "--db-out", trained]
    )

    texts = [(rows_of(text["text"]), int(text["topic"])) for text in read_csv(job / "train.csv")]
    model = np.zeros((ROWS, TOPICS))
    for _ in range(3):
        steps = np.zeros_like(model)
        for rows, topic in texts:
            scores = model[rows].sum(axis=0)
            odds = np.exp(scores - scores.max())
            np.add.at(steps, rows, np.eye(TOPICS)[topic] - odds / odds.sum())
        model += 0.1 * steps / np.maximum(1, np.abs(steps).max(axis=1, keepdims=True))
    np.testing.assert_allclose(read_model(trained), model, atol=1e-4)
