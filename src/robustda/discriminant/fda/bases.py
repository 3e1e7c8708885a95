"""The functions of the inputs that the class indicators are regressed on.

A basis expands inputs Z, of shape (n, q), to (n, m). Its `parts` split a linear combination of its
functions, with coefficients (n, m), among the inputs: they add up to its change from Z = 0.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robustda._jit import jit
from robustda._types import Array, Codes

_BUMP_CENTRES = np.array([-1.5, -0.5, 0.5, 1.5])
_BUMP_WIDTH, _BUMP_HEIGHT = 0.8, 1.5
# The distances at which the kernels fall to a half and to a quarter. Relevances add up to 1.
_SMOOTH_REACH, _ROUGH_REACH = 2.0, 3.0
# Keeps the penalty positive definite when landmarks coincide.
_JITTER = 1e-6
_NEIGHBOURS = 3


@dataclass(frozen=True, eq=False)
class Curves:
    """Every input, and then four Gaussian bumps along each of the `curved` ones."""

    curved: Codes

    penalty = None

    def expand(self, Z: Array) -> Array:
        """The basis functions at each row."""
        unit = np.sqrt(2) * _BUMP_WIDTH
        bumps = (Z.take(self.curved, axis=1) / unit).repeat(len(_BUMP_CENTRES), axis=1)
        bumps -= np.tile(_BUMP_CENTRES / unit, len(self.curved))
        bumps *= bumps
        np.subtract(np.log(_BUMP_HEIGHT), bumps, out=bumps)
        return np.hstack([Z, np.exp(bumps, out=bumps)])

    def owners(self, n_inputs: int) -> Codes:
        """The input that each basis function depends on."""
        return np.r_[np.arange(n_inputs), np.repeat(self.curved, len(_BUMP_CENTRES))]

    def parts(self, Z: Array, coefficients: Array) -> Array:
        """Each input's own curve."""
        n, q = Z.shape
        terms = (self.expand(Z) - self.expand(np.zeros((1, q)))) * coefficients
        bumps = terms[:, q:].reshape(n, len(self.curved), len(_BUMP_CENTRES))
        terms[:, self.curved] += bumps.sum(axis=2)
        return terms[:, :q]


@dataclass(frozen=True, eq=False)
class Kernel:
    """How near a row is to each landmark, with the inputs weighted by their relevance.

    The smooth kernel is ``1 / (1 + d)`` of the squared Euclidean distance. The rough one is
    ``1 / (1 + d)²`` of the Manhattan distance; its creases run along the axes, as a tree's cuts do.
    """

    landmarks: Array
    relevance: Array
    rough: bool

    def expand(self, Z: Array) -> Array:
        """The basis functions at each row."""
        if self.rough:
            distances = np.ones((len(Z), len(self.landmarks)))
            _add_manhattan(np.ascontiguousarray(Z * self._weights), self._weighted, distances)
            distances *= distances
        else:
            distances = np.column_stack([Z, Z**2 @ self._weights, np.ones(len(Z))]) @ self._squares
        return np.reciprocal(distances, out=distances)

    @property
    def penalty(self) -> Array:
        """The matrix of a combination's squared norm in the kernel's own space."""
        return self.expand(self.landmarks) + _JITTER * np.eye(len(self.landmarks))

    def parts(self, Z: Array, coefficients: Array) -> Array:
        """Each landmark's term is shared as the inputs share the change in the distance to it."""
        here, origin = self.expand(Z), self.expand(np.zeros((1, Z.shape[1])))
        slopes = -here * origin * coefficients
        if not self.rough:
            return (
                self._weights * Z * (Z * slopes.sum(axis=1)[:, None] - 2 * slopes @ self.landmarks)
            )
        slopes *= here**-0.5 + origin**-0.5
        changes = [
            np.sum(slopes * (np.abs(cells[:, None] - marks) - np.abs(marks)), axis=1)
            for cells, marks in zip(Z.T, self.landmarks.T, strict=True)
        ]
        return self._weights * np.column_stack(changes)

    @cached_property
    def _weights(self) -> Array:
        return self.relevance / (_ROUGH_REACH if self.rough else _SMOOTH_REACH)

    @cached_property
    def _weighted(self) -> Array:
        return np.ascontiguousarray((self.landmarks * self._weights).T)

    @cached_property
    def _squares(self) -> Array:
        """Takes a row, its squared length and 1 to ``1 + d`` in one product."""
        lengths = self.landmarks**2 @ self._weights
        return np.vstack([-2 * self._weighted, np.ones(len(lengths)), 1 + lengths])


@jit
def _add_manhattan(Z: Array, landmarks: Array, out: Array) -> None:
    """`landmarks` has a column for each, so that the inner loops run on vectors."""
    for i in range(Z.shape[0]):
        for j in range(Z.shape[1]):
            cell = Z[i, j]
            for k in range(out.shape[1]):
                out[i, k] += abs(cell - landmarks[j, k])


def choose_landmarks(Z: Array, relevance: Array, most: int) -> Array:
    """Rows at even steps from the centre outwards, each moved halfway to the mean of its nearest.

    So a saved model holds no row as such, and the choice ignores the order of the rows.
    """
    lengths = Z**2 @ relevance
    count = min(most, len(Z))
    steps = (2 * np.arange(count) + 1) * len(Z) // (2 * count)
    seeds = Z[np.argsort(lengths)[steps]]
    distances, nearest = (-2 * seeds * relevance) @ Z.T, []
    distances += lengths
    for _ in range(min(_NEIGHBOURS, len(Z))):
        nearest.append(distances.argmin(axis=1))
        distances[np.arange(count), nearest[-1]] = np.inf
    return (seeds + Z[nearest].mean(axis=0)) / 2
