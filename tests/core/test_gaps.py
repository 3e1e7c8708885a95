"""Filling in missing cells, against one dense solve for each row."""

import numpy as np
import pytest

from robustda.core.moments import Estimate
from robustda.core.scatter import Scatter
from robustda.covariance.auto.reweighting import filled_in


def scatter_of(p, rng, rows=None):
    factor = rng.normal(size=(rows or 3 * p, p)) + rng.normal(size=(rows or 3 * p, 1))
    return Scatter.from_factor(factor, np.ones(p), np.ones(p)).shrunk(0.1)


@pytest.mark.parametrize(
    ("p", "rank", "shrinkage"), [(7, None, 0), (7, None, 1), (60, None, 0), (60, 50, 0), (60, 5, 0)]
)
def test_completion_is_the_conditional_distribution(p, rank, shrinkage):
    rng = np.random.default_rng(p)
    scatter = scatter_of(p, rng, rank).shrunk(shrinkage)
    S = scatter.matrix / np.outer(scatter.scale, scatter.scale)
    patterns = rng.random((8, p)) < np.array([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 1])[:, None]
    missing, slopes = patterns[rng.integers(8, size=40)], rng.normal(size=(3, p))
    rows = np.asfortranarray(np.where(missing, np.nan, rng.normal(size=missing.shape)))
    completion = scatter.complete(rows, slopes, with_doubt=True)

    doubt = np.zeros((p, p))
    for i, lost in enumerate(missing):
        regression = np.linalg.solve(S[~lost][:, ~lost], S[~lost][:, lost])
        C = S[lost][:, lost] - S[lost][:, ~lost] @ regression
        assert rows[i, lost] == pytest.approx(rows[i, ~lost] @ regression, abs=1e-7)
        assert completion.log_determinants[i] == pytest.approx(np.linalg.slogdet(C)[1], abs=1e-6)
        variances = np.vecdot(slopes[:, lost] @ C, slopes[:, lost])
        assert completion.variances[i] == pytest.approx(variances)
        doubt[np.ix_(lost, lost)] += C * (not lost.all())
    if rank is None:
        assert completion.doubt == pytest.approx(doubt / missing[~missing.all(axis=1)].sum())


def test_the_short_cuts_for_many_gaps_stay_near_the_exact_result():
    rng, codes = np.random.default_rng(0), np.zeros(1200, np.intp)
    about = Estimate(np.ones((1, 200)), scatter_of(200, rng), np.array([1200.0]))
    X = np.where(rng.random((1200, 200)) < 0.5, np.nan, rng.normal(size=(1200, 200)))
    earlier = filled_in(about, X.copy(), codes)
    X[::7, 0], X[::7, 1] = np.nan, 3
    quick, exact = filled_in(about, X, codes, earlier), about.residuals(X, codes)
    np.testing.assert_allclose(quick.values, exact.values, atol=1e-9)
    np.testing.assert_array_equal(quick.completion.counts, exact.completion.counts)
    error = np.linalg.norm(quick.completion.doubt - exact.completion.doubt)
    assert 1e-6 < error / np.linalg.norm(exact.completion.doubt) < 0.03
