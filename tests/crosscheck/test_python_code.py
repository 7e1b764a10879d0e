"""Which of a Python job's files travel, and what is said of code that cannot run."""

import os
import shutil
from pathlib import Path

import pytest
from python_jobs import python

LIST = """
from pathlib import Path

def work(context, data):
    here = Path(__file__).parent
    names = (str(path.relative_to(here)) for path in here.rglob("*") if path.is_file())
    return sorted(name for name in names if not name.endswith(".cpython-%s.pyc" % TAG))

import sys
TAG = "%d%d" % sys.version_info[:2]
"""
IMPORTS = '''
import importlib
import plain, second as other; import third
from pkg.inner import (
    first as renamed,  # import in_comment
    last,
)
from stars import *
from spaced \\
    import thing
"""
import in_docstring
"""
text = 'import in_string \\' import in_string'

def unused():
    if False: import lazy
    importlib.import_module("by_name")
    yield from unrelated
'''
NEEDED = {
    "plain.py": "import indirect",
    "indirect.py": "import plain",
    "second.py": "",
    "third.py": "",
    "lazy.py": "",
    "by_name.py": "",
    "spaced.py": "thing = 1",
    "pkg/__init__.py": "",
    "pkg/inner/first.py": "from . import sibling\nfrom ..up import x",
    "pkg/inner/sibling.py": "",
    "pkg/inner/last.py": "",
    "pkg/up.py": "x = 1",
    "stars/__init__.py": "__all__ = ['one']",
    "stars/one.py": "",
}
BESIDE = ["in_comment.py", "in_docstring.py", "in_string.py", "unrelated.py", "pkg/unused.py"]
BESIDE += [".env", "key", "clients.csv", "pkg/data.bin", "stars/data.bin", "venv/pyvenv.cfg"]


def test_only_the_modules_that_are_imported_travel(project):
    for name, text in (NEEDED | dict.fromkeys(BESIDE, "")).items():
        project.write(f"job/{name}", text)
    job = project.broadcast("(<<>,int32> -> str*)", IMPORTS + LIST, {"a": 0})
    assert project.run(*job)["a"] == sorted(["job.py", *NEEDED])


def test_included_files_travel_without_what_is_hidden_among_them(project):
    wanted = ["model.pkl", "conf/a.yaml", "app/deep/x.bin", "app/main.py", "needed.py", ".chosen"]
    unwanted = ["conf/b.txt", "conf/.c.yaml", "app/.env", "app/.git/config", "app/__pycache__/m"]
    unwanted += ["app/env/pyvenv.cfg", "app/env/lib/x.py", "app/conda/conda-meta/history"]
    for name in wanted + unwanted:
        project.write(f"job/{name}", "import needed")
    (project.folder / "job/app/circle").symlink_to("..")
    os.mkfifo(project.folder / "job/app/pipe")
    include = ["model.pkl", "./conf/*.yaml", "app/", ".chosen"]
    job = project.broadcast("(<<>,int32> -> str*)", LIST, {"a": 0}, include=include)
    assert project.run(*job)["a"] == sorted(["job.py", *wanted])


WORK = "work = lambda *_: 1"


@pytest.mark.parametrize(
    "source, keys, message",
    [
        (WORK, {"file": "absent.py"}, "cannot find the file"),
        (WORK, {"function": "wrok"}, 'job.py has no function "wrok"'),
        (WORK, {"shard_function": "all"}, 'job.py has no function "all"'),
        (WORK, {"threads": 0}, '"threads" must be an integer from 1'),
        (WORK, {"include": "x"}, '"include" must be an array of strings'),
        (WORK, {"include": ["x*"]}, 'include "x*": nothing in'),
        (WORK, {"include": ["../clients.jsonl"]}, "must name something within"),
        (WORK, {"include": ["large"]}, 'with "large", the files that travel with the job pass'),
        (WORK, {"bundle": 0}, "bundle"),
        ("def work(:", {}, "SyntaxError"),
        ("import not_installed", {}, "lacks the Python module not_installed"),
        ("fedcast.call()", {}, "job.py, line 2, in <module>: RuntimeError"),
        ("os.abort()", {}, "SIGABRT (Aborted) while loading job.py"),
    ],
)
def test_a_faulty_job_is_refused_before_any_work(project, source, keys, message):
    with open(project.write("job/large", ""), "w") as large:
        large.truncate(256 << 20)
    part = python("(<<>,int32> -> int32)", "work") | keys
    job = project.define({"form": "broadcast", "client_processing": part}, source, {"a": 0})
    assert message in project.call("run", *job, status=2).stderr
    assert list(project.temp.iterdir()) == []


def test_a_missing_interpreter_is_named(project):
    job = project.broadcast("(<<>,int32> -> int32)", WORK, {"a": 0})
    project.call("summary", "job", FEDCAST_PYTHON="no-such-python")
    message = project.call("run", *job, FEDCAST_PYTHON="no-such-python", status=1).stderr
    assert "cannot start no-such-python" in message and "FEDCAST_PYTHON" in message


def test_an_installed_package_is_the_one_that_is_imported(project):
    project.write("site/fedcast/__init__.py", "from ._call import call")
    project.write("site/fedcast/extra.py", "PREFIX = 'I am '")
    source = (
        "import fedcast.extra\nwork = lambda *_: fedcast.extra.PREFIX + fedcast.call().client_id"
    )
    job = project.broadcast("(<<>,int32> -> str)", source, {"a": 0})
    assert project.run(*job, PYTHONPATH=str(project.folder / "site")) == {"a": "I am a"}


def test_a_recording_of_the_first_format_replays(project):
    recording = Path(__file__).parents[1] / "fixtures/python-v1"
    shutil.copytree(recording, project.folder / "recording")
    project.call("replay", "recording")
