import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier

from robustda import InputError, RobustFDA, RobustLDA, RobustQDA
from robustda.diagnostics.cross_validation import cross_validate
from robustda.diagnostics.intervals import error_interval
from robustda.discriminant.auto import fitting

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


def replicates(rng, animals=30, each=3, noise=0.1):
    """Several rows from each animal, whose class has nothing to do with them."""
    groups = np.arange(animals * each) // each
    X = rng.normal(size=(animals, 5))[groups] + noise * rng.normal(size=(len(groups), 5))
    return X, groups % 2, groups


NEAREST = {"": KNeighborsClassifier(1)}


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize("cv", [None, "loo", GroupKFold(3), KFold(4, shuffle=True, random_state=0)])
def test_a_rows_group_goes_with_it(cv):
    X, y, groups = replicates(np.random.default_rng(0))
    assert cross_validate(NEAREST, X, y)[""].error < 0.1
    trial = cross_validate(NEAREST, X, y, groups=groups.astype(str), cv=cv, keep=[""])[""]
    assert trial.error > 0.3 and sorted(trial.rows) == list(range(90))
    for _, test in trial.fits:
        assert set(np.bincount(groups[trial.cases.rows[test]])) <= {0, 3}


def test_copies_go_together_but_rows_that_agree_by_chance_do_not():
    rng = np.random.default_rng(0)
    X, y, _ = replicates(rng, noise=0)
    assert cross_validate(NEAREST, X, y)[""].error > 0.3
    y = np.arange(1000) % 2
    X = 1.0 * (y[:, None] ^ (rng.random((1000, 3)) < 0.2))
    assert cross_validate(CLASSICAL, X, y)["lda"].error == pytest.approx(0.104, abs=0.02)


def test_folds_of_groups_ignore_row_order_and_group_names_even_with_ties():
    rng = np.random.default_rng(0)
    X, y, groups = rng.integers(0, 2, (200, 4)), rng.integers(0, 3, 200), rng.integers(0, 60, 200)
    order = rng.permutation(200)
    first = cross_validate(CLASSICAL, X, y, groups=groups)["lda"]
    second = cross_validate(CLASSICAL, X[order], y[order], groups=-groups[order])["lda"]
    np.testing.assert_allclose(
        np.sort(first.probabilities, axis=1), np.sort(second.probabilities, axis=1)
    )


def test_a_class_with_one_group_is_never_scored():
    X, y = load_iris(return_X_y=True)
    trial = cross_validate(CLASSICAL, X, y, groups=np.where(y, np.arange(150), 0))["lda"]
    assert trial.confusion.sum(axis=1).tolist() == [0, 50, 50]
    assert "second group" in cross_validate(CLASSICAL, X, y, groups=y)["lda"].reason


def test_a_splitter_gives_scikit_learns_probabilities():
    X, y = load_wine(return_X_y=True)
    cv = KFold(4, shuffle=True, random_state=1)
    trial = cross_validate(CLASSICAL, X, y, cv=cv)["lda"]
    expected = cross_val_predict(CLASSICAL["lda"], X, y, cv=cv, method="predict_proba")
    np.testing.assert_allclose(trial.probabilities[0], expected[trial.rows], atol=1e-9)


def test_a_splitter_may_skip_rows_and_classes():
    X, y = load_wine(return_X_y=True)
    cv = ShuffleSplit(4, test_size=0.3, random_state=0)
    trial = cross_validate(NEAREST, X, y, cv=cv)[""]
    assert len(trial.rows) < len(y) and trial.confusion.sum() == pytest.approx(len(trial.rows))
    assert 1 - trial.error == pytest.approx(cross_val_score(NEAREST[""], X, y, cv=cv).mean(), 0.05)
    unseen = [(np.flatnonzero(y < 2), np.flatnonzero(y == 2))]
    assert cross_validate(CLASSICAL, X, y, cv=unseen, priors="equal")["lda"].error == pytest.approx(
        1
    )


def test_with_replicates_and_random_labels_the_interval_covers_chance():
    rng, errors, covered = np.random.default_rng(0), [], []
    for _ in range(60):
        X, y, groups = replicates(rng, each=6)
        trial = cross_validate(CLASSICAL, X, y, groups=groups)["lda"]
        low, high = error_interval(trial)
        errors.append(trial.error)
        covered.append(low <= 0.5 <= high)
    assert np.mean(errors) == pytest.approx(0.5, abs=0.04) and np.mean(covered) >= 0.9


@pytest.mark.parametrize("cv", [2.5, "all", GroupKFold(), [([], [1])], [([0, 60, 500], [1])]])
def test_a_bad_splitter_is_refused(cv):
    with pytest.raises(InputError, match=r"^cv "):
        cross_validate(CLASSICAL, *load_iris(return_X_y=True), cv=cv)


@pytest.mark.parametrize("given", ["nothing", "groups", "sample_weight"])
def test_sharing_work_changes_no_bit_and_spares_the_linear_fit(given, monkeypatch):
    rng, (X, y) = np.random.default_rng(0), load_iris(return_X_y=True)
    X[::9, 0], X[::13] = np.nan, 5 * X[::13]
    options = {"groups": rng.integers(40, size=150), "sample_weight": rng.random(150)}
    options = {key: options[key] for key in options.keys() & {given}}
    models = {"fda": RobustFDA(), "lda": RobustLDA(), "qda": RobustQDA(), "2": RobustLDA(select=2)}
    alone = cross_validate(models, X, y, 2, **options)
    fits, describe = [], fitting.describe
    monkeypatch.setattr(fitting, "describe", lambda *given: fits.append(1) or describe(*given))
    shared = cross_validate(models, X, y, 2, share=True, **options)
    assert all(np.array_equal(alone[x].probabilities, shared[x].probabilities) for x in models)
    assert len(fits) == 2 * 3
