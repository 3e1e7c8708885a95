"""Why a row got its answer: each column's part in its log odds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustda._types import Array, Codes
from robustda.core.sampling import chunks
from robustda.diagnostics.evidence import evidence
from robustda.diagnostics.frames import as_frame
from robustda.diagnostics.rows import Assessment
from robustda.discriminant import Discriminant

# A column is no reason for an answer if its part is under this share of the largest.
_LEAST_REASON = 0.1


def explain(model: Discriminant, X: Any) -> Any:
    """Give each column's part in each row's log odds.

    With two classes the odds are the second's against the first's. With more, they are the
    answer's against the runner-up's. A row's parts add up to its log odds less a baseline, which
    holds the priors and is the same for all rows with that pair of classes. (Pursuit with over
    two classes is explained by that pair's own direction, so there the sum is approximate.)

    Parameters
    ----------
    model : one of robustda's classifiers, fitted
    X : array-like of shape (n_samples, n_features)

    Returns
    -------
    DataFrame
        One column for each column that the model was fitted on; pandas with X's index if X is
        pandas, and otherwise polars. A category has one part. A column that was not selected has
        0, and so has a cell that is missing or counts as missing, unless `RobustFDA` found that
        blanks in its column tell the class.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from robustda import RobustLDA
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = RobustLDA("classical").fit(X[50:], y[50:])
    >>> parts = explain(model, X[50:])
    >>> parts.loc[100].idxmax()
    'petal width (cm)'
    >>> bool(np.allclose(parts.sum(axis=1), model.decision_function(X[50:])))
    True
    """
    explanation = Explanation.of(model, X)
    parts = explanation.parts
    if len(model.classes_) == 2:
        parts = np.where(explanation.answer[:, None] == 1, parts, 0 - parts)
    return as_frame(dict(zip(explanation.names, parts.T, strict=True)), X, keep_index=True)


@dataclass(frozen=True, eq=False)
class Explanation:
    """The log odds of each row's `answer` against its `rival` are ``baseline + parts.sum(axis=1)``.

    Classes are positions in ``model.classes_``. `parts` has a column for each of `names`.
    """

    names: list[str]
    answer: Codes
    rival: Codes
    parts: Array
    baseline: Array

    @classmethod
    def of(cls, model: Discriminant, X: Any) -> Explanation:
        """Explain a fitted model's answers for the rows X."""
        return cls.from_rows(Assessment.of(model, X))

    @classmethod
    def from_rows(cls, rows: Assessment) -> Explanation:
        """The same, for unlabelled rows that are already assessed."""
        model = rows.model
        names, positions = model.features_.encoding.names, model.features_.positions
        answer, rival, each = rows.predicted, rows.alternative, np.arange(len(rows.X))
        columns, starts = np.unique(positions, return_index=True)
        parts = np.zeros((len(each), len(names)))
        for part in chunks(*rows.X.shape):
            found = evidence(model.rule_, model._tame(rows.X[part]), answer[part], rival[part])
            parts[part, columns] = np.add.reduceat(found, starts, axis=1) / model.temperature_
        log_odds = rows.log_posteriors[each, answer] - rows.log_posteriors[each, rival]
        return cls(names, answer, rival, parts, log_odds - parts.sum(axis=1))

    def reasons(self, most: int = 3) -> NDArray[Any]:
        """For each row, the columns that speak most for its answer, as in ``insulin +4.2``."""
        top = np.argsort(-self.parts, axis=1, kind="stable")[:, :most]
        parts = np.take_along_axis(self.parts, top, axis=1)
        counts = np.sum(parts > np.maximum(_LEAST_REASON * parts[:, :1], 0.05), axis=1)
        texts = [
            "; ".join(f"{self.names[columns[at]]} {sizes[at]:+.1f}" for at in range(count))
            for columns, sizes, count in zip(top.tolist(), parts.tolist(), counts, strict=True)
        ]
        return np.array(texts, dtype=object)
