"""The part of the default method that needs no labels."""

from dataclasses import replace
from functools import partial

from robustda._types import Array, Codes
from robustda.core.moments import Estimate, Moments
from robustda.core.rows import Rows
from robustda.covariance.auto.reweighting import consistency, filling_estimate, tame_residuals
from robustda.covariance.auto.trimming import TrimmedFit, trim
from robustda.covariance.base import CovarianceEstimator
from robustda.covariance.shrinkage import likeliest_shrinkage


class Auto(CovarianceEstimator):
    """Withstands outlying rows and bad cells, with nothing to tune.

    It sets wild cells aside, grows a fit from the core of the rows, and shrinks the scatter as far
    as makes left-out rows most likely. As the `method` of a classifier, this fit is one candidate
    among several, which are judged by how well they classify.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(10, 1, (500, 2))
    >>> X[:100] += 8
    >>> Auto().fit(X).location_.round()
    array([10., 10.])
    """

    takes_fractions = True

    def estimate(self, rows: Rows) -> Estimate:
        """Centres and one scatter."""
        sample = rows.sample.distinct
        trimmed, distances = trim(sample)
        weights = sample.weights * distances.ordinary
        about = filling_estimate(sample, trimmed, weights)
        residuals = tame_residuals(about, trimmed, distances, sample.X, sample.codes)
        estimate = sample.fit(residuals, weights)
        intensity = likeliest_shrinkage(estimate, residuals, weights)
        if rows.is_sampled:
            estimate = rows.refit(about, partial(_moments, trimmed, about, sample.is_wide))
            # The odds of the shrinkage fall in proportion to the rows.
            ratio = rows.distinct_counts.sum() / len(weights)
            intensity /= intensity + (1 - intensity) * ratio
        estimate = estimate.shrunk(intensity)
        factor = consistency(lambda rows: 1.0 * rows.ordinary, distances, sample.measured.sum())
        return replace(estimate, scatter=estimate.scatter.times(factor))


def _moments(
    trimmed: TrimmedFit, about: Estimate, wide: bool, X: Array, codes: Codes, weights: Array
) -> Moments:
    distances = trimmed.measure(X, codes, about is trimmed.estimate)
    residuals = tame_residuals(about, trimmed, distances, X, codes)
    return residuals.moments(weights * distances.ordinary, wide)
