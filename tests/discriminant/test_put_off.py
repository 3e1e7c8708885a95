"""A published method finds a small table's outliers only when they are asked for."""

import pickle

import numpy as np
import pytest
from sklearn.datasets import load_wine

from robustda import RobustLDA, RobustQDA
from robustda.discriminant import base


def spoilt_wine():
    X, y = load_wine(return_X_y=True)
    X[::20] *= 5
    return X, y


@pytest.mark.parametrize("make", [RobustLDA, RobustQDA])
def test_the_findings_are_those_of_the_rows_as_they_were_fitted(make, monkeypatch):
    X, y = spoilt_wine()
    model = make("mcd").fit(X[::2], y[::2])
    assert len(model.outliers_) == 89
    model.fit(X, y)
    X[:], y[:] = 0, 0
    monkeypatch.setattr(base, "_MOST_WAITING_CELLS", 0)
    at_once = make("mcd").fit(*spoilt_wine())
    assert model.outliers_[::20].all()
    np.testing.assert_array_equal(model.outliers_, at_once.outliers_)
    np.testing.assert_array_equal(model.left_out_.weights, at_once.left_out_.weights)


@pytest.mark.parametrize("make", [RobustLDA, RobustQDA])
def test_a_pickle_holds_the_findings_and_no_training_cell(make):
    X, y = spoilt_wine()
    X += np.random.default_rng(0).random(X.shape)
    stored = pickle.dumps(make("mcd").fit(X, y))
    assert not any(row.tobytes() in stored for row in X)
    assert pickle.loads(stored).outliers_[::20].all()


def test_an_unfitted_model_has_no_findings():
    assert not hasattr(RobustLDA("mcd"), "outliers_")
