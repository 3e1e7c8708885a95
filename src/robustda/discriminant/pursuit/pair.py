"""Two classes' rows in coordinates where a robust scatter is the identity."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robustda._types import Array
from robustda.covariance.scatter import Scatter
from robustda.discriminant.pursuit.cutoffs import Cutoff
from robustda.discriminant.pursuit.indices import Index
from robustda.discriminant.pursuit.projections import Projections

# With fewer rows than this for each column, some direction fits the noise perfectly.
ROWS_PER_COLUMN = 5
_LEAST_SCALE = 1e-3


@dataclass(frozen=True, eq=False)
class Pair:
    """What is needed to judge directions, which are unit vectors in the whitened coordinates.

    Attributes
    ----------
    first, second : each class's whitened rows, about the midpoint of the two centres.
    weights : each class's prior times its cost.
    scatter : what whitened the rows.
    slack : a standard deviation for each standardised column; 0 unless it is heavily tied.
    """

    first: Array
    second: Array
    weights: tuple[float, float]
    scatter: Scatter
    slack: Array
    index: Index
    cutoff: Cutoff

    @property
    def is_sparse(self) -> bool:
        """Whether the rows are too few to search on, or to show a scale below the scatter's."""
        return len(self.first) + len(self.second) < ROWS_PER_COLUMN * len(self.slack)

    def floor(self, directions: Array) -> Array | float:
        """The least scale that is believed along each of m directions, (m, p)."""
        least = 1.0 if self.is_sparse else _LEAST_SCALE
        if not self.slack.any():
            return least
        spread = np.linalg.norm(self.scatter.power(directions, -0.5) * self.slack, axis=1)
        return np.maximum(spread, least)

    def along(self, directions: Array) -> Projections:
        """The scores along each direction."""
        first, second = directions @ self.first.T, directions @ self.second.T
        return Projections.of(first, second, self.weights, self.floor(directions))

    def values(self, directions: Array) -> Array:
        """The index of each direction."""
        scores = self.along(directions)
        return self.index(scores, self.cutoff, scores.signs)
