import os
from pathlib import Path

import pytest
from browser import browsing
from python_jobs import Project


@pytest.fixture(scope="session")
def build():
    """The build folder that holds the program under test."""
    default = Path(__file__).parents[2] / "build" / "fedcast"
    return Path(os.environ.get("FEDCAST", default)).resolve().parent


@pytest.fixture
def project(build, tmp_path):
    project = Project(build, tmp_path)
    yield project
    project.close()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with browsing(tmp_path_factory.mktemp("profile")) as browser:
        yield browser
