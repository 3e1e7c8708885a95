"""The default estimator. docs/auto.md explains the steps."""

from robustda.covariance.auto.estimator import Auto

__all__ = ["Auto"]
