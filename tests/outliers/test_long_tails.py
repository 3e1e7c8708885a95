"""Among many columns, long tails flag few rows, and gross errors are still flagged."""

import numpy as np
import pytest

from robustda import RobustFDA, RobustLDA, RobustQDA

TAILS = {
    "t3": lambda rng, shape: rng.standard_t(3, shape),
    "t5": lambda rng, shape: rng.standard_t(5, shape),
    "log-normal": lambda rng, shape: rng.lognormal(0, 1, shape),
}
CODES = np.arange(200) % 2


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize(
    ("model", "p"),
    [
        (RobustLDA(), 40),
        (RobustLDA(), 400),
        (RobustLDA("classical"), 400),
        (RobustQDA(), 150),
        (RobustFDA(), 150),
    ],
    ids=str,
)
def test_few_good_rows_are_flagged(model, p, tail):
    X, new = TAILS[tail](np.random.default_rng(p), (2, len(CODES), p))
    model.fit(X, CODES)
    assert model.outliers_.mean() < 0.1
    assert model.is_outlier(new).mean() < 0.1


@pytest.mark.parametrize("share", [0.1, 0.7])
@pytest.mark.parametrize(("freedom", "size"), [(1000, 15), (5, 60), (4, 9999)])
def test_fences_cross_no_gap_to_gross_errors(freedom, size, share):
    rng = np.random.default_rng(0)
    X, spoilt = rng.standard_t(freedom, (len(CODES), 300)), rng.random(len(CODES)) < share
    X[spoilt, rng.integers(300, size=spoilt.sum())] = size
    flags = RobustLDA().fit(X, CODES).outliers_
    assert flags[spoilt].all()
    assert flags[~spoilt].mean() < 0.1


def test_a_cell_in_a_long_tail_still_counts_as_missing():
    X = np.random.default_rng(0).standard_t(3, (len(CODES), 400))
    model, row = RobustLDA().fit(X, CODES), np.zeros((1, 400))
    row[0, 0] = 15
    assert model.wild_cells(row)[0, 0]
    assert not model.is_outlier(row)[0]


def test_a_few_gross_rows_do_not_stop_the_fences_from_following_the_tails():
    rng, y = np.random.default_rng(0), np.arange(6000) % 2
    X = rng.standard_t(5, (6000, 45)) + 0.3 * y[:, None]
    clean = RobustLDA().fit(X[:3000], y[:3000]).is_outlier(X[3000:]).mean()
    X[:90] += 100
    assert RobustLDA().fit(X[:3000], y[:3000]).is_outlier(X[3000:]).mean() < clean + 0.02
