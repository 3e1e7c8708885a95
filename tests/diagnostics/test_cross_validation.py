import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from robustda import InputError, RobustLDA
from robustda.diagnostics.cross_validation import cross_validate

CLASSICAL = {"lda": RobustLDA("classical")}


def test_a_fold_for_each_row_matches_scikit_learns_leave_one_out():
    X, y = load_iris(return_X_y=True)
    trial = cross_validate(CLASSICAL, X, y, folds=len(X))["lda"]
    expected = cross_val_predict(LinearDiscriminantAnalysis(), X, y, cv=LeaveOneOut())
    np.testing.assert_array_equal(trial.predicted[0], expected[trial.rows])
    assert trial.error == pytest.approx(3 / 150)
    np.testing.assert_array_equal(trial.confusion, [[50, 0, 0], [0, 48, 2], [0, 1, 49]])


def test_folds_ignore_row_order_units_and_label_names():
    X, y = load_wine(return_X_y=True)
    X = X[:, :3]
    order = np.random.default_rng(0).permutation(len(X))
    first = cross_validate(CLASSICAL, X, y, repeats=2)["lda"]
    names = np.array(["z", "a", "m"])[y]
    second = cross_validate(CLASSICAL, X[order] * [1, 100, 3], names[order], repeats=2)["lda"]
    np.testing.assert_array_equal(first.rows, order[second.rows])
    np.testing.assert_array_equal(first.losses, second.losses)
    assert (first.predicted[0] != first.predicted[1]).any()


def test_noise_is_not_predicted():
    rng = np.random.default_rng(1)
    trial = cross_validate(CLASSICAL, rng.normal(size=(200, 100)), np.arange(200) % 2)["lda"]
    assert trial.error > 0.4


def test_an_only_row_is_never_scored_and_a_pair_is():
    X, y = load_iris(return_X_y=True)
    trial = cross_validate(CLASSICAL, X[49:102], y[49:102])["lda"]
    assert trial.confusion.sum(axis=1).tolist() == [0, 50, 2]
    assert "second row" in cross_validate(CLASSICAL, X[::50], y[::50])["lda"].reason


def test_a_sample_of_large_data_keeps_the_classes_shares():
    rng = np.random.default_rng(2)
    y = (np.arange(20_000) < 200).astype(int)
    trial = cross_validate(CLASSICAL, rng.normal(size=(len(y), 2)), y, max_rows=300)["lda"]
    assert len(trial.rows) < 400
    assert trial.error == pytest.approx(0.01)


def test_a_model_that_refuses_gives_its_reason_and_the_others_go_on():
    models = {"bad": RobustLDA(priors=[1, 1]), **CLASSICAL}
    trials = cross_validate(models, *load_iris(return_X_y=True))
    assert "priors" in trials["bad"].reason
    assert np.isnan(trials["bad"].error)
    assert trials["lda"].error < 0.04


def test_one_fold_is_refused():
    with pytest.raises(InputError, match="2 folds"):
        cross_validate(CLASSICAL, *load_iris(return_X_y=True), folds=1)
