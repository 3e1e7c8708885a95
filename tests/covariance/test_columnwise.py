import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from robustda.covariance.columnwise import mq, trimmed, winsorized
from robustda.univariate import mad, mom, qn, winsorized_mean

X = np.random.default_rng(0).standard_t(2, size=(3, 40, 4)).round(1)


@pytest.mark.parametrize(
    ("estimate", "location", "scale"),
    [
        (mq, mom(X, 1, scale="qn"), qn(X, 1)),
        (winsorized, winsorized_mean(X, 1), mad(X, 1)),
        (trimmed, mom(X, 1), mad(X, 1)),
    ],
)
def test_estimates_are_the_papers(estimate, location, scale):
    found_location, found_scale, scores = estimate(X)
    assert_array_equal(found_location, location)
    assert_array_equal(found_scale, scale)
    assert_allclose(scores.mT @ scores, [stats.spearmanr(x).statistic for x in X], atol=1e-14)


def test_missing_cells_are_omitted():
    holed = X[0].copy()
    holed[5] = np.nan
    location, scale, scores = mq(holed)
    expected = mq(np.delete(holed, 5, axis=0))
    assert_array_equal([location, scale], expected[:2])
    assert_array_equal(scores, np.insert(expected[2], 5, 0, axis=0))


def test_tied_columns_keep_a_finite_location():
    location, scale, scores = mq(np.array([[7.0, 0]] * 4 + [[7, 1]] * 4))
    assert_array_equal([location, scale], [[7, 0.5], [0, 0]])
    assert_array_equal(scores[:, 0], 0)
