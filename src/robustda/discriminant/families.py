"""Linear and quadratic fits to weighted rows, each along a path from less shrinkage to more."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from robustda._types import Array, Codes
from robustda.core.classes import members
from robustda.core.moments import Estimate, KnownFit, Residuals, average
from robustda.core.sample import Sample
from robustda.core.scatter import Scatter
from robustda.covariance.shrinkage import likeliest_shrinkage
from robustda.discriminant.left_out import ScoredRows, linear_left_out, quadratic_left_out
from robustda.discriminant.model_average import (
    LEAST_NOISE,
    brier_losses,
    model_weights,
    rows_at,
    scored_rows,
)
from robustda.discriminant.rule import LinearRule, QuadraticRule, Rule

_STEPS = np.array([-3.5, -2.0, -1.0, 0.0, 1.0, 2.0, 3.5])
# Classification wants more shrinkage than likelihood does once there are under 10 rows a column.
_ROWS_PER_COLUMN = 10
_MOST_CROWDED = 0.25
# Cells that differ by less than this many scales are the same.
_ROUND_OFF = 1e-11


class Family(ABC):
    """Fits to a sample's `residuals`, along a path of shrinkages.

    Attributes
    ----------
    X : the rows, with no cell missing.
    pooled, likeliest : the pooled fit under the first weights, and its likeliest shrinkage. The
        fit may be `known` already.
    positions, log_prior : the path, on a log scale, and how plausible each point is beforehand.
    """

    positions: Array
    log_prior = -(_STEPS**2) / 2
    least_noise = LEAST_NOISE

    def __init__(
        self, sample: Sample, residuals: Residuals, weights: Array, known: KnownFit | None = None
    ) -> None:
        self.sample, self.residuals, self.X = sample, residuals, residuals.filled()
        self._first_weights, self._known = weights, known
        self.shares = sample.counts / len(self.X)
        self.pooled = known.estimate if known else sample.fit(residuals, weights)
        self.likeliest = likeliest_shrinkage(self.pooled, residuals, weights)
        crowding = _ROWS_PER_COLUMN * min(self.X.shape[1] / len(self.X), _MOST_CROWDED)
        self.positions = logit(self.likeliest) + np.log(crowding) + _STEPS

    def fit(self, weights: Array) -> list[Estimate]:
        """Unshrunk: one pooled estimate, or one for each class."""
        (used,) = weights.nonzero()
        residuals = self.residuals.take(used)
        return self.estimates(self.moments(residuals, weights[used], self.sample.is_wide))

    def left_out(
        self,
        estimates: Sequence[Estimate],
        weights: Array,
        positions: Array,
        rows: Codes,
        seen: Array | None = None,
        folds: Codes | None = None,
    ) -> Array:
        """Log-likelihoods (positions, classes, rows) of some rows, each left out with its group.

        `estimates` are the fit under `weights`. `seen` has the rows as they are to be scored, if
        that is not as they were fitted. With groups or `folds`, the fit is made again without each
        fold.
        """
        folds = self.sample.folds if folds is None else folds
        if folds is None:
            return self._left_out(estimates, self._scored(weights, rows, seen), positions)
        results = np.empty((len(positions), len(self.shares), len(rows)))
        for fold in np.unique(folds[rows]):
            own, others = folds[rows] == fold, weights * (folds != fold)
            part = self._scored(others, rows[own], None if seen is None else seen[own])
            results[:, :, own] = self._left_out(self.fit(others), part, positions)
        return results

    def _scored(self, weights: Array, rows: Codes, seen: Array | None = None) -> ScoredRows:
        fitted, changed = rows_at(self.X, rows), rows[:0]
        if seen is not None:
            with np.errstate(over="ignore"):
                differs = np.abs(seen - fitted) > _ROUND_OFF * self.sample.scale
            changed = np.flatnonzero(differs.any(axis=1))
        known = self._known if weights is self._first_weights else None
        coordinates = rows_at(known.coordinates, rows) if known else None
        seen = fitted[:0] if seen is None else seen[changed]
        return ScoredRows(
            fitted, self.sample.codes[rows], weights[rows], changed, seen, coordinates
        )

    @staticmethod
    @abstractmethod
    def moments(residuals: Residuals, weights: Array, wide: bool) -> NDArray[np.object_]:
        """The sums behind each estimate, which add up over chunks. This uses up the residuals."""

    def estimates(self, moments: NDArray[np.object_]) -> list[Estimate]:
        """The unshrunk estimates that those sums give."""
        centres = self.residuals.centres.reshape(len(moments), -1, self.X.shape[1])
        units, resolution = self.residuals.scatter.scale, self.sample.resolution
        return [m.estimate(c, units, resolution) for m, c in zip(moments, centres, strict=True)]

    @abstractmethod
    def shrink(self, estimates: Sequence[Estimate], position: float) -> list[Estimate]:
        """Unshrunk estimates, moved to a position on the path."""

    @abstractmethod
    def rule(self, shrunk: Sequence[Estimate]) -> Rule:
        """The rule of those estimates."""

    @abstractmethod
    def describe(self, shrunk: Sequence[Estimate], position: float) -> str:
        """The shrinkage, in words."""

    def for_more_rows(self, position: float, ratio: float) -> float:
        """The position that suits `ratio` times the sample's rows as this one suits the sample."""
        return position

    def for_screening(self, position: float, likeliest: float) -> float:
        """The position for finding outliers, given the measured columns' `likeliest` shrinkage."""
        return position

    @abstractmethod
    def _left_out(self, estimates: Sequence[Estimate], rows: ScoredRows, positions: Array) -> Array:
        """With each row left out alone."""


class Linear(Family):
    """One scatter, shrunk towards its diagonal. A position is the intensity's log odds."""

    def fit(self, weights: Array) -> list[Estimate]:
        """Means and pooled covariance."""
        return [self.pooled] if weights is self._first_weights else super().fit(weights)

    @staticmethod
    def moments(residuals: Residuals, weights: Array, wide: bool) -> NDArray[np.object_]:
        """One set of sums."""
        return np.array([residuals.moments(weights, wide)])

    def shrink(self, estimates: Sequence[Estimate], position: float) -> list[Estimate]:
        """The one pooled estimate, shrunk."""
        return [estimates[0].shrunk(float(expit(position)))]

    def rule(self, shrunk: Sequence[Estimate]) -> Rule:
        """The linear rule."""
        return LinearRule(shrunk[0].centres, shrunk[0].scatter, self.shares)

    def describe(self, shrunk: Sequence[Estimate], position: float) -> str:
        """The intensity."""
        return f"Shrank the correlations towards 0, by {_percent(expit(position))}."

    def for_more_rows(self, position: float, ratio: float) -> float:
        """The odds of the shrinkage fall in proportion to the rows."""
        return position - float(np.log(ratio))

    def for_screening(self, position: float, likeliest: float) -> float:
        """Shrinking past the likeliest point would hide the rows that break a correlation."""
        return min(position, float(logit(likeliest)))

    def _left_out(self, estimates: Sequence[Estimate], rows: ScoredRows, positions: Array) -> Array:
        return linear_left_out(estimates[0], rows, expit(positions))


class Quadratic(Family):
    """A scatter for each class, beside which the pooled one counts as exp(position) rows.

    A fixed `share` for the pooled scatter overrides the position.
    """

    # The position matters most to a rare class, which has few of the scored rows. Trifling gains
    # among the large classes must not choose it.
    least_noise = 2.0

    def __init__(
        self,
        sample: Sample,
        residuals: Residuals,
        weights: Array,
        known: KnownFit | None = None,
        share: float | None = None,
    ) -> None:
        super().__init__(sample, residuals, weights, known)
        # The pooled scatter is shrunk as suits the linear rule.
        scored = self._scored(weights, scored_rows(sample))
        left_out = linear_left_out(self.pooled, scored, expit(self.positions))
        losses = brier_losses(left_out, scored.codes, self.shares, scored.weights)
        self.intensity = float(expit(model_weights(losses, self.log_prior) @ self.positions))
        self.share = share
        self.positions = np.log(self.X.shape[1]) + 1.5 * _STEPS

    @staticmethod
    def moments(residuals: Residuals, weights: Array, wide: bool) -> NDArray[np.object_]:
        """A set of sums for each class."""
        classes = enumerate(members(residuals.codes, len(residuals.centres)))
        return np.array(
            [residuals.of_class(k, own).moments(weights[own], wide) for k, own in classes]
        )

    def pooled_shares(self, estimates: Sequence[Estimate], positions: Array) -> Array:
        """The pooled scatter's share in each class's, of shape (positions, classes)."""
        rows = np.maximum([estimate.weights[0] - 1 for estimate in estimates], 0)
        shares = 1 / (1 + np.outer(np.exp(-positions), rows))
        return shares if self.share is None else np.full_like(shares, max(self.share, 1e-12))

    def shrink(self, estimates: Sequence[Estimate], position: float) -> list[Estimate]:
        """Each class's estimate, blended with the pooled one."""
        pooled, shrunk = self._pooled(estimates), []
        shares = self.pooled_shares(estimates, np.array([position]))[0]
        for own, share in zip(estimates, shares, strict=True):
            # `shrinkage` is what a row's leverage falls by; the row is in the pooled scatter too.
            kept = (1 - pooled.shrinkage) * own.degrees_of_freedom / pooled.degrees_of_freedom
            scatter = Scatter.blend([own.scatter, pooled.scatter], [1 - share, share])
            shrunk.append(replace(own, scatter=scatter, shrinkage=share * (1 - kept)))
        return shrunk

    def rule(self, shrunk: Sequence[Estimate]) -> Rule:
        """The quadratic rule."""
        return QuadraticRule.of(shrunk)

    def describe(self, shrunk: Sequence[Estimate], position: float) -> str:
        """The range of the shares."""
        shares = self.pooled_shares(shrunk, np.array([position]))
        ends = " to ".join(dict.fromkeys([_percent(shares.min()), _percent(shares.max())]))
        return f"Shrank the classes' scatters {ends} towards the pooled one."

    def _left_out(self, estimates: Sequence[Estimate], rows: ScoredRows, positions: Array) -> Array:
        shares = self.pooled_shares(estimates, positions)
        return quadratic_left_out(estimates, self._pooled(estimates), rows, shares)

    def _pooled(self, estimates: Sequence[Estimate]) -> Estimate:
        return average(estimates).shrunk(self.intensity)


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
