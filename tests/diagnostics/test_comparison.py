import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import ndtr
from sklearn.datasets import load_iris

from robustda import InputError, RobustLDA, compare
from robustda.covariance import METHODS
from robustda.diagnostics.comparison import error_interval, paired_difference
from robustda.diagnostics.cross_validation import cross_validate


def test_every_linear_method_is_ranked_and_robust_ones_win_on_dirty_data():
    X, y = load_iris(return_X_y=True)
    X[::10] *= 10
    calls = []
    table = compare(X, y, repeats=1, progress=lambda *call: calls.append(call))
    assert isinstance(table, pl.DataFrame)
    assert set(table["method"]) > {*METHODS, "qda"}
    assert table["error"].is_sorted()
    assert calls[-1] == (5 * len(table), 5 * len(table))
    auto, classical = (
        table.row(by_predicate=pl.col("method") == name, named=True)
        for name in ("auto", "classical")
    )
    assert auto["difference"] == pytest.approx(auto["error"] - classical["error"])
    assert auto["difference_high"] < 0
    assert auto["inlier_error"] < 0.06 < classical["inlier_error"]
    assert auto["error_low"] < auto["error"] < auto["error_high"]
    assert table["tied_with_best"][0] and not classical["tied_with_best"]


def test_pandas_gives_pandas_and_a_failed_method_comes_last_with_its_reason():
    X, y = load_iris(return_X_y=True, as_frame=True)
    table = compare(X, y, {"two priors": RobustLDA(priors=[1, 1]), "mq": RobustLDA("mq")})
    assert isinstance(table, pd.DataFrame)
    assert table["tied_with_best"].tolist() == [True, True, False]
    assert table["reason"].isna().tolist() == [True, True, False]
    assert "priors" in table["reason"].iloc[-1]


def test_balanced_error_shows_an_ignored_class():
    X, y = np.random.default_rng(0).normal(size=(400, 1)), np.arange(400) < 20
    line = compare(X, y, ["classical"]).row(0, named=True)
    assert (line["error"], line["balanced_error"]) == pytest.approx((0.05, 0.5))


def test_intervals_cover_the_true_error_and_the_true_difference():
    rng, y, covered = np.random.default_rng(0), np.arange(60) % 2, []
    models = {"even": RobustLDA("classical"), "tilted": RobustLDA("classical", priors=[1, 3])}
    for _ in range(120):
        X = rng.normal(size=(60, 4)) + 0.7 * y[:, None]
        trials = cross_validate(models, X, y)
        even, tilted = (true_error(model.fit(X, y)) for model in models.values())
        low, high = error_interval(trials["even"])
        difference, margin = paired_difference(trials["tilted"], trials["even"])
        covered.append([low <= even <= high, abs(tilted - even - difference) <= margin])
    assert np.mean(covered, axis=0).min() >= 0.92


def true_error(model):
    coef, constant = model.coef_[0], model.intercept_[0]
    margins = np.array([constant, -constant - 0.7 * coef.sum()])
    return ndtr(margins / np.linalg.norm(coef)).mean()


def test_bad_requests_are_named():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(InputError, match="Unknown method 'mdc'"):
        compare(X, y, ["mdc"])
    with pytest.raises(InputError, match="only one class"):
        compare(X[:50], y[:50], ["auto"])
