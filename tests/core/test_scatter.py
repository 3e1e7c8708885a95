import numpy as np
import pytest

from robustda.core.scatter import Scatter


@pytest.mark.parametrize("p", [4, 250])
def test_distances_equal_a_plain_solve(p):
    rng = np.random.default_rng(0)
    matrix = np.corrcoef((rng.normal(size=(3 * p, p)) + rng.normal(size=(3 * p, 1))).T)
    scatter, rows = Scatter.from_matrix(matrix, np.ones(p), np.ones(p)), rng.normal(size=(9, p))
    expected = np.vecdot(rows, np.linalg.solve(matrix, rows.T).T)
    np.testing.assert_allclose(scatter.distances(rows), expected, rtol=1e-9)
