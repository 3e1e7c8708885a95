"""Estimators of location and scatter. Each works alone, and as ``method=`` of a classifier."""

from typing import Any

from robustda.covariance.auto import Auto
from robustda.covariance.base import CovarianceEstimator
from robustda.covariance.classical import Classical
from robustda.covariance.foreign import Foreign
from robustda.covariance.m import M
from robustda.covariance.mcd import MCD
from robustda.covariance.mm import MM
from robustda.covariance.mrcd import MRCD
from robustda.covariance.mve import MVE
from robustda.covariance.ogk import OGK
from robustda.covariance.s import S
from robustda.covariance.spearman import MQ, Trimmed, Winsorized
from robustda.errors import choose

__all__ = [
    "MCD",
    "METHODS",
    "MM",
    "MQ",
    "MRCD",
    "MVE",
    "OGK",
    "Auto",
    "Classical",
    "CovarianceEstimator",
    "M",
    "S",
    "Trimmed",
    "Winsorized",
]

METHODS: dict[str, type[CovarianceEstimator]] = {
    "auto": Auto,
    "classical": Classical,
    "mq": MQ,
    "winsorized": Winsorized,
    "trimmed": Trimmed,
    "m": M,
    "mve": MVE,
    "mcd": MCD,
    "mrcd": MRCD,
    "ogk": OGK,
    "s": S,
    "mm": MM,
}


def as_estimator(method: Any) -> CovarianceEstimator:
    """The estimator that a name, one of ours or one of scikit-learn's stands for."""
    if isinstance(method, CovarianceEstimator):
        return method
    if hasattr(method, "fit") and not isinstance(method, type):
        return Foreign(method)
    return choose(METHODS, method, "method")()
