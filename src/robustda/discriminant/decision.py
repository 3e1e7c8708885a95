"""From log-likelihoods to answers, for every classifier: calibration, then priors, then costs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from robustda._types import Array, Codes
from robustda.errors import InputError


@dataclass(frozen=True, eq=False)
class Decision:
    """A class's score is ``log-likelihood / temperature + constant + log prior``.

    The posteriors are the softmax of the scores. The temperature and the constants do not depend
    on the priors. `costs` is None, the cost of missing each class, or a matrix of true class by
    answer; it moves the answers, and never the scores. So do `shifts`, which put the answers at
    cutoffs that were fitted to the training errors.
    """

    temperature: float
    constants: Array
    priors: Array
    costs: Array | None = None
    shifts: Array | None = None

    @cached_property
    def offsets(self) -> Array:
        """Each class's constant plus its log prior."""
        return self.constants + finite_log(self.priors)

    def scores(self, log_likelihoods: Array) -> Array:
        """Log posteriors up to a constant in each row, (n, K)."""
        return log_likelihoods / self.temperature + self.offsets

    def answers(self, scores: Array) -> Codes:
        """The code of the class with the least expected cost, for each row."""
        scores = scores if self.shifts is None else scores + self.shifts
        if self.costs is not None and self.costs.ndim == 2:
            return (softmax(scores, axis=1) @ self.costs).argmin(axis=1)
        scores = scores if self.costs is None else scores + finite_log(self.costs)
        if scores.shape[1] == 2:
            return (scores[:, 1] > scores[:, 0]).astype(np.intp)  # much quicker than argmax
        return scores.argmax(axis=1)

    def terms(self, coefficients: Array, constants: Array) -> tuple[Array, Array]:
        """Linear log-likelihoods as scores. Two classes get one row: the second's log odds."""
        coefficients, constants = coefficients / self.temperature, self.scores(constants)
        if len(constants) == 2:
            return coefficients[1:] - coefficients[:1], constants[1:] - constants[:1]
        return coefficients, constants


def finite_log(weights: Array) -> Array:
    """Logarithms that are finite even for a class that is ruled out."""
    return np.log(np.maximum(weights, 1e-300))


def as_priors(priors: Any, classes: NDArray[Any], shares: Array) -> Array:
    """The `priors` argument as probabilities in the order of `classes`."""
    weights = shares if priors is None else _per_class(priors, classes, "priors")
    if weights.ndim != 1:
        raise _misfit("priors", classes)
    return weights / weights.sum()


def as_costs(costs: Any, classes: NDArray[Any]) -> Array | None:
    """The `costs` argument as a vector or a matrix in the order of `classes`."""
    return None if costs is None else _per_class(costs, classes, "costs")


def _per_class(values: Any, classes: NDArray[Any], name: str) -> Array:
    """Numbers given in the order of the classes, or under their labels, along one axis or two."""
    labels = classes.tolist()

    def ordered(part: Any) -> Any:
        if not hasattr(part, "keys"):
            return part
        if hasattr(part, "columns"):  # A pandas frame's keys are its columns, and not its rows.
            part = part.T
        by_label = {label: part[label] for label in part.keys()}  # noqa: SIM118 - Series too
        return [ordered(by_label[label]) for label in labels]

    if isinstance(values, str) and values == "equal":
        return np.ones(len(labels))
    try:
        weights = np.array(ordered(values), dtype=np.float64)
    except (TypeError, ValueError, KeyError):
        raise _misfit(name, classes) from None
    fits = weights.shape in ((len(labels),), (len(labels), len(labels)))
    if not (fits and weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise _misfit(name, classes)
    return weights


def _misfit(name: str, classes: NDArray[Any]) -> InputError:
    matrix = " A matrix of true class by answer will do too." if name == "costs" else ""
    return InputError(
        f"{name} needs one non-negative number for each class: {classes.tolist()}, in that order "
        f'or under those labels; or "equal".{matrix}'
    )
