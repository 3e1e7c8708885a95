"""The methods of a study, and their errors on a block of replications."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import all_estimators

from robustda._types import Array
from robustda.discriminant import CLASSIFIERS, make_classifier
from robustda.errors import InputError
from robustda.study.batched import GRID_RULES, PLUG_IN_RULES, Rules
from robustda.study.samples import Block, class_errors


class Outcome(NamedTuple):
    """Each class's error in each replication, NaN where the method failed, and the first reason."""

    errors: Array
    message: str | None


@dataclass(frozen=True)
class Method:
    """A classifier, or `rules` that fit a block at once and leave awkward samples to it."""

    classifier: Any = None
    rules: Rules | None = None

    def assess(self, block: Block) -> Outcome:
        """Fit to each training sample of the block, and measure the errors."""
        errors = np.full((block.size, len(block.scenario.sizes)), np.nan)
        pending, message = np.arange(block.size), None
        if self.rules:
            try:
                coef, intercept = self.rules(block.groups)
                fitted = np.isfinite(intercept).all(axis=1)
                errors[fitted] = block.linear_errors(coef, intercept)[fitted]
                pending = pending[~fitted]
            except ValueError as error:
                message = _reason(error)
        if self.classifier is None:
            return Outcome(errors, message or ("No finite rule." if pending.size else None))
        message = None
        for replication in pending.tolist():
            try:
                errors[replication] = self._assess_one(block, replication)
            except Exception as error:  # A user's method may raise anything; it is counted.
                message = message or _reason(error)
        return Outcome(errors, message)

    def _assess_one(self, block: Block, replication: int) -> Array:
        model = clone(self.classifier, safe=False)
        if hasattr(model, "get_params"):
            unset = [key for key, value in model.get_params().items() if value is None]
            unseeded = [key for key in unset if key.rpartition("__")[2] == "random_state"]
            model.set_params(**dict.fromkeys(unseeded, block.seeds[replication]))
        # Copies, since a classifier that works in place must not spoil the next one's samples.
        model.fit(*(part[replication].copy() for part in block.training))
        classes, n_test, p = block.test.shape[1:]
        test = block.test[replication].reshape(-1, p)
        predicted = np.asarray(model.predict(test.copy())).reshape(len(test))
        if predicted.dtype.kind not in "biuf" or np.any(predicted != predicted.round()):
            raise ValueError("predict returned something other than the training labels")
        coef, intercept = (np.asarray(getattr(model, name, ())) for name in ("coef_", "intercept_"))
        # Having coefficients doesn't prove that a classifier predicts by them.
        if (
            block.is_exact
            and (coef.shape, intercept.shape) == ((1, p), (1,))
            and np.array_equal(predicted, test @ coef[0] + intercept > 0)
        ):
            return block.exact_errors(coef, intercept)[0]
        return class_errors(predicted.reshape(classes, n_test))


def labelled(methods: Iterable[Any] | Mapping[str, Any]) -> dict[str, Any]:
    """The methods that the user gave, each under its label in the results."""
    if isinstance(methods, Mapping):
        return {str(label): method for label, method in methods.items()}
    found: dict[str, Any] = {}
    for method in [methods] if isinstance(methods, str) or hasattr(methods, "fit") else methods:
        label = method if isinstance(method, str) else _label(method)
        if found.setdefault(label, method) != method:
            raise InputError(f"Two methods are called {label}. Label them in a dict.")
    return found


def _label(method: Any) -> str:
    has_own_repr = type(method).__repr__ is not object.__repr__
    return " ".join(repr(method).split()) if has_own_repr else type(method).__name__


def as_method(method: Any) -> Method:
    """Look up a name, or check and copy a classifier."""
    if not isinstance(method, str):
        if isinstance(method, type) or not (hasattr(method, "fit") and hasattr(method, "predict")):
            raise InputError(f"{method!r} is not a name, or an object with `fit` and `predict`.")
        return Method(clone(method, safe=False))
    if method in GRID_RULES:
        return Method(rules=GRID_RULES[method])
    if method in CLASSIFIERS:
        return Method(make_classifier(method), PLUG_IN_RULES.get(method))
    if foreign := dict(all_estimators("classifier")).get(method):
        try:
            return Method(foreign())
        except TypeError as error:
            raise InputError(f"{method} needs arguments. Pass it as an object.") from error
    raise InputError(
        f"Unknown method {method!r}. Choose from: {', '.join([*CLASSIFIERS, *GRID_RULES])}; or "
        "name a scikit-learn classifier, such as LogisticRegression."
    )


def _reason(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"[:500]
