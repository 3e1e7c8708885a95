"""Linear discriminant analysis by projection pursuit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from robustda._types import Array
from robustda._validation import as_codes
from robustda.core.rows import ArrayRows, Rows
from robustda.covariance import Classical
from robustda.discriminant.auto import fit_auto
from robustda.discriminant.auto.notes import FILLED_IN
from robustda.discriminant.base import Discriminant, Fitted
from robustda.discriminant.calibration import Calibration, calibrate, dependence
from robustda.discriminant.decision import finite_log
from robustda.discriminant.families import Linear
from robustda.discriminant.published import linear_fit
from robustda.discriminant.pursuit.cutoffs import CUTOFFS, FITTED_TO_COSTS
from robustda.discriminant.pursuit.fitting import Pursuit
from robustda.discriminant.pursuit.indices import INDICES, as_index
from robustda.discriminant.pursuit.posteriors import as_if_left_out, to_midpoints
from robustda.discriminant.pursuit.rule import PursuitRule
from robustda.errors import InputError, choose


class ProjectionPursuitLDA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Discriminant):
    """Search for the direction that best separates each pair of classes (Hwang and Kim 1994).

    Parameters
    ----------
    index : str or (str, str), default="huber"
        What a direction is judged by. "fisher": the gap between the means over the pooled standard
        deviation. "mad": the gap between the medians over MADn of both classes together. "huber"
        and "qn": that gap over MADn or Qn of the residuals from each class's median. "chen": the
        training rows misclassified. Or a location ("mean", "median", "mom", "winsorized") and a
        scale ("sd", "mad", "qn") for the residuals from it.
    cutoff : {"median", "mean", "adaptive", "rank"}, default="median"
        Where the classes part: between their medians or means, where the training cost is least,
        or where the two classes' training costs are equal.
    priors, costs
        As for `RobustLDA`. The "chen" index and the "adaptive" and "rank" cutoffs are also fitted
        with them, as published.

    Attributes
    ----------
    classes_, priors_, temperature_, outliers_, notes_
        As for `RobustLDA`.
    means_, covariance_
        The centres and pooled scatter that the search starts from: `RobustLDA`'s, or the classical
        ones for "fisher".
    pairs_ : ndarray of shape (n_pairs, 2)
        The labels of each pair of classes. Beyond 45 classes, each is paired with its nearest only.
    directions_ : ndarray of shape (n_pairs, n_features)
        Each points towards its pair's second class, and has unit variance under `covariance_`.
    cutoffs_, index_values_ : ndarray of shape (n_pairs,)
        The cutoff on each direction, and the index that it reached on the training rows.
    coef_, intercept_ : ndarray of shape (n_pairs, n_features) and (n_pairs,)
        The log odds of each pair's second class against its first.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> spoilt = X.copy()
    >>> spoilt[::10] *= 10
    >>> model = ProjectionPursuitLDA().fit(spoilt, y)
    >>> model.score(X, y) > 0.93, model.directions_.shape
    (True, (3, 4))
    """

    rule_: PursuitRule

    def __init__(
        self,
        index: str | tuple[str, str] = "huber",
        cutoff: str = "median",
        priors: Any = None,
        costs: Any = None,
    ) -> None:
        self.index = index
        self.cutoff = cutoff
        self.priors = priors
        self.costs = costs

    def _learn(self, rows: Rows, priors: Array, costs: Array | None) -> Fitted:
        index, cutoff = as_index(self.index), choose(CUTOFFS, self.cutoff, "cutoff")
        misses = _costs_of_missing(costs, len(priors))
        if not np.any(priors * misses):
            raise InputError("Nothing to decide: every class has a prior or a cost of 0.")
        X, codes = rows.arrays("ProjectionPursuitLDA")
        is_robust = index is not INDICES["fisher"]
        start: Any = (
            fit_auto(rows, Linear) if is_robust else linear_fit(Classical().estimate(rows), rows)
        )
        pursuit = Pursuit(rows.sample, start.rule, priors * misses, index, cutoff)
        rule, midpoints, notes = pursuit.rule(X, codes)

        sample, scored = rows.sample.distinct, start.left_out.positions
        left_out = as_if_left_out(rule, start.left_out, sample.X[scored], start.fences)
        # The posteriors owe nothing to where a cutoff was put.
        offsets = to_midpoints(rule, midpoints) if cutoff in FITTED_TO_COSTS else 0.0
        temperature, constants = Calibration()
        if is_robust:
            scores = left_out.log_likelihoods + offsets
            weights = left_out.weights / dependence(sample, scored, scores)
            temperature, constants = calibrate(scores, left_out.codes, weights, rows.shares)
        calibration, shifts = Calibration(temperature, constants + offsets / temperature), None
        if cutoff in FITTED_TO_COSTS:
            # These cutoffs allow for the priors and costs, which the decision would add again.
            stakes = priors * misses
            shifts = -np.where(stakes > 0, finite_log(stakes), 0.0) - calibration.constants
        if not is_robust:
            notes = [*start.notes, *notes]
        elif rows.has_missing:
            notes = [FILLED_IN, *notes]
        return Fitted(
            rule, start.screen, notes, calibration, start.fences, left_out, start.outliers, shifts
        )

    def transform(self, X: Any) -> Array:
        """Rows along `directions_`, of shape (n_samples, n_pairs)."""
        X = self._features(X)
        return self.rule_.variates(self._tame(X))

    def index_profile(self, X: Any, y: Any, pair: int = 0) -> tuple[Array, Array]:
        """The index on these rows as one of `directions_` turns through half a circle.

        Beyond two columns, it turns towards the direction that ignores correlations: the gap
        between the centres, over each column's variance. Large data are sampled.

        Returns
        -------
        angles, values : ndarray of shape (181,)
            Degrees from -90 to 90, after whitening by `covariance_`; the fitted direction is at 0.
        """
        X, rule = self._features(X), self.rule_
        classes, codes = as_codes(y, len(X))
        if classes.tolist() != self.classes_.tolist():
            raise InputError(f"y must hold the model's classes: {self.classes_.tolist()}.")
        index, cutoff = as_index(self.index), CUTOFFS[self.cutoff]
        sample = ArrayRows(X, codes).sample
        weights = self.priors_ * _costs_of_missing(self.decision_.costs, len(classes))
        pursuit = Pursuit(sample, rule.start, weights, index, cutoff)
        angles = np.arange(-90.0, 91.0)
        first, second = rule.pairs[pair]
        return angles, pursuit.profile(first, second, rule.directions[pair], np.radians(angles))

    @property
    def covariance_(self) -> Array:
        """The pooled scatter, built when asked for."""
        return self.rule_.scatter.matrix

    @property
    def pairs_(self) -> NDArray[Any]:
        """The two labels that each direction separates."""
        return self.classes_[self.rule_.pairs]

    @property
    def directions_(self) -> Array:
        """The direction found for each pair."""
        return self.rule_.directions

    @property
    def cutoffs_(self) -> Array:
        """The score above which a pair's second class wins."""
        first, second = self.rule_.pairs.T
        logs = finite_log(_costs_of_missing(self.decision_.costs, len(self.classes_)))
        logs = logs if self.decision_.shifts is None else logs + self.decision_.shifts
        return (logs[first] - logs[second] - self.intercept_) / self._slopes

    @property
    def index_values_(self) -> Array:
        """The index that each direction reached."""
        return self.rule_.index_values

    @property
    def coef_(self) -> Array:
        """The coefficients of each pair's log odds."""
        return self._slopes[:, None] * self.rule_.directions

    @property
    def intercept_(self) -> Array:
        """The constant of each pair's log odds."""
        first, second = self.decision_.offsets[self.rule_.pairs.T]
        return second - first - self._slopes * self.rule_.cutoffs

    @property
    def _slopes(self) -> Array:
        return self.rule_.slopes / self.temperature_

    @property
    def _n_features_out(self) -> int:
        return len(self.rule_.pairs)


def _costs_of_missing(costs: Array | None, n_classes: int) -> Array:
    """Of a matrix, how much more a class's wrong answers cost, on average, than its right one."""
    if costs is None or costs.ndim == 1:
        return np.ones(n_classes) if costs is None else costs
    return np.maximum(costs.sum(axis=1) - n_classes * costs.diagonal(), 0) / (n_classes - 1)
