"""Estimators of location and scatter. Each works alone, and as ``method=`` of a classifier."""

from typing import Any

from robustda.covariance.auto import Auto
from robustda.covariance.base import CovarianceEstimator
from robustda.covariance.classical import Classical
from robustda.covariance.foreign import Foreign
from robustda.covariance.mcd import MCD
from robustda.covariance.spearman import MQ, Trimmed, Winsorized
from robustda.errors import choose

__all__ = [
    "MCD",
    "METHODS",
    "MQ",
    "Auto",
    "Classical",
    "CovarianceEstimator",
    "Trimmed",
    "Winsorized",
]

METHODS: dict[str, type[CovarianceEstimator]] = {
    "auto": Auto,
    "classical": Classical,
    "mq": MQ,
    "winsorized": Winsorized,
    "trimmed": Trimmed,
    "mcd": MCD,
}


def as_estimator(method: Any) -> CovarianceEstimator:
    """The estimator that a name, one of ours or one of scikit-learn's stands for."""
    if isinstance(method, CovarianceEstimator):
        return method
    if hasattr(method, "fit") and not isinstance(method, type):
        return Foreign(method)
    return choose(METHODS, method, "method")()
