import numpy as np
import pytest

from robustda import RobustFDA, load, save
from robustda.diagnostics import Explanation


def with_far_group(kind, n, seed):
    """The first column tells the class, except in a far tenth of the rows."""
    rng = np.random.default_rng(seed)
    X, far = rng.normal(size=(n, 6)), rng.random(n) < 0.1
    own = {"curved": np.abs(X[:, 1]) - 0.67, "crossed": X[:, 1] * X[:, 2]}.get(kind, -X[:, 0])
    y = np.where(far, own, X[:, 0]) + 0.1 * rng.normal(size=n) > 0
    if kind in ("a rare class is absent", "a common class is absent"):
        y = np.where(~far & (X[:, 1] > (2 if "rare" in kind else 0.5)), -1, y)
    if kind == "no cell is wild":
        X[:, 5] = X[:, 4] + 0.05 * X[:, 5] + 1.5 * far
    elif kind == "two groups":
        X[far, 3:] += np.where(np.arange(far.sum()) % 2, 12, -12)[:, None]
    else:
        X[far, 5 if kind == "one column" else 0 :] += 12
    if kind == "among faults":
        X[rng.random(X.shape) < 0.03] *= 100
        X[rng.random(X.shape) < 0.02] = np.nan
    return X, y, far


KINDS = ["reversed", "curved", "crossed", "one column", "two groups", "no cell is wild"]


@pytest.mark.parametrize("kind", [*KINDS, "a rare class is absent", "among faults"])
def test_a_far_groups_own_rule_is_learnt(kind):
    (X, y, far), (new, truth, new_far) = (
        with_far_group(kind, 1200, 0),
        with_far_group(kind, 3000, 1),
    )
    model = RobustFDA().fit(X, y)
    wrong = model.predict(new) != truth
    assert wrong[new_far].mean() < 0.2 and wrong[~new_far].mean() < 0.1
    assert model.outliers_[far].mean() > 0.9 and "far group" in " ".join(model.notes_)


def test_the_linear_rule_is_spared_far_cells_that_only_the_curves_have_learnt():
    (X, y, _), (new, truth, far) = (
        with_far_group("a common class is absent", 1200, s) for s in (0, 1)
    )
    assert RobustFDA().fit(X, y).score(new[far], truth[far]) > 0.85


def test_the_groups_answers_are_explained_and_saved(tmp_path):
    X, y, far = with_far_group("one column", 600, 0)
    model = RobustFDA().fit(X, y)
    explanation = Explanation.of(model, X)
    assert np.ptp(explanation.baseline[explanation.answer == 1]) < 1e-9
    assert np.abs(explanation.parts[far]).mean(axis=0).argmax() == 0
    save(model, tmp_path / "model.json")
    assert np.array_equal(load(tmp_path / "model.json").predict_proba(X), model.predict_proba(X))


def test_far_rows_with_random_labels_get_no_rule():
    for seed in range(5):
        X, y, far = with_far_group("reversed", 600, seed)
        y[far] = np.random.default_rng(seed).permutation(y[far])
        assert not RobustFDA().fit(X, y).rule_.far_groups


def test_an_additive_model_stays_additive():
    X, y, _ = with_far_group("reversed", 600, 0)
    assert not RobustFDA(interactions=False).fit(X, y).rule_.far_groups
