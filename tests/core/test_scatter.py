import numpy as np
import pytest

from robustda.core.scatter import Scatter
from robustda.covariance.shrinkage import ShrinkagePath


@pytest.mark.parametrize("p", [4, 250])
def test_distances_equal_a_plain_solve(p):
    rng = np.random.default_rng(0)
    matrix = np.corrcoef((rng.normal(size=(3 * p, p)) + rng.normal(size=(3 * p, 1))).T)
    scatter, rows = Scatter.from_matrix(matrix, np.ones(p), np.ones(p)), rng.normal(size=(9, p))
    expected = np.vecdot(rows, np.linalg.solve(matrix, rows.T).T)
    np.testing.assert_allclose(scatter.distances(rows), expected, rtol=1e-9)


def test_slightly_shrunk_distances_keep_their_precision_among_thousands_of_columns():
    """Leaving a row out takes such a distance from 1, so its last digits choose the shrinkage."""
    rows, share = np.random.default_rng(0).normal(size=(30, 6000)), 1e-5
    left, roots, axes = np.linalg.svd(rows, full_matrices=False)
    path = ShrinkagePath(axes.T, roots**2, np.array([share]))
    found = path.products(*[path.coordinates(rows)] * 2)[0]
    expected = left**2 @ (roots**2 / ((1 - share) * roots**2 + share))
    np.testing.assert_allclose(found, expected, rtol=1e-11)
