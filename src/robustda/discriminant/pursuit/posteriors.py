"""How far to trust the pursuit's log-likelihoods, without repeating the search on folds."""

import numpy as np

from robustda._types import Array
from robustda.discriminant.calibration import LeftOut
from robustda.discriminant.pursuit.rule import PursuitRule
from robustda.outliers.cells import Fences

# Only differences between the constants matter, so this holds them near 0.
_RIDGE = 1e-6


def as_if_left_out(rule: PursuitRule, start: LeftOut, X: Array, fences: Fences | None) -> LeftOut:
    """The rule's log-likelihoods for training rows as new rows, from those of its start.

    Each pair's ratio is a multiple of the start's, from which a row can be left out exactly, plus a
    part that is the same at both centres, and so flatters neither class. X holds `start`'s rows.
    """
    seen = fences.blank(X) if fences else X
    shifts = start.log_likelihoods - rule.start.log_likelihoods(seen)
    return start._replace(log_likelihoods=rule.log_likelihoods(seen, shifts))


def to_midpoints(rule: PursuitRule, midpoints: Array) -> Array:
    """Constants for the classes that move each pair's log ratio of 0 from its cutoff to these.

    With over two classes they can't suit every pair. Least squares then favours the pairs that
    overlap most, by Bhattacharyya's coefficient, since a slope is about a pair's distance.
    """
    (first, second), n_classes = rule.pairs.T, len(rule.centres)
    overlaps, moves = np.zeros((2, n_classes, n_classes))
    squares = rule.slopes**2
    overlaps[first, second] = overlaps[second, first] = np.exp((squares.min() - squares) / 8)
    moves[second, first] = rule.slopes * (rule.cutoffs - midpoints)
    laplacian = np.diag(overlaps.sum(axis=1) + _RIDGE) - overlaps
    return np.linalg.solve(laplacian, np.vecdot(overlaps, moves - moves.T))
