"""Small jobs, and a way to run fedcast on them, for the tests of the operators' commands."""

import contextlib
import json
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

MARKUP = "<img src=x onerror=\"document.title='owned'\"><script>alert(1)</script>&amp;"


def sql(signature: str, query: object) -> dict[str, object]:
    return {"type": signature, "engine": "sql", "query": query}


# Fails where the client's text is no JSON path, with that text in the cause.
PATHS = {
    "form": "broadcast",
    "client_processing": sql(
        "(<context=<>,path=str> -> int32)", "SELECT json_extract('[7]', value) FROM path"
    ),
}
# Round n gives n and 1/n.
COUNTER = {
    "form": "mapreduce",
    "aggregate": "sum",
    "initialize": sql("( -> int64)", "SELECT 0"),
    "work": sql("(<data=int64,n=int64> -> int64)", "SELECT data FROM input"),
    "update": sql(
        "(<n=int64,total=int64> -> <state=int64,output=<n=int64,loss=float64,note=str>>)",
        {
            "state": "SELECT n + 1 FROM input",
            "output": "SELECT n + 1 AS n, 1.0 / (n + 1) AS loss, 'x' AS note FROM input",
        },
    ),
}
NAMES = {
    "form": "broadcast",
    "select": {
        "client_keys": sql("(<context=<>,keys=int32[?]> -> int32[?])", "SELECT value FROM keys"),
        "max_key": 9,
        "lookup": {"type": "str", "query": 'SELECT "name" FROM names WHERE id = :key -- \\ &lt;'},
    },
    "client_processing": sql(
        "(<context=<>,keys=int32[?],names=str*> -> str*)", "SELECT value FROM names"
    ),
}


def until(probe: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + 60
    while not (value := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


class Site:
    """One queue, and a folder for jobs and clients."""

    def __init__(self, build: Path, folder: Path, *queue: object) -> None:
        self.program = build / "fedcast"
        self.folder = folder
        self.queue = queue
        self.db = folder / "names.db"
        with contextlib.closing(sqlite3.connect(self.db)) as db:
            db.executescript(
                "CREATE TABLE names (id INTEGER PRIMARY KEY, name TEXT);"
                "INSERT INTO names VALUES (1, 'one'), (2, 'two');"
            )

    def command(self, *arguments: object) -> list[str]:
        return [str(word) for word in (self.program, *arguments, *self.queue)]

    def call(self, *arguments: object, status: int = 0) -> str:
        done = subprocess.run(self.command(*arguments), capture_output=True, text=True, timeout=90)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def lines(self, *arguments: object) -> list[Any]:
        return [json.loads(line) for line in self.call(*arguments).splitlines()]

    def status(self, run: str) -> Any:
        return self.lines("status", run, "--json")[0]

    def inputs(self, run: str, job: dict[str, Any], clients: dict[str, Any]) -> list[object]:
        path = self.folder / run
        path.mkdir()
        (path / "job.json").write_text(json.dumps({"format": 1, **job}))
        lines = (json.dumps({"client_id": id, "data": data}) + "\n" for id, data in clients.items())
        (path / "clients.jsonl").write_text("".join(lines))
        return [path, "--clients", path / "clients.jsonl", "--run-id", run]

    @contextlib.contextmanager
    def started(self, *arguments: object) -> Iterator["subprocess.Popen[str]"]:
        with subprocess.Popen(self.command(*arguments), stdout=subprocess.PIPE, text=True) as child:
            try:
                yield child
            finally:
                child.kill()
