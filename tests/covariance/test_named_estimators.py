from itertools import combinations

import numpy as np
import pytest

from robustda import RobustLDA
from robustda.covariance import MCD, METHODS, MM, MRCD, MVE, OGK, M, S
from robustda.errors import InputError

HIGH_BREAKDOWN = ["mcd", "mve", "s", "mm", "ogk", "mrcd"]
each_method = pytest.mark.parametrize("method", ["m", *HIGH_BREAKDOWN])


def classes(rng, n, p, k=2):
    y = np.arange(n) % k
    return rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) + 2 * y[:, None], y


def with_gaps(X):
    return np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)


KINDS = {
    "normal": (90, 8, 3, np.array),
    "nearly square": (30, 20, 2, np.array),
    "rounded": (120, 2, 2, np.round),
    "ratings": (150, 5, 3, lambda X: np.round(X / 2)),
    "missing": (150, 5, 2, with_gaps),
    "sampled": (4000, 3, 2, np.array),
}


def assert_invariant(method, X, y, rng):
    (n, p), order = X.shape, rng.permutation(len(X))
    units = 10 ** rng.uniform(-6, 6, p) * rng.choice([-1, 1], p)
    other = ((X + 100 * rng.normal(size=p)) * units)[:, rng.permutation(p)]
    model, twin = RobustLDA(method).fit(X, y), RobustLDA(method).fit(other[order], n - y[order])
    expected = model.predict_proba(X)[:, ::-1]
    np.testing.assert_allclose(twin.predict_proba(other), expected, atol=1e-5)


@each_method
@pytest.mark.parametrize("kind", KINDS)
def test_ignores_row_order_column_order_units_offsets_and_label_names(method, kind):
    *shape, change = KINDS[kind]
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X, y = classes(rng, *shape)
        assert_invariant(method, change(X), y, rng)


def test_mrcd_is_as_invariant_on_wide_data():
    rng = np.random.default_rng(0)
    assert_invariant("mrcd", *classes(rng, 24, 40), rng)


@pytest.mark.parametrize("method", HIGH_BREAKDOWN)
@pytest.mark.parametrize(("n", "p"), [(100, 1), (100, 2), (200, 10), (400, 25), (4000, 4)])
@pytest.mark.parametrize("distance", [200, 1e6, 1e200])
def test_stays_bounded_with_two_fifths_of_each_class_far_away(method, n, p, distance):
    rng = np.random.default_rng(p)
    y = np.repeat([0, 1], [n, n // 2])
    X = rng.normal(size=(len(y), p)) + y[:, None]
    bad = np.arange(len(y)) % 5 < 2
    for far in [
        distance,
        distance * np.eye(p)[0],
        distance * rng.normal(size=X[bad].shape),
        X[bad] + distance * (2 * y[bad, None] - 1),
    ]:
        spoilt = X.copy()
        spoilt[bad] = far
        model = RobustLDA(method).fit(spoilt, y)
        variances = np.linalg.eigvalsh(model.covariance_)
        assert np.abs(model.means_ - [[0], [1]]).max() < 1
        assert 0.2 < variances[0] <= variances[-1] < 10


@each_method
@pytest.mark.parametrize(("n", "p", "repeats"), [(60, 4, 25), (100, 25, 4), (10_000, 5, 1)])
def test_is_about_unbiased_on_normal_data_and_flags_few_rows(method, n, p, repeats):
    rng, y = np.random.default_rng(0), np.arange(n) % 2
    models = [RobustLDA(method).fit(rng.normal(size=(n, p)), y) for _ in range(repeats)]
    variance = np.mean([np.diagonal(model.covariance_) for model in models])
    assert variance == pytest.approx(1, abs=0.03 if n > 100 else 0.2 if method == "mrcd" else 0.1)
    assert np.mean([model.outliers_ for model in models]) <= 0.03


@pytest.mark.parametrize("kind", [MCD, MVE])
@pytest.mark.parametrize(("n", "p", "fraction"), [(25, 2, 0.5), (45, 6, 0.5), (70, 10, 0.8)])
def test_small_samples_are_corrected_for(kind, n, p, fraction):
    samples = np.random.default_rng(1).normal(size=(60, n, p))
    models = [kind(fraction).fit(X) for X in samples]
    raw = np.linalg.slogdet([model.raw_covariance_ for model in models])[1]
    classical = np.linalg.slogdet([np.cov(X.T) for X in samples])[1]
    assert np.mean(raw - classical) / p == pytest.approx(0, abs=0.1)
    assert np.mean([model.support_ for model in models]) == pytest.approx(0.975, abs=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_mcd_finds_the_best_of_all_subsets(seed):
    X = np.random.default_rng(seed).standard_t(3, size=(13, 2))
    subsets = np.array(list(combinations(range(13), 8)))
    centred = X[subsets] - X[subsets].mean(axis=1, keepdims=True)
    best = subsets[np.linalg.det(centred.mT @ centred).argmin()]
    assert np.flatnonzero(MCD().fit(X).raw_support_).tolist() == best.tolist()


def test_mcd_of_all_the_rows_is_classical_before_reweighting():
    X = np.random.default_rng(0).normal(size=(40, 3))
    np.testing.assert_allclose(MCD(support_fraction=1).fit(X).raw_covariance_, np.cov(X.T))


def test_huber_solves_campbells_equations():
    X = np.random.default_rng(0).standard_t(3, size=(80, 3))
    model = M().fit(X)
    weights = np.minimum((np.sqrt(3) + 2 / np.sqrt(2)) / np.sqrt(model.mahalanobis(X)), 1)
    assert weights.min() < 0.8
    np.testing.assert_allclose(model.location_, weights @ X / weights.sum(), atol=1e-5)
    weighted = (X - model.location_) * weights[:, None]
    expected = weighted.T @ weighted / (weights @ weights - 1)
    np.testing.assert_allclose(model.covariance_, expected, atol=1e-5)


@each_method
def test_large_data_use_more_than_the_sample(method):
    X = np.random.default_rng(0).normal(size=(100_000, 4))
    # The sample's 3,000 rows alone would leave errors of 0.02 at best, and 0.05 in a half-sample.
    errors = METHODS[method]().fit(X).covariance_ - np.eye(4)
    assert np.sqrt(np.mean(errors**2)) < (0.045 if method == "mrcd" else 0.012)


def test_mrcd_builds_no_square_matrix_on_wide_data():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    X = rng.normal(size=(40, 50_000)) + 0.3 * y[:, None]
    spoilt = X.copy()
    spoilt[:12] += 50
    model = RobustLDA("mrcd").fit(spoilt, y)
    assert model.rule_.scatter.axes.shape[1] < 40
    assert model.score(X, y) == 1


@each_method
def test_copes_with_dummies_constants_sums_gaps_huge_cells_and_a_class_of_one(method):
    rng = np.random.default_rng(0)
    X, y = classes(rng, 400, 3)
    rare = rng.random(400) < np.where(y, 0.3, 0.02)
    X = np.column_stack([X, rare, np.full(400, 0.1), X.sum(axis=1)])
    spoilt, labels = X.copy(), y.copy()
    spoilt[1:4, 0], spoilt[4:20, 1] = 1e300, np.nan
    spoilt[0], labels[0] = X[0] + [30, -30, 0, 0, 0, 0], 2
    attainable = RobustLDA("classical").fit(X[:, :4], y).score(X[:, :4], y)
    assert RobustLDA(method).fit(spoilt, labels).score(X, y) > attainable - 0.05


@each_method
@pytest.mark.parametrize("X", [np.ones((12, 2)), np.full((12, 2), np.nan), np.eye(12)[:, :2]])
def test_data_without_spread_give_a_finite_fit(method, X):
    model = METHODS[method]().fit(X)
    assert np.isfinite(model.location_).all()
    assert np.linalg.eigvalsh(model.covariance_)[0] > 0


@pytest.mark.parametrize("method", ["m", "mcd", "mve", "ogk", "s", "mm"])
def test_too_few_rows_name_a_method_that_works(method):
    X, y = classes(np.random.default_rng(0), 12, 10)
    with pytest.raises(InputError, match=f'"{method}" needs at least 13 rows.*"mrcd"'):
        RobustLDA(method).fit(X, y)
    assert np.isfinite(RobustLDA("mrcd").fit(X, y).coef_).all()


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (MCD, "support_fraction", 0.2),
        (MVE, "support_fraction", "half"),
        (MRCD, "rho", 2),
        (MRCD, "max_condition", 1),
        (OGK, "n_iter", 0),
        (OGK, "level", 1),
        (S, "breakdown", 0.6),
        (MM, "efficiency", np.nan),
        (M, "weights", "cauchy"),
        (M, "df", 0),
    ],
)
def test_a_bad_parameter_is_named(kind, name, value):
    with pytest.raises(InputError, match=name):
        kind(**{name: value}).fit(np.random.default_rng(0).normal(size=(20, 2)))
