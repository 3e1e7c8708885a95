"""How far is too far: a cutoff for squared distances that allows for skew and heavy tails."""

import numpy as np
from scipy.special import fdtri, ndtri

from robustda._types import Array, Codes

_UPPER = 0.8
# A class's own typical distance counts as much as the pooled one once it has this many rows.
_CLASS_PRIOR_ROWS = 8


def class_spreads(distances: Array, codes: Codes, n_classes: int) -> Array:
    """Each class's median squared distance over the overall one, pulled towards 1 if it is small."""
    overall = _quantile(_distinct(distances), 0.5)
    spreads = np.ones(n_classes)
    for k in range(n_classes if n_classes > 1 and overall > 0 else 0):
        own = _distinct(distances[codes == k])
        if len(own) > 2:
            trust = len(own) / (len(own) + _CLASS_PRIOR_ROWS)
            spreads[k] = (own[(len(own) - 1) // 2] / overall) ** trust
    return spreads


def far_cutoff(distances: Array, dimensions: int, freedom: float, level: float) -> float:
    """The squared distance that about `level` of the good rows stay within.

    On normal data the ratio of this cutoff to the median follows from the F distribution. Where
    the bulk of the distances is more spread out than that, the excess is taken as log-normal and
    widens the cutoff. Rows beyond the cutoff have no say in it.
    """
    ordered = _distinct(distances)
    middle, upper, far = fdtri(dimensions, freedom, [0.5, _UPPER, level])
    if len(ordered) < 3:
        return float(far * dimensions)
    normal_reach, normal_spread = np.log(far / middle), np.log(upper / middle)
    stretch = ndtri(level) / ndtri(_UPPER)
    cutoff = _quantile(ordered, 0.5) * far / middle
    for _ in range(4):
        bulk = ordered[: np.searchsorted(ordered, cutoff, side="right")]
        median = _quantile(bulk, 0.5)
        excess = max(np.log(_quantile(bulk, _UPPER) / median) ** 2 - normal_spread**2, 0)
        cutoff = median * np.exp(np.sqrt(normal_reach**2 + stretch**2 * excess))
    return float(cutoff)


def _distinct(distances: Array) -> Array:
    """Sorted, with copies of a row counted once, so that they cannot pass for the bulk."""
    ordered = np.sort(distances)
    ordered = ordered[np.searchsorted(ordered, 1e-12) : np.searchsorted(ordered, np.inf)]
    keep = np.ones(len(ordered), bool)
    keep[1:] = ordered[1:] > ordered[:-1] * (1 + 1e-9)
    return ordered[keep]


def _quantile(ordered: Array, share: float) -> float:
    if not len(ordered):
        return 0.0
    below, fraction = divmod(share * (len(ordered) - 1), 1)
    above = min(int(below) + 1, len(ordered) - 1)
    return float(ordered[int(below)] * (1 - fraction) + ordered[above] * fraction)
