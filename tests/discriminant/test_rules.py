"""The rules against scikit-learn, and against slow, obvious twins."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import multivariate_normal, spearmanr
from sklearn.covariance import EmpiricalCovariance, LedoitWolf, MinCovDet
from sklearn.datasets import load_iris, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from robustda import InputError, RobustLDA, RobustQDA
from robustda.discriminant import make_classifier
from robustda.univariate import mom, qn

X, y = load_wine(return_X_y=True)
CLASSES = [X[y == k] for k in range(3)]


def pooled(scatters):
    return np.average(scatters, axis=0, weights=np.bincount(y) - 1)


@pytest.mark.parametrize("pooling", ["residuals", "average"])
def test_classical_divides_by_n_less_k(pooling):
    model = RobustLDA(method="classical", pooling=pooling).fit(X, y)
    np.testing.assert_allclose(model.covariance_, pooled([np.cov(rows.T) for rows in CLASSES]))
    np.testing.assert_allclose(model.means_, [rows.mean(axis=0) for rows in CLASSES])


@pytest.mark.parametrize("columns", [[0, 1], [0, 1, 1, 5], list(range(13))])
def test_classical_predicts_as_scikit_learn_under_equal_priors(columns):
    priors, data = [1 / 3] * 3, X[:, columns]
    theirs = LinearDiscriminantAnalysis(priors=priors).fit(data, y).predict(data)
    np.testing.assert_array_equal(RobustLDA("classical", priors).fit(data, y).predict(data), theirs)


def test_variates_match_scikit_learns_up_to_sign():
    theirs = LinearDiscriminantAnalysis().fit(X, y)
    ours = RobustLDA(method="classical").fit(X, y)
    ratio = np.abs(ours.transform(X) / theirs.transform(X))
    np.testing.assert_allclose(ratio, ratio[0, 0], rtol=1e-6)
    np.testing.assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)
    residuals = ours.transform(X) - ours.transform(ours.means_)[y]
    np.testing.assert_allclose(np.cov(residuals.T, ddof=3), np.eye(2), atol=1e-9)
    assert RobustLDA(n_components=1).fit_transform(X, y).shape == (len(X), 1)


def test_mq_is_the_published_formula():
    model = RobustLDA(method="mq").fit(X, y)
    scatters = [spearmanr(rows)[0] * np.outer(qn(rows), qn(rows)) for rows in CLASSES]
    np.testing.assert_allclose(model.covariance_, pooled(scatters))
    np.testing.assert_allclose(model.means_, [mom(rows, scale="qn") for rows in CLASSES])


def test_unshrunk_classical_qda_is_the_textbook_rule():
    model = RobustQDA(method="classical", shrinkage=0).fit(X, y)
    np.testing.assert_allclose(model.covariance_, [np.cov(rows.T) for rows in CLASSES], rtol=1e-6)


@pytest.mark.parametrize("model", [RobustLDA(), RobustLDA("classical", [2, 1, 1]), RobustQDA()])
@pytest.mark.parametrize("rows", [slice(None), slice(None, None, 15)], ids=["tall", "wide"])
def test_posteriors_follow_from_the_attributes_with_missing_cells_marginalised(model, rows):
    data = X / X.std(axis=0)
    model.fit(data[rows], y[rows])
    new = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, data)[::4]
    new[0] = np.nan
    new[model.wild_cells(new)] = np.nan
    covariances = np.broadcast_to(model.covariance_, (3, 13, 13))
    densities = np.zeros((len(new), 3))
    for i, row in list(enumerate(new))[1:]:
        seen = ~np.isnan(row)
        for k in range(3):
            normal = multivariate_normal(model.means_[k, seen], covariances[k][seen][:, seen])
            densities[i, k] = normal.logpdf(row[seen])
    if (taper := getattr(model.rule_, "taper", np.inf)) < np.inf:
        densities = -taper * np.log1p((densities.max(axis=1, keepdims=True) - densities) / taper)
    scores = densities / model.temperature_ + model.decision_.constants + np.log(model.priors_)
    np.testing.assert_allclose(model.predict_proba(new), softmax(scores, axis=1), atol=1e-6)


@pytest.mark.parametrize("labels", [y, y > 0])
def test_the_rule_is_linear(labels):
    model = RobustLDA().fit(X, labels)
    tame = X[~model.wild_cells(X).any(axis=1)]
    expected = tame @ model.coef_.T + model.intercept_
    assert len(tame) > 170
    np.testing.assert_allclose(model.decision_function(tame), expected.squeeze())


def test_classical_with_missing_cells_recovers_the_complete_estimate():
    rng = np.random.default_rng(1)
    labels = np.arange(6000) % 2
    data = rng.multivariate_normal([0, 0, 0], 0.8 + 0.2 * np.eye(3), 6000) + labels[:, None]
    expected = RobustLDA(method="classical").fit(data, labels).covariance_
    data[data[:, 1] > 0.8, 0] = np.nan  # at random given column 1, but not completely so
    found = RobustLDA(method="classical").fit(data, labels).covariance_
    np.testing.assert_allclose(found, expected, atol=0.04)


@pytest.mark.parametrize("kind", [RobustLDA, RobustQDA])
def test_scikit_learn_estimators_give_the_centres(kind):
    data, labels = load_iris(return_X_y=True)
    data[::10] += 30
    model = kind(method=MinCovDet()).fit(data, labels)
    expected = [MinCovDet(random_state=0).fit(data[labels == k]).location_ for k in range(3)]
    np.testing.assert_allclose(model.means_, expected)


def test_pooling_chooses_what_a_scikit_learn_estimator_sees():
    residuals = np.vstack([rows - rows.mean(axis=0) for rows in CLASSES])
    on_residuals = RobustLDA(method=LedoitWolf()).fit(X, y).covariance_
    np.testing.assert_allclose(on_residuals, LedoitWolf().fit(residuals).covariance_, atol=1e-7)
    averaged = RobustLDA(method=EmpiricalCovariance(), pooling="average").fit(X, y).covariance_
    np.testing.assert_allclose(averaged, pooled([np.cov(rows.T, ddof=0) for rows in CLASSES]))


def test_priors_may_be_given_by_label():
    model = RobustLDA(priors={"b": 3, "a": 1}).fit(X, np.where(y, "b", "a"))
    np.testing.assert_allclose(model.priors_, [0.25, 0.75])


@pytest.mark.parametrize(
    ("model", "data", "labels", "message"),
    [
        (RobustLDA(method="mdc"), X, y, "Unknown method 'mdc'. Choose from: auto"),
        (RobustLDA(pooling="both"), X, y, "Unknown pooling"),
        (RobustLDA(priors=[1, 1]), X, y, "one non-negative number for each class"),
        (RobustLDA(n_components=3), X, y, "n_components must be from 1 to"),
        (RobustQDA(shrinkage=2), X, y, "shrinkage must be"),
        (RobustLDA(), np.ones((1001, 1)), np.arange(1001), "At most 1,000 classes"),
        (RobustLDA(), X, 0 * y, "only one class"),
        (RobustLDA(), X, np.where(y, y, np.nan), "no label"),
        (RobustLDA(), X, np.array(["a", 1] * 89, object), "mixes text and numbers"),
        (RobustLDA(), np.where(X > 1600, np.inf, X), y, "infinity, in column 12"),
    ],
)
def test_bad_input_is_named(model, data, labels, message):
    with pytest.raises(InputError, match=message):
        model.fit(data, labels)


@pytest.mark.parametrize("method", ["auto", "classical", "mq", "mcd", "qda", "qda-classical", "pp"])
@pytest.mark.parametrize("jitter", [0, 1e-13, 1e-9])
def test_a_column_that_all_but_fixes_one_class_does_not_drown_the_others(method, jitter):
    rng = np.random.default_rng(2)
    labels = np.arange(600) % 3
    data = rng.standard_normal((600, 3)) * [1, 1, jitter]
    data[:, 0] += 5 * (labels == 1)
    data[:, 2] += labels == 2
    assert make_classifier(method).fit(data, labels).score(data, labels) > 0.98


@pytest.mark.parametrize("method", ["classical", "auto", "qda-classical"])
def test_mahalanobis_is_the_textbooks_over_the_cells_present(method):
    data = np.c_[X[:, :3], np.arange(len(X)) % 11 == 0]
    model = make_classifier(method).fit(data, y)
    covariances = np.broadcast_to(model.covariance_, (3, 4, 4))
    for seen in [0, 1, 2, 3], [0, 3]:
        new = np.where(np.isin(np.arange(4), seen), data, np.nan)
        for k, found in enumerate(model.mahalanobis(new).T):
            inverse = np.linalg.inv(covariances[k][seen][:, seen])
            expected = cdist(data[:, seen], model.means_[[k]][:, seen], "mahalanobis", VI=inverse)
            np.testing.assert_allclose(found, expected[:, 0] ** 2, atol=1e-6)


def test_a_class_too_small_for_the_named_method_is_noted():
    rows = np.r_[:130, 130:138]
    notes = " ".join(RobustQDA("mcd").fit(X[rows], y[rows]).notes_)
    assert "1 of the 3 classes had too few rows for MCD" in notes
    assert "too few" not in " ".join(RobustQDA("mcd").fit(X, y).notes_)


@pytest.mark.parametrize("labels", [["a", "b"] * 20 + [np.nan], ["a", "b"] * 20 + [None]])
def test_a_missing_label_among_text_is_no_class(labels):
    with pytest.raises(InputError, match="no label"):
        RobustLDA().fit(X[:41], labels)


def test_a_failed_fit_leaves_the_old_model_whole():
    model = RobustLDA("mcd").fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(InputError, match="needs at least"):
        model.fit(X[:4, :6], list("aabb"))
    assert model.classes_.tolist() == [0, 1, 2]
    np.testing.assert_array_equal(model.predict_proba(X), before)


@pytest.mark.parametrize("cell", [1e160, 1e308, -1e308])
def test_a_huge_cell_overflows_nothing(cell):
    y = np.arange(60) % 2
    X = np.random.default_rng(0).normal(size=(60, 2)) + 1.5 * y[:, None]
    model, row = RobustLDA("classical").fit(X, y), [[cell, 0.0]]
    with np.errstate(over="raise", invalid="raise"):
        assert np.all(model.mahalanobis(row) > 1e6) and np.isfinite(model.mahalanobis(row)).all()
        assert model.predict_proba(row)[0, 1] == (cell > 0)


def test_copies_of_rows_do_not_stop_a_wide_classical_scatter_from_being_shrunk():
    rng, y = np.random.default_rng(0), np.arange(240) % 2
    X = rng.normal(size=(240, 100)) + y[:, None]
    X[2:6] = X[6:10]
    model = RobustLDA("classical").fit(X[:40], y[:40])
    assert model.is_outlier(X[40:]).mean() < 0.05
    assert model.score(X[40:], y[40:]) > 0.95
