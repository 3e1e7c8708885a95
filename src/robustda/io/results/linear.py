"""A linear model's scores, with its costs, as the equations that give its answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustda._types import Array
from robustda.discriminant.decision import finite_log
from robustda.errors import InputError


@dataclass(frozen=True)
class Scores:
    """One equation for two classes; for more, one for each class, or for each pair in pursuit.

    `premiums` are what costs and fitted cutoffs add to the constants. `rule` says who wins.
    """

    titles: list[str]
    coefficients: Array
    constants: Array
    premiums: Array
    rule: str

    @classmethod
    def of(cls, model: Any) -> "Scores":
        """Those of a fitted model, or an error that says how to get a linear one."""
        if not hasattr(model, "classes_"):
            raise InputError("Only a fitted model has an equation.")
        if not hasattr(model, "coef_"):
            kind = "quadratic" if "QDA" in type(model).__name__ else "flexible"
            raise InputError(
                f"Only a linear model has an equation, and this one is {kind}. Fit it again with "
                "--method auto, or as RobustLDA in Python."
            )
        classes, costs = model.classes_, _premiums(model.decision_.costs, len(model.classes_))
        premiums = np.zeros(len(classes)) if costs is None else costs
        if model.decision_.shifts is not None:
            premiums = premiums + model.decision_.shifts
        titles, rule = [f"score of {label}" for label in classes], "The highest score wins."
        if len(pairs := getattr(model, "pairs_", [classes] if len(classes) == 2 else [])):
            titles = [f"log odds of {second} against {first}" for first, second in pairs]
            premiums = np.diff(premiums[np.searchsorted(classes, pairs)])[:, 0]
            rule = "Above 0, the first named wins."
        if len(pairs) > 1:
            rule += " Where a third class comes close, predict pools the pairs and may differ."
        if costs is None:
            rule += " That is the most probable class: predict weighs the costs and may differ."
        return cls(titles, model.coef_, model.intercept_, premiums, rule)


def _premiums(costs: Array | None, n_classes: int) -> Array | None:
    """The log cost of missing each class; None if that cost depends on the answer given."""
    if costs is not None and costs.ndim == 2:
        regrets = (costs - costs.diagonal()[:, None])[~np.eye(n_classes, dtype=bool)]
        regrets = regrets.reshape(n_classes, -1)
        if np.ptp(regrets, axis=1).any() or regrets.min() < 0:
            return None
        costs = regrets[:, 0]
    return np.zeros(n_classes) if costs is None else finite_log(costs / costs.max())
