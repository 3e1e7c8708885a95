"""Find, in each class, a group of rows that stands apart from the rest with a gap between.

Such a group pulls a centre in one direction, so it does more harm than scattered outliers, and it
is easier to see along that direction than by distance.
"""

import numpy as np

from robustda._jit import frozen, jit_sums
from robustda._types import Array, Codes, Mask

# The gap between the two groups' means, over the sum of their standard deviations. Splitting a
# normal sample gives about 1.3, an exponential one 1.4, and a uniform one 1.7.
_SEPARATION = 2.2
# Small classes fall into groups by chance, so they must show this much more, over their size.
_CAUTION = 12
# A group beyond another class can turn the rule round, so less is asked of it.
_OVERSHOOT_SEPARATION = 1.6
# A group has at least this share and number of rows, this many standard deviations from the rest.
_SMALLEST_SHARE, _FEWEST_ROWS, _NARROWEST_GAP = 0.05, 3, 3
# A class is split this far along the way from the rest to the group.
_BOUNDARY = 0.55
# Among many columns the seeds point only roughly, so the split is repeated while the gap widens.
_MANY_COLUMNS, _MOST_TURNS, _WIDENING = 20, 8, 1.02


def find_clusters(
    white: Array, centres: Array, codes: Codes, seeds: Mask, usable: Mask, reach: Array
) -> tuple[Mask, Array, Array]:
    """Split each class in two along the mean direction of its seeds, and test the gap.

    `white` holds whitened residuals, whose lengths count up to `reach`, about the whitened
    `centres`. Returns the rows in clusters, and for each class the direction and the position past
    which a row is in one.
    """
    lengths = np.sqrt(np.einsum("ij,ij->i", white, white)) + 1e-9
    rows = white, 1 / lengths, np.minimum(lengths, reach), frozen(codes), usable
    apart, positions, boundaries = seeds & usable, np.empty(len(white)), np.empty(len(centres))
    widest = 0.0
    for turn in range(_MOST_TURNS if white.shape[1] >= _MANY_COLUMNS else 2):
        directions, sums = np.zeros(centres.shape), np.zeros((3, 3, 2, len(centres)))
        _split(*rows, apart, directions, positions, boundaries, sums)
        (n_near, n_far), totals, squares = sums[-1]
        near, far = means = totals / np.maximum(sums[-1, 0], 1)
        previous, widest = widest, (far - near).max()
        if turn and widest < _WIDENING * previous:
            break
    real = (n_far >= np.maximum(_FEWEST_ROWS, _SMALLEST_SHARE * (n_near + n_far))) & (
        n_far < n_near
    )
    real &= far - near > _NARROWEST_GAP
    if not real.any():
        return real[codes], directions, np.full(len(centres), np.inf)

    near_squares, far_squares = np.maximum(squares - totals * means, 0)
    near_variance = np.maximum((near_squares + 3) / (n_near + 2), 1)
    far_variance = (far_squares + 2 * near_variance) / (n_far + 1)
    directions /= np.sqrt(np.vecdot(directions, directions) + 1e-9)[:, None]
    separation = (far - near) / (near_variance**0.5 + far_variance**0.5)
    needed = _SEPARATION + _CAUTION / (n_near + 1)
    for k in np.flatnonzero(real & (n_far > _FEWEST_ROWS) & (separation > _OVERSHOOT_SEPARATION)):
        if _overshoots(centres - centres[k], directions[k], far[k]):
            needed[k] = _OVERSHOOT_SEPARATION
    real &= separation > needed
    return apart & real[codes], directions, np.where(real, boundaries, np.inf)


def _overshoots(offsets: Array, direction: Array, position: float) -> bool:
    """Whether a position lies well past another class, and within 45° of its direction."""
    gaps = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
    return bool(np.any((offsets @ direction > 0.7 * gaps + 1e-6) & (position > 1.5 * gaps)))


@jit_sums
def _split(
    white: Array,
    inverse_lengths: Array,
    reaches: Array,
    codes: Codes,
    usable: Mask,
    apart: Mask,
    directions: Array,
    positions: Array,
    boundaries: Array,
    sums: Array,
) -> None:
    """Place the rows along the mean direction of those `apart`, and regroup them by 2-means.

    `sums` (rounds, powers, groups, classes) receives the positions to the powers 0, 1 and 2.
    """
    n, p = white.shape
    for i in range(n):
        for j in range(p * apart[i]):
            directions[codes[i], j] += white[i, j] * inverse_lengths[i]
    for i in range(n):
        direction, product, square = directions[codes[i]], 0.0, 1e-9
        for j in range(p):
            product += white[i, j] * direction[j]
            square += direction[j] * direction[j]
        # Each row is left out of its own direction, or any few rows would seem to stand apart.
        cosine = product * inverse_lengths[i]
        others = square - apart[i] * (2 * cosine - 1)
        positions[i] = reaches[i] * (cosine - apart[i]) / np.sqrt(others if others > 1e-6 else 1e-6)
    for turn in range(len(sums)):
        for k in range(len(boundaries) if turn else 0):
            near = sums[turn - 1, 1, 0, k] / (sums[turn - 1, 0, 0, k] + 1e-300)
            gap = sums[turn - 1, 1, 1, k] / (sums[turn - 1, 0, 1, k] + 1e-300) - near
            boundaries[k] = near + _BOUNDARY * gap if gap > 1e-6 else np.inf
        for i in range(n):
            if turn:
                apart[i] = usable[i] & (positions[i] > boundaries[codes[i]])
            term = 1.0 * usable[i]
            for power in range(3):
                sums[turn, power, 1 * apart[i], codes[i]] += term
                term *= positions[i]
