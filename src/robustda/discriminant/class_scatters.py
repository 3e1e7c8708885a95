"""A scatter for each class, shrunk towards the pooled one."""

from dataclasses import replace

from robustda.covariance import CovarianceEstimator
from robustda.covariance.moments import Estimate
from robustda.covariance.rows import Rows
from robustda.covariance.scatter import Scatter
from robustda.discriminant.pooling import average


def estimate_classes(
    estimator: CovarianceEstimator, rows: Rows, shrinkage: float | None
) -> tuple[list[Estimate], float, tuple[str, ...]]:
    """Each class's estimate, the temperature and the notes."""
    own = [estimator.estimate(rows.of_class(k)) for k in range(len(rows.counts))]
    pooled, p = average(own, rows.counts).scatter, rows.n_features
    shares = [p / (p + n - 1) if shrinkage is None else shrinkage for n in rows.counts]
    return (
        [
            replace(e, scatter=Scatter.blend([e.scatter, pooled], [1 - s, s]), shrinkage=s)
            for e, s in zip(own, shares, strict=True)
        ],
        1.0,
        (),
    )
