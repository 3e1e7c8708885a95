"""The default estimator."""

from robustda.covariance.base import CovarianceEstimator
from robustda.covariance.classical import regularised
from robustda.covariance.cutoffs import far_cutoff
from robustda.covariance.moments import Estimate
from robustda.covariance.rows import Rows


class Auto(CovarianceEstimator):
    """Withstands outlying rows, with nothing to tune."""

    def estimate(self, rows: Rows) -> Estimate:
        """Concentrate on the nearest half of a sample, then readmit every row that is not far."""
        sample = rows.sample
        estimate = sample.start
        for step in range(6):
            residuals = estimate.residuals(sample.X, sample.codes)
            distances = residuals.distances()
            cutoff = far_cutoff(distances, rows.n_features, 1e3, 0.5 if step < 3 else 0.999)
            estimate = sample.fit(residuals, 1.0 * (distances <= cutoff)).shrunk(0.1)
        return regularised(rows.reweigh(estimate, lambda d: 1.0 * (d <= 1.5 * cutoff)))
