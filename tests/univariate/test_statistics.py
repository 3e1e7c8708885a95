from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from robustda.errors import InputError
from robustda.univariate import mad, median, mom, qn, ranks, winsorized_mean

REDUCTIONS = [median, mad, qn, mom, winsorized_mean]
SAMPLERS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "likert": lambda rng, n: rng.integers(1, 6, n) * 1.0,
    "rounded": lambda rng, n: rng.normal(size=n).round(1),
    "mostly zero": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.5),
    "clusters": lambda rng, n: rng.normal(size=n) + 1e9 * rng.integers(0, 4, n),
    "all magnitudes": lambda rng, n: 10.0 ** rng.uniform(-300, 300, n),
    "grid": lambda rng, n: np.arange(n) / 7,
    "constant": lambda rng, n: np.full(n, 0.1),
}


def slow_qn(x):
    i, j = np.triu_indices(len(x), 1)
    h = len(x) // 2 + 1
    with np.errstate(over="ignore"):
        return 2.21914 * np.sort(np.abs(x[i] - x[j]))[h * (h - 1) // 2 - 1]


@pytest.mark.parametrize("kind", SAMPLERS)
def test_statistics_match_their_definitions(kind):
    rng = np.random.default_rng(0)
    for n in [*range(2, 70), 100, 255, 511, 512, 1001, 2000]:
        x = SAMPLERS[kind](rng, n)
        assert qn(x) == slow_qn(x)
        assert median(x) == np.median(x)
        assert_allclose(mad(x), stats.median_abs_deviation(x, scale="normal"), rtol=1e-14)
        assert_array_equal(ranks(x), stats.rankdata(x))
        for name, scale in [("mad", mad(x)), ("qn", qn(x))]:
            kept = x[np.abs(x - np.median(x)) <= 2.24 * scale]
            kept = kept if kept.size else np.array([np.median(x)])
            clipped = x.clip(kept.min(), kept.max())
            assert_allclose(mom(x, scale=name), kept.mean(), atol=1e-13)
            assert_allclose(winsorized_mean(x, scale=name), clipped.mean(), atol=1e-13)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=80))
def test_qn_is_exact_for_any_floats(values):
    assert qn(values) == slow_qn(np.array(values))


def test_scales_match_r_on_real_data():
    folder = Path(__file__).parent
    for data, column, *expected in pl.read_csv(folder / "robustbase.csv").rows():
        x = pl.read_csv(folder.parent / "data" / f"{data}.csv", infer_schema_length=None)[column]
        assert_allclose([qn(x), mad(x)], expected, rtol=2e-6)  # R's MAD constant has 5 digits.


def test_qn_of_ten_million_values_is_exact():
    n = 10_000_000
    h = n // 2 + 1
    pairs_up_to_lag = np.cumsum(n - np.arange(1, n))
    lag = 1 + np.searchsorted(pairs_up_to_lag, h * (h - 1) // 2)
    assert qn(np.arange(n)) == 2.21914 * lag


@pytest.mark.parametrize("statistic", REDUCTIONS)
class TestEveryReduction:
    x = np.random.default_rng(1).standard_t(3, size=(7, 30, 5))

    @pytest.mark.parametrize("axis", [0, 1, -1, -2])
    def test_reduces_along_an_axis(self, statistic, axis):
        assert_array_equal(statistic(self.x, axis), np.apply_along_axis(statistic, axis, self.x))

    def test_reduces_several_axes(self, statistic):
        assert statistic(self.x, None) == statistic(self.x.ravel())
        assert_array_equal(statistic(self.x, (0, 1)), statistic(self.x.reshape(-1, 5)))

    @pytest.mark.parametrize("unit", [1e-60, 1e60])
    def test_follows_the_units(self, statistic, unit):
        assert_allclose(statistic(self.x * unit, 1), statistic(self.x, 1) * unit, rtol=1e-11)

    def test_ignores_row_order_and_leaves_its_input_alone(self, statistic):
        x = self.x[0, :, 0].copy()
        assert statistic(x) == statistic(x[::-1])
        assert_array_equal(x, self.x[0, :, 0])

    def test_nan_propagates_unless_omitted(self, statistic):
        x = self.x[0].copy()
        x[3, 1] = x[:, 2] = np.nan
        assert np.isnan(statistic(x)).tolist() == [False, True, True, False, False]
        omitted = statistic(x, nan_policy="omit")
        assert omitted[1] == statistic(np.delete(x[:, 1], 3))
        assert np.isnan(omitted[2])
        assert np.isnan(statistic([]))

    def test_masked_values_count_as_nan(self, statistic):
        x = np.ma.masked_equal([1, 2, 4, 8, -999], -999)
        assert np.isnan(statistic(x))
        assert statistic(x, nan_policy="omit") == statistic([1, 2, 4, 8])

    def test_infinities_are_outliers(self, statistic):
        x = self.x[0, :, 0]
        far = statistic([*x, 1e30, 2e30, -1e30])
        assert statistic([*x, np.inf, np.inf, -np.inf]) == far

    @pytest.mark.parametrize("x", [["a", "b"], [1j, 2]])
    def test_refuses_what_is_not_real(self, statistic, x):
        with pytest.raises(InputError, match="real numbers"):
            statistic(x)


def test_qn_breaks_down_at_half():
    assert qn([1, 2, 3, np.inf, np.inf]) == 2 * 2.21914
    assert qn([1, 2, np.inf, np.inf, np.inf]) == np.inf


@pytest.mark.parametrize("nan_policy", ["propagate", "omit"])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_ranks_match_scipy(axis, nan_policy):
    x = np.random.default_rng(2).integers(0, 5, (6, 7, 8)).astype(float)
    x[1, 2, 3] = np.nan
    expected = stats.rankdata(x, axis=axis, nan_policy=nan_policy)
    assert_array_equal(ranks(x, axis, nan_policy=nan_policy), expected)
