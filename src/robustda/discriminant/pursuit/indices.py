"""How well a direction separates two classes. Larger is better."""

from collections.abc import Callable
from functools import partial

import numpy as np

from robustda._types import Array
from robustda.discriminant.pursuit.cutoffs import Cutoff
from robustda.discriminant.pursuit.projections import LOCATIONS, SCALES, TIE, Projections
from robustda.errors import choose

# Only Chen's index depends on the cutoff, and on the side that the second class is on.
Index = Callable[[Projections, Cutoff, Array], Array]


def ratio(scores: Projections, cutoff: Cutoff, signs: Array, location: str, scale: str) -> Array:
    """The gap between the locations, over the scale of the residuals from them."""
    return np.abs(scores.gap(location)) / scores.scale(location, scale)


def over_total_mad(scores: Projections, cutoff: Cutoff, signs: Array) -> Array:
    """The gap between the medians, over MADn of both classes together."""
    return np.abs(scores.gap("median")) / scores.total_mad


def chen(scores: Projections, cutoff: Cutoff, signs: Array) -> Array:
    """Minus the number of rows misclassified, weighted by cost. A row on the cutoff counts half."""
    cutoffs, total = cutoff(scores, signs)[:, None], np.zeros(len(signs))
    for x, side, cost in zip((scores.first, scores.second), (1, -1), scores.row_costs, strict=True):
        surplus = (x > cutoffs + TIE).sum(axis=1) - (x < cutoffs - TIE).sum(axis=1)
        total -= cost * (x.shape[1] + side * signs * surplus) / 2
    return total


INDICES: dict[str, Index] = {
    "fisher": partial(ratio, location="mean", scale="sd"),
    "mad": over_total_mad,
    "huber": partial(ratio, location="median", scale="mad"),
    "chen": chen,
    "qn": partial(ratio, location="median", scale="qn"),
}


def as_index(index: object) -> Index:
    """The index that a name, or a (location, scale) pair of names, stands for."""
    if not (isinstance(index, tuple | list) and len(index) == 2):
        return choose(INDICES, index, "index")
    location, scale = index
    choose(LOCATIONS, location, "location")
    choose(SCALES, scale, "scale")
    if (location, scale) == ("mean", "sd"):
        return INDICES["fisher"]
    return partial(ratio, location=location, scale=scale)
