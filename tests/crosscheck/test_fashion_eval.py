"""Every client's result in examples/fashion-eval equals NumPy's, from the raw files on."""

import gzip
import json
import os
import subprocess
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FEDCAST_BUILD", ROOT / "build"))
DATA = Path("/usr/share/datasets/fashion-mnist")


def read(part):
    def payload(name, header):
        raw = gzip.decompress((DATA / f"{part}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(raw, np.uint8, offset=header)

    return payload("images-idx3", 16).reshape(-1, 784), payload("labels-idx1", 8)


def features(pixels):
    return np.hstack([pixels / 255, np.ones((len(pixels), 1))])


def expected_results():
    pixels, labels = read("t10k")
    x = features(pixels)
    weights = np.linalg.solve(x.T @ x + 10 * np.eye(785), x.T @ np.eye(10)[labels])
    pixels, labels = read("train")
    for images, truth in zip(np.split(pixels, 1000), np.split(labels, 1000), strict=True):
        outputs = features(images) @ weights
        hits = truth[outputs.argmax(axis=1) == truth]
        yield {
            "seen": np.bincount(truth, minlength=10).tolist(),
            "correct": np.bincount(hits, minlength=10).tolist(),
            "squared_error": ((outputs - np.eye(10)[truth]) ** 2).sum(),
        }


def test_each_client_agrees_with_numpy():
    subprocess.run([ROOT / "examples/fashion-eval/run"], check=True)
    lines = (BUILD / "examples/fashion-eval/results.jsonl").read_text().splitlines()
    for client, (line, expected) in enumerate(zip(lines, expected_results(), strict=True)):
        record = json.loads(line)
        assert record["client_id"] == str(client)
        result = record["result"]
        assert result["seen"] == expected["seen"], client
        assert result["correct"] == expected["correct"], client
        np.testing.assert_allclose(result["squared_error"], expected["squared_error"], rtol=1e-9)
