"""Quadratic discriminant analysis on robust centres and scatters."""

from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from robustda._types import Array
from robustda.core.rows import Rows
from robustda.covariance import Auto, as_estimator
from robustda.discriminant.auto import fit_auto
from robustda.discriminant.base import Fitted, Unscreened
from robustda.discriminant.class_scatters import quadratic_fit
from robustda.discriminant.families import Quadratic
from robustda.discriminant.normal import NormalDiscriminant
from robustda.discriminant.rule import QuadraticRule
from robustda.errors import InputError


class RobustQDA(NormalDiscriminant):
    """Quadratic discriminant analysis that withstands outliers, bad cells and wrong labels.

    Each class has its own scatter, shrunk towards the pooled one as far as its size needs.

    Parameters
    ----------
    method : str or estimator, default="auto"
        As for `RobustLDA`.
    priors : array-like of shape (n_classes,), dict, Series or "equal", default=None
        The classes' prior probabilities. By default, their shares of the rows.
    shrinkage : float from 0 to 1, default=None
        The pooled scatter's share in each class's. By default it counts as m rows beside the
        class's own, with m chosen by leave-one-out validation. 0 gives the textbook rule.
    n_jobs : int, default=None
        Threads for the passes over large data. The model does not depend on it.
    costs, select, transformation
        As for `RobustLDA`.

    Attributes
    ----------
    classes_, priors_, support_, selection_, features_, means_, outliers_, notes_, temperature_
        As for `RobustLDA`.
    covariance_ : ndarray of shape (n_classes, n_features, n_features)

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> RobustQDA().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95
    True
    """

    rule_: QuadraticRule
    _quadratic = True

    def __init__(
        self,
        method: Any = "auto",
        priors: Any = None,
        shrinkage: float | None = None,
        n_jobs: int | None = None,
        costs: Any = None,
        select: int | str | None = None,
        transformation: str | None = None,
    ) -> None:
        self.method = method
        self.priors = priors
        self.shrinkage = shrinkage
        self.n_jobs = n_jobs
        self.costs = costs
        self.select = select
        self.transformation = transformation

    def _learn(self, rows: Rows, priors: Array, costs: Array | None) -> Fitted | Unscreened:
        share = self.shrinkage
        if share is not None and not (isinstance(share, Real) and 0 <= float(share) <= 1):
            raise InputError(f"shrinkage must be None or a number from 0 to 1, not {share!r}.")
        estimator = as_estimator(self.method)
        if isinstance(estimator, Auto):
            return fit_auto(rows, partial(Quadratic, share=share))
        return quadratic_fit(estimator, rows, share)

    @property
    def covariance_(self) -> Array:
        """Each class's scatter, built when asked for."""
        return np.array([scatter.matrix for scatter in self.rule_.scatters])
