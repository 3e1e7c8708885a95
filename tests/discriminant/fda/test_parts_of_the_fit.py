"""Each step against scikit-learn, or against a slow and obvious twin."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge as TheirRidge

from robustda import RobustFDA
from robustda.discriminant.fda import relevance
from robustda.discriminant.fda.bases import Kernel
from robustda.discriminant.fda.canonical import Canonical
from robustda.discriminant.fda.ridge import Ridge, moments, validate
from robustda.discriminant.fda.scale import CommonScale
from robustda.discriminant.fda.stacking import stack


def three_classes(n, p):
    rng = np.random.default_rng(0)
    codes = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    return rng.normal(size=(n, p)) + 1.5 * np.eye(p)[codes], codes, rng.uniform(0.5, 2, n)


@pytest.mark.parametrize("p", [5, 60], ids=["tall", "wide"])
@pytest.mark.parametrize("folds", [None, np.arange(30) % 4], ids=["rows", "folds"])
def test_left_out_fits_are_those_of_refitting_without_the_rows(p, folds):
    B, codes, weights = three_classes(30, p)
    ridge = Ridge.from_rows(B, codes, weights, 3, None)
    found = validate(ridge, B, codes, weights, None, np.arange(30), folds)
    units, expected = np.arange(30) if folds is None else folds, np.empty((30, 3))
    for unit in np.unique(units):
        rest = units != unit
        theirs = TheirRidge(found.strength).fit(B[rest], np.eye(3)[codes[rest]], weights[rest])
        expected[~rest] = theirs.predict(B[~rest])
    assert_allclose(found.fits + ridge.shares, expected, atol=1e-8)


def test_without_a_penalty_the_scores_are_those_of_lda():
    B, codes, _ = three_classes(5000, 4)
    ridge = Ridge.from_rows(B, codes, np.ones(5000), 3, None)
    scoring = ridge.scoring(0)
    scores = ridge.project(B) @ ridge.slopes(0) @ scoring.precision + scoring.constants
    expected = LinearDiscriminantAnalysis().fit(B, codes).predict_proba(B)
    assert_allclose(softmax(scores + np.log(ridge.shares), axis=1), expected, atol=0.005)


def test_moments_of_chunks_give_the_regression_of_all_the_rows():
    B, codes, weights = three_classes(100, 5)
    first, second = (moments(B[s].copy(), codes[s], weights[s], 3) for s in np.s_[:37, 37:])
    ridge = Ridge.from_moments(first + second, None)
    expected = TheirRidge(2.0).fit(B, np.eye(3)[codes], weights).coef_.T
    assert_allclose(ridge.axes @ ridge.slopes(2.0), expected, atol=1e-10)


@pytest.mark.parametrize("rough", [False, True])
def test_with_every_row_a_landmark_it_is_kernel_ridge_regression(rough):
    Z, codes, _ = three_classes(40, 4)
    shares = np.array([0.4, 0.3, 0.2, 0.1])
    if rough:
        gram = (1 + cdist(Z, Z, "cityblock", w=shares) / 3) ** -2
    else:
        gram = 1 / (1 + cdist(Z, Z, "sqeuclidean", w=shares) / 2)
    kernel = Kernel(Z, shares, rough)
    ridge = Ridge.from_rows(kernel.expand(Z), codes, np.ones(40), 3, kernel.penalty)
    fits = ridge.project(kernel.expand(Z)) @ ridge.slopes(0.5) + ridge.shares
    gram += 1e6  # leaves the mean free
    expected = KernelRidge(0.5, kernel="precomputed").fit(gram, np.eye(3)[codes]).predict(gram)
    assert_allclose(fits, expected, atol=1e-4)


def test_canonical_variates_of_linear_scores_are_fishers():
    X, codes, _ = three_classes(2000, 4)
    theirs = LinearDiscriminantAnalysis().fit(X, codes)
    scores = theirs.decision_function(X)
    canonical = Canonical.fit(scores, codes, np.ones(2000), 2)
    variates = scores @ canonical.coefficients - canonical.origin
    assert_allclose(np.abs(variates), np.abs(theirs.transform(X)), atol=0.01)
    assert_allclose(canonical.between / canonical.between.sum(), theirs.explained_variance_ratio_)


def test_the_common_scale_interpolates_between_its_knots():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=200), rng.poisson(0.5, 200), np.ones(200), np.full(200, np.nan)]
    scale, new = CommonScale.fit(X), np.r_[X, 3 * rng.normal(size=(50, 4))]
    expected = [
        np.interp(*column) for column in zip(new.T, scale.knots, scale.heights, strict=True)
    ]
    assert_allclose(scale.apply(new).T, expected, atol=1e-12)


def test_the_common_scale_is_standard_increasing_and_bounded():
    X = np.exp(2 * np.random.default_rng(0).normal(size=(500, 1)))
    scale = CommonScale.fit(X)
    Z = scale.apply(np.sort(X, axis=0))
    assert_allclose([Z.mean(), Z.std()], [0, 1], atol=1e-12)
    assert np.all(np.diff(Z[:, 0]) >= 0) and Z.max() < 6
    assert_allclose(scale.apply(np.array([[-1e9], [1e99]])), Z[[0, -1]])


def test_inputs_that_matter_only_together_are_found():
    Z = np.random.default_rng(0).normal(size=(600, 12))
    residuals = np.eye(2)[(Z[:, 3] * Z[:, 7] > 0).astype(int)] - 0.5
    variances = relevance.pair_variances(Z, residuals, np.ones(600), np.zeros(12))
    assert np.flatnonzero(variances > 0.1 * variances.max()).tolist() == [3, 7]


def test_stacking_finds_the_true_scores_among_useless_ones():
    rng = np.random.default_rng(0)
    truth, noise = 3 * rng.normal(size=(2, 3, 4000))
    codes = (truth + rng.gumbel(size=truth.shape)).argmax(axis=0)
    says, _ = stack(np.array([2 * truth, noise, -truth]), codes, np.ones(4000))
    assert 2 * says[0] - says[2] == pytest.approx(1, abs=0.1)
    assert says[1] < 0.03 and says.min() >= 0


def test_frugal_stacking_drops_only_members_that_add_nothing():
    rng = np.random.default_rng(0)
    truth, more = rng.normal(size=(2, 3, 2000))
    codes = (truth + more + rng.gumbel(size=truth.shape)).argmax(axis=0)
    weights, blurred = np.ones(2000), 0.002 * more
    assert stack(np.array([-blurred, truth]), codes, weights)[0][0] > 0
    assert stack(np.array([-blurred, truth]), codes, weights, frugal=True)[0][0] == 0
    assert stack(np.array([more, truth]), codes, weights, frugal=True)[0][0] > 0.8


def test_an_empty_or_constant_column_is_not_filled_with_scaled_up_rounding():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 8)) + rng.normal(size=(150, 1))
    X[:, [2, 5]], X[::3, 5] = np.nan, 7
    order, units = rng.permutation(8), rng.lognormal(size=8)
    y, other = np.arange(150) % 2, (X * units)[:, order]
    X[:, 0], other[:, order == 0] = X[:, 0] + y, (X[:, [0]] + y[:, None]) * units[0]
    first, second = (RobustFDA().fit(Z, y).predict_proba(Z) for Z in (X, other))
    assert_allclose(first, second, atol=1e-6)
