import datetime
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency

from robustda import InputError, ProjectionPursuitLDA, RobustFDA, RobustLDA, RobustQDA
from robustda.io import read_training
from robustda.preprocessing import encode

Y = np.arange(120) % 2
_RNG = np.random.default_rng(0)
COLUMNS = {
    "length": (_RNG.normal(10, 1, 120) + Y).tolist(),
    "site": np.where(_RNG.random(120) < 0.2 + 0.5 * Y, "reef", "bay").tolist(),
    "tagged": (_RNG.random(120) < 0.3).tolist(),
}
COLUMNS["site"][:9] = ["cove"] * 8 + [None]
SITE = np.array(COLUMNS["site"])
BY_HAND = np.c_[COLUMNS["length"], SITE == "reef", SITE == "cove", COLUMNS["tagged"]]
BY_HAND[8, 1:3] = np.nan
FRAME = pd.DataFrame(COLUMNS)
TABLES = {
    "pandas": FRAME,
    "category": FRAME.astype({"site": "category"}),
    "nullable": FRAME.convert_dtypes(),
    "object": FRAME.astype(object),
    "numbered": FRAME.set_axis(range(3), axis=1),
    "polars": pl.DataFrame(COLUMNS),
    "categorical": pl.DataFrame(COLUMNS).cast({"site": pl.Categorical}),
    "enum": pl.DataFrame(COLUMNS).cast({"site": pl.Enum(["reef", "unused", "cove", "bay"])}),
    "array": FRAME.to_numpy(),
    "lists": FRAME.to_numpy().tolist(),
}


@pytest.mark.parametrize("kind", TABLES)
def test_every_kind_of_table_gives_the_dummies_made_by_hand(kind):
    X = TABLES[kind]
    assert_array_equal(encode(X).values, BY_HAND)
    model = RobustLDA("classical").fit(X, Y)
    assert model.n_features_in_ == 3
    expected = RobustLDA("classical").fit(BY_HAND, Y).predict_proba(BY_HAND)
    assert_allclose(model.predict_proba(X), expected)


@pytest.mark.parametrize("kind", [RobustLDA, RobustQDA, RobustFDA, ProjectionPursuitLDA])
def test_python_and_the_file_reader_give_one_model(kind):
    columns = ["length", "site"]
    from_file = read_training(FRAME[columns].assign(label=Y), "label").fit(kind())
    model = kind().fit(FRAME[columns], Y)
    assert model.features_.names == ["length", "site=reef", "site=cove"]
    assert model.feature_names_in_.tolist() == columns
    shuffled = pl.DataFrame(COLUMNS).select("tagged", "site", "length")
    assert_allclose(model.predict_proba(shuffled), from_file.predict_proba(FRAME))


def test_a_new_category_counts_as_missing_and_a_new_spelling_does_not():
    model = RobustLDA().fit(FRAME, Y)
    rows = pd.DataFrame({"length": 10.0, "site": [" REEF", "reef", "lagoon", None], "tagged": True})
    with pytest.warns(UserWarning, match="'site'.*'lagoon'"):
        odds = model.decision_function(rows)
    assert odds[0] == pytest.approx(odds[1])
    assert odds[2] == pytest.approx(odds[3])
    assert odds[2] != pytest.approx(odds[1])


def test_rows_that_were_encoded_with_another_base_are_recoded():
    model, rows = RobustLDA().fit(FRAME, Y), FRAME[6:][SITE[6:] != "bay"]
    assert encode(rows).encoding.feature_names[1] == "site=cove"
    assert_allclose(model.predict_proba(encode(rows)), model.predict_proba(rows))


def test_other_libraries_take_encoded_rows():
    data = encode(FRAME)[9:]
    expected = LogisticRegression().fit(BY_HAND[9:], Y[9:]).coef_
    assert_allclose(LogisticRegression().fit(data, Y[9:]).coef_, expected)


def test_whole_weights_choose_the_base_as_repeated_rows_do():
    weights = np.where(SITE == "cove", 20, 1)
    repeated = encode(FRAME.loc[FRAME.index.repeat(weights)]).encoding
    assert encode(FRAME, weights).encoding == repeated
    assert repeated.columns[1].categories[0] == "cove"
    assert encode(FRAME, weights / 1e4).encoding == repeated


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["1.5", "2", "NA", "7"], ["x"]),
        (["01", "02", "02", "02"], ["x=01"]),
        (["0", "1", "2+", "0"], ["x=1", "x=2+"]),
        ([True, False, None, True], ["x"]),
        (["Male", "male ", "Female", "Male"], ["x=Female"]),
    ],
)
def test_text_is_read_as_in_a_file(cells, names):
    assert encode(pd.DataFrame({"x": cells * 5})).encoding.feature_names == names


def test_numbers_of_a_category_type_are_categories():
    data = encode(pd.DataFrame({"dose": pd.Categorical([5, 5, 10, None])}))
    assert data.encoding.feature_names == ["dose=10"]
    assert_array_equal(data.encoding.transform(pl.DataFrame({"dose": [10.0, 5.0]})), [[1], [0]])


def test_ids_and_dates_are_left_out_and_not_needed_again():
    X = FRAME.assign(name=[f"fish {at}" for at in range(120)], day=datetime.datetime(2020, 1, 1))
    with pytest.warns(UserWarning, match="Left out 'name', 'day'"):
        model = RobustLDA().fit(X, Y)
    assert model.support_.tolist() == [True, True, True, False, False]
    assert_allclose(model.predict_proba(FRAME), RobustLDA().fit(FRAME, Y).predict_proba(FRAME))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (FRAME.assign(length=["12 kg", *FRAME.length[1:]]), "'length', row 0 .*'12 kg'"),
        (FRAME.assign(site=[[1]] * 120), "neither numbers nor text"),
        (FRAME.set_axis(["a", "b", "a"], axis=1), "share a name"),
        (FRAME.assign(**{"site=reef": 1.0}), "named like"),
        (FRAME[["site"]].assign(site="bay"), "No column is left"),
    ],
)
def test_bad_columns_are_named(X, message):
    with pytest.raises(InputError, match=message):
        RobustLDA().fit(X, Y)


def test_an_absent_column_is_named():
    with pytest.raises(InputError, match="no column 'site'"):
        RobustLDA().fit(FRAME, Y).predict(FRAME.drop(columns="site"))


def test_frames_of_numbers_follow_scikit_learns_rules_on_names():
    check_dataframe_column_names_consistency("RobustLDA", RobustLDA("classical"))


def test_fitting_an_array_does_not_import_polars():
    code = (
        "import sys, robustda; robustda.RobustLDA('classical').fit([[0], [1], [3], [5]], "
        "[0, 0, 1, 1]).predict([[2]]); sys.exit('polars' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_series_of_text_or_a_lazy_frame_is_refused_with_the_way_out():
    sites = ["bay", "reef"] * 5
    for series in pd.Series(sites), pl.Series(sites):
        with pytest.raises(ValueError, match="Expected 2D array"):
            encode(series)
    with pytest.raises(InputError, match="collect"):
        encode(pl.LazyFrame({"site": sites}))


def test_an_infinity_is_blamed_on_its_own_column():
    y = np.arange(30) % 2
    X = pd.DataFrame({"site": list("abc") * 10, "depth": np.arange(30.0), "mass": y + 0.1})
    model, spoilt = RobustLDA("classical").fit(X, y), X.assign(depth=np.inf)
    for call in model.predict, lambda X: model.fit(X, y):
        with pytest.raises(InputError, match="infinity, in column 'depth'"):
            call(spoilt)


def test_a_masked_cell_is_missing():
    assert_array_equal(encode(np.ma.masked_equal([[1, -999]], -999)).values, [[1, np.nan]])


@pytest.mark.parametrize("dtype, kind", [("Int64", "i"), ("boolean", "b")])
def test_nullable_labels_keep_their_kind(dtype, kind):
    X, y = np.arange(6.0)[:, None], pd.Series([0, 0, 0, 1, 1, 1]).astype(dtype)
    assert RobustLDA("classical").fit(X, y).predict(X).dtype.kind == kind
    with pytest.raises(InputError, match="no label"):
        RobustLDA("classical").fit(X, y.shift())


@pytest.mark.filterwarnings("ignore:.*limit of detection")
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12%", "7.5%", "NA", "30%"], [0.12, 0.075, np.nan, 0.3]),
        (["<0.5", "0.7", "b.d.", "2"], [0.25, 0.7, 0.25, 2]),
        (["$1,200.50", "$3", "$40", "$5"], [1200.5, 3, 40, 5]),
    ],
)
def test_a_frames_text_is_read_as_numbers_wherever_a_files_would_be(cells, values):
    assert_allclose(encode(pd.DataFrame({"x": cells})).values[:, 0], values)


@pytest.mark.parametrize("y", [pd.cut(np.arange(20), 2), np.arange(20) / 3, [b"a", b"b"] * 10])
def test_labels_of_an_unusable_type_are_refused_with_the_way_out(y):
    with pytest.raises(InputError, match=r"y.astype\(str\)"):
        RobustLDA().fit(np.arange(20.0)[:, None], y)


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all"])
def test_a_bad_number_of_jobs_is_refused_however_small_the_table(n_jobs):
    with pytest.raises(InputError, match="number of jobs"):
        RobustLDA(n_jobs=n_jobs).fit(np.arange(20.0)[:, None], np.arange(20) % 2)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frames_20_is_not_taken_for_20_percent_nor_the_reverse(frame):
    percentages, plain = frame({"x": ["20%", "35%", "7%"]}), frame({"x": ["20", "NAN", "7"]})
    encoding = encode(percentages).encoding
    assert_allclose(
        encoding.transform(frame({"x": [0.2, np.nan, 1.125]})).T, [[0.2, np.nan, 1.125]]
    )
    with pytest.raises(InputError, match="divide the column by 100"):
        encoding.transform(frame({"x": [20.0, 35.0, 7.0]}))
    with pytest.raises(InputError, match="as it was in training"):
        encode(plain).encoding.transform(percentages)
