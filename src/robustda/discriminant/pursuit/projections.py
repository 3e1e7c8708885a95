"""Two classes seen along many directions, sorted once for every index and cutoff."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from robustda._types import Array, Codes
from robustda.univariate.ordered import sorted_mad, sorted_mean_within, sorted_median
from robustda.univariate.pairwise import sorted_qn
from robustda.univariate.statistics import CUTOFF

# Scores have a spread near 1, so those closer than this differ only by rounding.
TIE = 1e-7

Statistic = Callable[[Array, Codes], Array]


def _mean(values: Array, sizes: Codes) -> Array:
    return values.mean(axis=1)


def _mean_within(values: Array, sizes: Codes, winsorize: bool) -> Array:
    return sorted_mean_within(values, sizes, CUTOFF * sorted_mad(values, sizes), winsorize)


def _pooled_sd(residuals: Array, sizes: Codes) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", residuals, residuals) / np.maximum(sizes - 2, 1))


LOCATIONS: dict[str, Statistic] = {
    "mean": _mean,
    "median": sorted_median,
    "mom": partial(_mean_within, winsorize=False),
    "winsorized": partial(_mean_within, winsorize=True),
}
SCALES: dict[str, Statistic] = {"sd": _pooled_sd, "mad": sorted_mad, "qn": sorted_qn}


@dataclass(frozen=True, eq=False)
class Projections:
    """The scores of two classes along m directions. Each statistic has one value a direction.

    Attributes
    ----------
    first, second : (m, n₁) and (m, n₂), each row sorted.
    weights : each class's prior times its cost.
    floor : the least that a scale can be, since ties would make it 0.
    """

    first: Array
    second: Array
    weights: tuple[float, float] = (1.0, 1.0)
    floor: Array | float = 0.0
    _known: dict[object, Array] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls,
        first: Array,
        second: Array,
        weights: tuple[float, float] = (1.0, 1.0),
        floor: Array | float = 0.0,
    ) -> Projections:
        """From unsorted scores, which are sorted in place."""
        first.sort()
        second.sort()
        return cls(first, second, weights, floor)

    def locations(self, location: str) -> Array:
        """Each class's location, (2, m)."""
        if location not in self._known:
            each = [_apply(LOCATIONS[location], x) for x in (self.first, self.second)]
            self._known[location] = np.array(each)
        return self._known[location]

    def gap(self, location: str) -> Array:
        """The second class's location less the first's."""
        first, second = self.locations(location)
        return second - first

    def scale(self, location: str, scale: str) -> Array:
        """The scale of both classes' residuals from their own locations."""
        if (location, scale) not in self._known:
            first, second = self.locations(location)[:, :, None]
            residuals = _merged(self.first - first, self.second - second)
            self._known[location, scale] = np.maximum(_apply(SCALES[scale], residuals), self.floor)
        return self._known[location, scale]

    @cached_property
    def total_mad(self) -> Array:
        """MADn of both classes together."""
        # The floor is doubled, since this scale spans the gap between the classes too.
        return np.maximum(_apply(sorted_mad, _merged(self.first, self.second)), 2 * self.floor)

    @cached_property
    def signs(self) -> Array:
        """1 where the second class lies higher, else -1: by medians or, if they tie, by means."""
        gap = self.gap("median")
        tied = np.abs(gap) <= TIE
        return np.copysign(1.0, np.where(tied, self.gap("mean"), gap) if tied.any() else gap)

    @cached_property
    def row_costs(self) -> Array:
        """What a misclassified row of each class counts: 1, if weights follow the class sizes."""
        sizes = np.array([self.first.shape[1], self.second.shape[1]])
        return np.array(self.weights) / sum(self.weights) * sizes.sum() / sizes


def _apply(statistic: Statistic, values: Array) -> Array:
    return statistic(values, np.full(len(values), values.shape[1], np.intp))


def _merged(first: Array, second: Array) -> Array:
    both = np.concatenate([first, second], axis=1)
    both.sort()
    return both
