"""Functions travel by value, and give the same job in every process."""

import random
import threading

import numpy as np
import pytest
from package_rig import fedcast, python

HELPERS = """
import dataclasses, enum, functools, typing
import numpy as np

T = typing.TypeVar("T")
OFFSET = 0

class Mode(enum.Enum):
    ADD = 1

@functools.cache
def one(n):
    return one(n - 1) if n else Mode.ADD.value

@dataclasses.dataclass
class Scale(typing.Generic[T]):
    factor: T
    def __call__(self, x):
        return x * self.factor + OFFSET + one(3)
"""

SCRIPT = """
import hashlib, os, pathlib, xml.dom.minidom
import fedcast, numpy as np
import helpers, own.inner
from helpers import Scale

helpers.OFFSET = 100
STOP_WORDS = {"the", "a", "of", "and", "to", "in"}

def make(table):
    scale = Scale(2)
    def work(word, _):
        is_kept = word not in STOP_WORDS and word not in {"it", "is", "was", "be"}
        xml.dom.minidom.Document()
        return scale(table[int(is_kept)]) + own.inner.THOUSAND + np.random.randint(1)
    return work

work = make(np.array([1, 5]))
job = fedcast.mapreduce(work, lambda s, n: (s + n, n), state=0, sample="a"); ROUNDS = 1
job.save(folder := pathlib.Path(f"job{os.getpid()}"))
print(hashlib.sha256(b"".join(file.read_bytes() for file in sorted(folder.iterdir()))).hexdigest())
print(fedcast.run(job, ["the", "cat"], rounds=ROUNDS, run_id="one", queue="../queue").state)
"""


def test_another_process_takes_up_the_same_run(tmp_path):
    def run(name, script, **variables):
        (tmp_path / name / "own").mkdir(parents=True)
        (tmp_path / name / "helpers.py").write_text(HELPERS)
        (tmp_path / name / "own" / "inner.py").write_text("THOUSAND = 1000\n")
        return python(tmp_path / name, script, f"{name}.py", **variables).split()

    first = run("first", SCRIPT, PYTHONHASHSEED="1")
    moved = "# More lines.\nimport numpy.random\n\n" + SCRIPT.replace("ROUNDS = 1", "ROUNDS = 2")
    second = run("second", moved, PYTHONHASHSEED="2")
    assert first[0] == second[0]
    assert (first[1], second[1]) == ("2214", "4428")  # (2 + 1101) + (10 + 1101) in a round.

    changed = SCRIPT.replace("OFFSET = 100", "OFFSET = 101").replace('"one"', '"two"')
    assert run("third", changed)[0] != first[0]


def test_captured_generators_start_anew_for_each_call(tmp_path):
    own = np.random.default_rng(0), np.random.default_rng(), random.Random(0)
    draws = [each.random for each in own] + [random.random, np.random.rand]

    def work(*_):
        return np.array([draw() for draw in draws])

    job = fedcast.mapreduce(work, lambda s, total: (s, (total, work())), sample=0)
    results = fedcast.run(job, [0], rounds=2, seed=1)
    assert len(np.unique(results.outputs)) == 2 * 2 * len(draws)

    job = fedcast.broadcast(work, sample=0)
    results = fedcast.run(job, [0] * 3, workers=1, record=tmp_path / "recording")
    assert len(np.unique(list(results.by_client.values()))) == 3 * len(draws)
    fedcast.replay(tmp_path / "recording", client="2")  # In a child that has served no other.


class Singleton:
    def __reduce__(self):
        return "ONLY"


ONLY = Singleton()


def test_what_cannot_travel_is_named():
    lock = threading.Lock()
    with pytest.raises(fedcast.InputError, match="^update uses something that cannot travel.*lock"):
        fedcast.mapreduce(lambda x, _: x, lambda s, n: (s, lock.locked()), sample=1)

    with pytest.raises(fedcast.InputError, match="ONLY can be pickled only by its name"):
        fedcast.broadcast(lambda _, x: ONLY and x, sample=1)

    def late(_, x):
        import package_rig

        return len(package_rig.ENVIRONMENT)

    with pytest.raises(fedcast.InputError, match="imports your module package_rig when"):
        fedcast.broadcast(late, sample=1)
