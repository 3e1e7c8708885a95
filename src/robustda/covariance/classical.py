"""Means and the usual covariance matrix."""

from dataclasses import replace

from robustda.core.moments import Estimate
from robustda.core.rows import Rows
from robustda.covariance.base import CovarianceEstimator
from robustda.covariance.shrinkage import oracle_shrinkage

_EM_STEPS = 30
# EM stops once the log-determinant moves by less than this for each column.
_EM_TOLERANCE = 2e-5


class Classical(CovarianceEstimator):
    """Means, and the covariance with divisor n - K for K classes. Not robust.

    Missing cells are handled by the EM algorithm. With too few rows for the columns, the matrix is
    shrunk towards its diagonal.

    Examples
    --------
    >>> Classical().fit([[0.0], [2.0], [4.0]]).covariance_
    array([[4.]])
    """

    poolings = ("residuals", "average")
    takes_fractions = True

    def estimate(self, rows: Rows) -> Estimate:
        """Pool the classes' sums of squares."""
        estimate = regularised(rows.reweigh(rows.sample.start))
        for _ in range(_EM_STEPS if rows.has_missing and not rows.sample.is_wide else 0):
            previous, estimate = estimate, regularised(rows.reweigh(estimate))
            change = estimate.scatter.log_determinant - previous.scatter.log_determinant
            if abs(change) < _EM_TOLERANCE * rows.n_features:
                break
        return estimate


def regularised(estimate: Estimate) -> Estimate:
    """The estimate itself, unless it has too few rows to fill its dimensions: then shrunk."""
    rank, p, freedom = (
        estimate.scatter.rank,
        len(estimate.scatter.scale),
        estimate.degrees_of_freedom,
    )
    # A lower rank than the rows allow is the columns' doing, or in a wide table that of copies.
    allowed = freedom / 2 if freedom < p else freedom - 0.5
    return estimate if rank == p or rank < allowed else shrunk_as_singular(estimate)


def shrunk_as_singular(estimate: Estimate) -> Estimate:
    """Shrink towards the diagonal, and say so."""
    intensity = max(oracle_shrinkage(estimate), 0.01)
    note = f"The scatter was singular, so it was shrunk {intensity:.0%} towards its diagonal."
    return replace(estimate.shrunk(intensity), notes=(*estimate.notes, note))
