"""The closed forms against refitting without each row."""

import numpy as np
import pytest
from scipy.special import expit

from robustda.core.sample import Sample
from robustda.discriminant.families import Linear, Quadratic


def problem(p):
    rng = np.random.default_rng(p)
    codes = np.arange(18) % 3
    X = rng.standard_normal((18, p)) * (1 + codes[:, None]) + codes[:, None]
    seen = X + (rng.random(X.shape) < 0.1)
    return Sample.of(X, codes, 3), seen, rng.choice([0, 0.5, 1], 18, p=[0.1, 0.2, 0.7])


def refit(sample, weights, row):
    """Centres and sums of squares without a row, and the divisors with it."""
    members = sample.codes == np.arange(3)[:, None]
    kept = members * np.where(np.arange(18) == row, 0, weights)
    centres = kept @ sample.X / kept.sum(axis=1, keepdims=True)
    residuals = sample.X - centres[sample.codes]
    return centres, [residuals.T * w @ residuals for w in kept], members @ weights - 1


def deviances(row, centres, covariances):
    return np.array(
        [
            (row - m) @ np.linalg.solve(S, row - m) + np.linalg.slogdet(S)[1]
            for m, S in zip(centres, covariances, strict=True)
        ]
    )


@pytest.mark.parametrize("p", [3, 40])
def test_linear_deviances_equal_a_refit(p):
    sample, seen, weights = problem(p)
    family = Linear(sample, sample.start.residuals(sample.X, sample.codes), weights)
    (estimate,) = family.fit(weights)
    found = -2 * family.left_out([estimate], weights, family.positions, np.arange(18), seen)
    share = expit(family.positions[3])
    for i, row in enumerate(seen):
        centres, squares, freedom = refit(sample, weights, i)
        S = (1 - share) * sum(squares) / freedom.sum() + share * np.diag(estimate.scatter.scale**2)
        assert np.ptp(found[3, :, i] - deviances(row, centres, [S] * 3)) < 1e-6


@pytest.mark.parametrize("p", [3, 40])
def test_quadratic_deviances_equal_a_refit(p):
    sample, seen, weights = problem(p)
    family = Quadratic(sample, sample.start.residuals(sample.X, sample.codes), weights)
    estimates = family.fit(weights)
    found = -2 * family.left_out(estimates, weights, family.positions, np.arange(18), seen)
    shares, towards_diagonal = (
        family.pooled_shares(estimates, family.positions)[2],
        family.intensity,
    )
    _, squares, freedom = refit(sample, weights, None)
    diagonal = np.diag(np.diag(sum(squares) / freedom.sum()))
    for i, row in enumerate(seen):
        centres, squares, _ = refit(sample, weights, i)
        pooled = (1 - towards_diagonal) * sum(squares) / freedom.sum() + towards_diagonal * diagonal
        blended = [
            (1 - s) * q / f + s * pooled for s, q, f in zip(shares, squares, freedom, strict=True)
        ]
        assert np.ptp(found[2, :, i] - deviances(row, centres, blended)) < 1e-4


def test_a_group_is_scored_by_the_fit_to_the_other_groups():
    plain, seen, _ = problem(3)
    X, codes, groups, weights = plain.X, plain.codes, np.arange(18) // 6, np.ones(18)
    sample = Sample.of(X, codes, 3, groups=groups)
    family = Linear(sample, sample.start.residuals(X, codes), weights)
    found = -2 * family.left_out(
        family.fit(weights), weights, np.array([-40.0]), np.arange(18), seen
    )
    for i, row in enumerate(seen):
        others = groups != groups[i]
        centres = np.array([X[others & (codes == k)].mean(axis=0) for k in range(3)])
        S = np.cov((X - centres[codes])[others].T, ddof=3)
        assert np.ptp(found[0, :, i] - deviances(row, centres, [S] * 3)) < 1e-6
