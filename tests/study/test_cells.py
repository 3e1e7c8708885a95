import os
import subprocess
import sys
import threading

import pytest
from sklearn.linear_model import LogisticRegression

from robustda import study
from robustda.study.fingerprint import fingerprint

DESIGN = {"populations": {"normal": [{}, {"mean": 1}]}, "n": [10, 20, 30], "p": 2}
DESIGN |= {"replications": 8, "n_test": 50}
SOURCE = """
import functools
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

LIMIT = 0.5
NAMES = {"a", "b", "c"}

@functools.cache
def helper(x=1):
    return [x * 2 for _ in NAMES]

class Base(ClassifierMixin, BaseEstimator):
    @property
    def level(self):
        return 10

class Mine(Base):
    def __init__(self, weights=None, link=None):
        self.weights, self.link = weights, link
    def fit(self, X, y, sample_weight=None):
        return self
    def predict(self, X):
        return np.mean(X, axis=1) > LIMIT * helper()[0] * self.level

def scaled(factor):
    return lambda x: factor * np.tanh(x)

model = Mine(np.arange(2000.0), scaled(3))
"""


def tasks_run(design=DESIGN, methods=("mq",), **options):
    steps = []
    results = study.run(design, methods, progress=lambda *step: steps.append(step), **options)
    return len(steps), results


def test_an_interrupted_study_resumes(tmp_path):
    def interrupt(done, total):
        if done == 20:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        study.run(DESIGN, "mq", cache=tmp_path, progress=interrupt)
    for expected in (8, 0):
        count, results = tasks_run(cache=tmp_path)
        assert count == expected
        assert results.equals(study.run(DESIGN, "mq"))


def test_only_unchanged_cells_are_reused(tmp_path):
    def count(change=(), C=1.0, **options):
        methods = {"mine": LogisticRegression(C=C)}
        return tasks_run(DESIGN | dict(change), methods, cache=tmp_path, **options)[0]

    assert count() == 24
    assert count({"n": [10, 20, 40]}) == 8
    assert count({"populations": {"normal": [{}, {"mean": 2}]}}) == 24
    assert count(C=2.0) == count(seed=1) == count(replications=16) == 24
    assert count() == 0


def test_a_damaged_cell_is_simulated_again(tmp_path):
    _, before = tasks_run(cache=tmp_path)
    next(tmp_path.iterdir()).write_text('{"errors": [0.')
    count, after = tasks_run(cache=tmp_path)
    assert count == 8
    assert after.equals(before)


def digest_of(source, module="__main__"):
    namespace = {"__name__": module} if module else {}
    exec(source, namespace)
    return fingerprint(namespace["model"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("np.mean", "np.median"),
        ("LIMIT = 0.5", "LIMIT = 0.6"),
        ("x * 2", "x * 3"),
        ("x=1", "x=2"),
        ("return 10", "return 11"),
        ("np.arange(2000.0)", "np.arange(2000.0) * (np.arange(2000) != 1000)"),
        ("scaled(3)", "scaled(4)"),
        ("np.tanh", "np.sinh"),
    ],
)
@pytest.mark.parametrize("module", ["__main__", None])
def test_the_fingerprint_follows_code_and_parameters(old, new, module):
    before, after = digest_of(SOURCE, module), digest_of(SOURCE.replace(old, new), module)
    assert None not in (before, after)
    assert before != after


def test_the_fingerprint_is_the_same_in_another_process():
    script = SOURCE + "from robustda.study.fingerprint import *\nprint(fingerprint(model))"
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.strip() == digest_of("# A comment changes nothing.\n" + SOURCE)


def test_a_method_that_cannot_be_fingerprinted_is_never_reused(tmp_path, caplog):
    lock = threading.Lock()

    class Guarded(LogisticRegression):
        def fit(self, X, y):
            with lock:
                return super().fit(X, y)

    assert [tasks_run(methods=Guarded(), cache=tmp_path)[0] for _ in range(2)] == [24, 24]
    assert "not kept" in caplog.text
