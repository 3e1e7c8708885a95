"""Find, in each class, a group of rows that stands apart from the rest with a gap between.

Such a group pulls a centre in one direction, so it does more harm than scattered outliers, and it
is easier to see along that direction than by distance.
"""

import numpy as np

from robustda._types import Array, Codes, Mask

# The gap between the two groups' means, over the sum of their standard deviations. Splitting a
# normal sample gives about 1.3, an exponential one 1.4, and a uniform one 1.7.
_SEPARATION = 2.2
# Small classes fall into groups by chance, so they must show this much more, over their size.
_CAUTION = 12
# A group beyond another class can turn the rule round, so less is asked of it.
_OVERSHOOT_SEPARATION = 1.6
_SMALLEST_SHARE = 0.05
_FEWEST_ROWS = 3
_NARROWEST_GAP = 3
_BOUNDARY = 0.55


def find_clusters(
    white: Array, centres: Array, codes: Codes, seeds: Mask, usable: Mask, reach: Array
) -> tuple[Mask, Array, Array]:
    """Split each class in two along the mean direction of its seeds, and test the gap.

    `white` holds whitened residuals, whose lengths count up to `reach`, about the whitened
    `centres`. Returns the rows in
    clusters, and for each class the direction and the position past which a row is in one.
    """
    members = (np.arange(len(centres))[:, None] == codes).astype(np.float64)
    lengths = np.sqrt(np.einsum("ij,ij->i", white, white)) + 1e-9
    units = white / lengths[:, None]
    lengths = np.minimum(lengths, reach)
    apart = seeds & usable
    for _ in range(2):
        directions = (members * apart) @ units
        squares = np.einsum("ij,ij->i", directions, directions) + 1e-9
        cosines = np.einsum("ij,ij->i", units, directions.take(codes, axis=0))
        # Each row is left out of its own direction, or any few rows would seem to stand apart.
        others = np.maximum(squares[codes] - apart * (2 * cosines - 1), 1e-6)
        positions = lengths * (cosines - apart) / np.sqrt(others)
        for _ in range(2):
            _, (near, far) = _means(members, positions, usable, apart)
            boundaries = np.where(far > near + 1e-6, near + _BOUNDARY * (far - near), np.inf)
            apart = usable & (positions > boundaries[codes])

    (n_near, n_far), (near, far) = _means(members, positions, usable, apart)
    deviations = positions - np.where(apart, far[codes], near[codes])
    _, (near_square, far_square) = _means(members, deviations**2, usable, apart)
    near_variance = np.maximum((n_near * near_square + 3) / (n_near + 2), 1)
    far_variance = (n_far * far_square + 2 * near_variance) / (n_far + 1)
    directions /= np.sqrt(squares)[:, None]
    overshoots = _overshoots(centres, directions, far) & (n_far > _FEWEST_ROWS)
    needed = np.where(overshoots, _OVERSHOOT_SEPARATION, _SEPARATION + _CAUTION / (n_near + 1))
    real = far - near > np.maximum(
        needed * (near_variance**0.5 + far_variance**0.5), _NARROWEST_GAP
    )
    real &= (n_far >= np.maximum(_FEWEST_ROWS, _SMALLEST_SHARE * (n_near + n_far))) & (
        n_far < n_near
    )
    return apart & real[codes], directions, np.where(real, boundaries, np.inf)


def _overshoots(centres: Array, directions: Array, positions: Array) -> Mask:
    """Whether, in each class, that position lies past another class in roughly that direction."""
    products = centres @ centres.T
    gaps = np.sqrt(np.abs(np.diagonal(products) + np.diagonal(products)[:, None] - 2 * products))
    along = directions @ centres.T
    along -= np.diagonal(along)[:, None].copy()
    return np.any((along > 0.7 * gaps + 1e-6) & (positions[:, None] > 1.5 * gaps), axis=1)


def _means(members: Array, values: Array, usable: Mask, apart: Mask) -> tuple[Array, Array]:
    """Sizes and means of each class's two groups: the rest, then those apart."""
    groups = np.array([usable & ~apart, apart], dtype=np.float64)
    sizes = groups @ members.T
    return sizes, (groups * values) @ members.T / np.maximum(sizes, 1)
