"""How far is too far: a cutoff for squared distances that allows for skew and heavy tails."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import fdtri, ndtri

from robustda._types import Array, Codes
from robustda.core.classes import class_quantiles
from robustda.core.moments import Estimate

# The share of good rows that are not flagged as outliers.
LEVEL = 0.999
_UPPER = 0.8
# No cutoff is further than 100 times the median distance.
_WIDEST = np.log(100**2)
# Past this, theory promises distances more alike than any real rows' are.
_MOST_DIMENSIONS = 200
# A class's own typical distance counts as much as the pooled one once it has this many rows.
_CLASS_PRIOR_ROWS = 8
# No class's typical squared distance is taken as less than this share of the overall one.
_TIGHTEST = 0.01
# The standard error of the log of a median squared distance, times the root of the cells' number.
_MEDIAN_ERROR = 1.8


def class_cutoffs(
    distances: Array,
    codes: Codes,
    estimates: Sequence[Estimate],
    level: float,
    allowance: float = 1.0,
    unequal: bool = False,
) -> tuple[Array, Array]:
    """Each class's median squared distance and its cutoff, from those of left-out rows.

    `estimates` has one pooled estimate or one for each class. A class that is more spread out than
    the rest has both raised in proportion and, if the classes are taken to be `unequal`, a tighter
    one has them lowered. Infinite distances are not counted. `allowance` takes tails to be that
    much longer, in logs, than the spread of the bulk suggests.
    """
    ordered = _distinct(distances)
    overall = _quantile(ordered, 0.5)
    dimensions = min(max(estimates[0].scatter.rank, 1), _MOST_DIMENSIONS)
    spreads = np.ones(sum(len(estimate.centres) for estimate in estimates))
    if len(spreads) > 1 and len(ordered):
        counted = (distances > 1e-12) & (distances < np.inf)
        classes = codes[counted]
        counts = np.bincount(classes, minlength=len(spreads))
        own = class_quantiles(distances[counted], classes, counts, (0.5,))[0]
        trust = (counts > 2) * counts / (counts + _CLASS_PRIOR_ROWS)
        least = 1.0
        if unequal:  # A class is only as tight as chance cannot explain.
            errors = _MEDIAN_ERROR / np.sqrt(np.maximum(counts, 1) * dimensions)
            least = np.clip(own / overall * np.exp(2 * errors), _TIGHTEST, 1)
        spreads = np.maximum(own / overall, least) ** trust
        ordered = _distinct(distances / spreads[codes])
    freedom = sum(estimate.spare_freedom for estimate in estimates) / len(estimates)
    median, cutoff = _far_cutoff(ordered, dimensions, freedom, level, allowance)
    return median * spreads, cutoff * spreads


def _far_cutoff(
    ordered: Array, dimensions: int, freedom: float, level: float, allowance: float
) -> tuple[float, float]:
    """The good rows' median squared distance, and the one that `level` of them stay within.

    On normal data the ratio of this cutoff to the median follows from the F distribution. Where
    the bulk of the distances is more spread out than that, the excess is taken as log-normal and
    widens the cutoff. Rows beyond the cutoff have no say in it.
    """
    middle, upper, far = fdtri(dimensions, freedom, [0.5, _UPPER, level]).tolist()
    if len(ordered) < 3:
        return float(middle * dimensions), float(far * dimensions)
    normal_reach, normal_spread = math.log(far / middle), math.log(upper / middle)
    stretch = allowance * float(ndtri(level) / ndtri(_UPPER))
    cutoff = _quantile(ordered, 0.5) * far / middle
    bulk = ordered[:0]
    for _ in range(4):
        within = ordered.searchsorted(cutoff, side="right")
        if within == len(bulk):
            break
        bulk = ordered[:within]
        median = _quantile(bulk, 0.5)
        excess = max(math.log(_quantile(bulk, _UPPER) / median) ** 2 - normal_spread**2, 0)
        cutoff = median * math.exp(min(math.sqrt(normal_reach**2 + stretch**2 * excess), _WIDEST))
    return median, float(cutoff)


def _distinct(distances: Array) -> Array:
    """Sorted, with copies of a row counted once, so that they cannot pass for the bulk."""
    ordered = np.sort(distances)
    ordered = ordered[ordered.searchsorted(1e-12) : ordered.searchsorted(np.inf)]
    (copies,) = (ordered[1:] <= ordered[:-1] * (1 + 1e-9)).nonzero()
    return np.delete(ordered, copies + 1) if len(copies) else ordered


def _quantile(ordered: Array, share: float) -> float:
    if not len(ordered):
        return 0.0
    below, fraction = divmod(share * (len(ordered) - 1), 1)
    above = min(int(below) + 1, len(ordered) - 1)
    return ordered.item(int(below)) * (1 - fraction) + ordered.item(above) * fraction
