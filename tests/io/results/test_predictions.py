import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from polars.testing import assert_frame_equal

from robustda import InputError, RobustLDA, diagnose, load, save
from robustda.io import predict_table, read_training
from robustda.io.results.predictions import stream_predictions
from robustda.io.tables import delimited


@pytest.fixture
def model(survey):
    return read_training(survey, "group").fit(RobustLDA("mq"))


def test_one_line_for_each_row_whatever_the_columns_order(model, survey, write):
    X, twin = read_training(survey, "group").X, RobustLDA("mq")
    twin.fit(X, survey["group"])
    shuffled = survey.select(reversed(survey.columns)).rename(str.upper).with_columns(extra=1.5)
    found = predict_table(model, write(shuffled.write_csv()))
    assert found.columns[:5] == [
        "ID",
        "predicted",
        "probability_café",
        "probability_thé",
        "outlier",
    ]
    assert found["ID"].to_list() == survey["id"].to_list()
    assert found["predicted"].to_list() == twin.predict(X).tolist()
    np.testing.assert_allclose(found[:, 2:4], twin.predict_proba(X))


def test_each_row_alone_gets_the_same_answer(model, survey, write):
    survey = survey.with_columns(pl.when(pl.int_range(60) % 3 > 0).then(pl.col("height", "site")))
    whole = predict_table(model, survey)
    for at in range(12):
        for options in ({}, {"separator": ";", "decimal_comma": True}):
            alone = predict_table(model, write(survey[at].write_csv(**options)))
            assert_frame_equal(alone, whole[at])


def test_streaming_reads_a_block_at_a_time(model, survey, write, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 500)
    parts = list(stream_predictions(model, write(survey.write_csv()), []))
    assert max(map(len, parts)) < 20
    assert_frame_equal(pl.concat(parts), predict_table(model, survey))


def test_a_missing_column_is_named(model, survey):
    with pytest.raises(InputError, match="no column 'height', 'site'"):
        predict_table(model, survey.drop("site", "height"))


def test_a_new_category_counts_as_missing(model, survey, caplog):
    new = predict_table(model, survey.with_columns(site=pl.lit("Bern")))
    assert "'site'" in caplog.text and "'Bern'" in caplog.text
    assert_frame_equal(new, predict_table(model, survey.with_columns(site=None)))


def test_yes_and_no_may_be_respelt(model, survey):
    flags = survey.with_columns(pl.col("smoker") == "yes")
    assert_frame_equal(predict_table(model, flags), predict_table(model, survey))


def test_none_of_these(model, survey):
    survey[0, "weight"] = 1e6
    found = predict_table(model, survey, none_of_these=True)
    assert found[0, "outlier"]
    assert (found["predicted"] == "none of these").to_list() == found["outlier"].to_list()


def test_a_model_from_a_data_frame_reads_that_frames_csv(survey, write):
    frame = pd.DataFrame({"w": survey["weight"].to_numpy(), "flag": np.arange(60) % 3 == 0})
    model = RobustLDA("mq").fit(frame, survey["group"])
    found = predict_table(model, write(frame.to_csv()))
    np.testing.assert_allclose(found[:, 2:4], model.predict_proba(frame))


def test_a_model_without_names_takes_the_measurements_in_order(survey, write):
    X = survey["weight", "height"].to_numpy()
    model = RobustLDA("mq").fit(X, survey["group"])
    expected = model.predict(X).tolist()
    for table in (survey.drop("count"), write(pl.DataFrame(X).write_csv(include_header=False))):
        assert predict_table(model, table)["predicted"].to_list() == expected
    with pytest.raises(InputError, match=r"2 columns without names, but got 3.*--features"):
        predict_table(model, survey)
    found = predict_table(model, survey, features=["weight,height"])
    assert found["predicted"].to_list() == expected


def stored(model, tmp_path):
    save(model, tmp_path / "model.json")
    return load(tmp_path / "model.json")


def test_limits_codes_and_currency_are_those_of_the_training_file(write, tmp_path, caplog):
    rows = "".join(f"{0.4 + i / 10:.1f},${i % 7},{'ab'[i // 10]}\n" for i in range(20))
    training = read_training(write("Pb,fee,g\n" + rows), "g", missing="-9")
    model = stored(training.fit(RobustLDA("classical")), tmp_path)
    found = predict_table(model, write("Pb,fee\nb.d.,1\n<1,$2\n2.0,-9\n"))
    np.testing.assert_allclose(
        found[:, 2:4], model.predict_proba([[0.2, 1], [0.5, 2], [2, np.nan]])
    )
    assert "read 2 values below" in caplog.text
    assert_frame_equal(predict_table(model, write("Pb,fee\nb.d.,1\n")), found[0])
    frame = pd.DataFrame({"Pb": ["b.d.", "<1", "2"], "fee": ["1", "$2", "-9"]})
    with pytest.warns(UserWarning, match="read 2 values below"):
        np.testing.assert_allclose(model.predict_proba(frame), found[:, 2:4])
    with pytest.raises(InputError, match="currency"):
        predict_table(model, write("Pb,fee\n1.5,€2\n"))
    with pytest.raises(InputError, match="--transpose"):
        predict_table(model, write("sample,s1,s2\nPb,1.5,2\nfee,2,3\n"))


def test_percentages_are_never_mistaken_for_plain_numbers(write, tmp_path):
    def trained(sign):
        rows = "".join(f"{i * 4.5}{sign},{'ab'[i // 10]}\n" for i in range(20))
        return stored(read_training(write("fat,g\n" + rows), "g").fit(RobustLDA()), tmp_path)

    model = trained("%")
    for cells in "20%\n80%", "0.2\n0.8":
        assert predict_table(model, write(f"fat\n{cells}\n"))["predicted"].to_list() == ["a", "b"]
    for cells in "20\n80", "0\n0\n0\n20,5":
        with pytest.raises(InputError, match="has no % sign, but the training values had one"):
            predict_table(model, write(f"fat;x\n{cells}\n".replace("\n", ";1\n")))
    with pytest.raises(InputError, match="has a % sign, but the training values had none"):
        predict_table(trained(""), write("fat\n80%\n"))


@pytest.mark.parametrize(
    ("cells", "features"),
    [
        (["<0.05", "bdl"], ["x"]),
        (["<0.05", "<0.1"], ["x"]),
        (["<5", "<LOD"], ["x"]),
        (["<0.05", "0.3"], ["x", "As"]),
        (["<18", ">=18"], ["x", "As=>=18"]),
        (["<18.5", "<30"], ["x", "As=<30"]),
    ],
)
def test_values_that_are_all_below_a_limit_are_no_categories(write, cells, features):
    rows = "".join(f"{i / 7},{cells[i % 3 == 0]},{'ab'[i // 10]}\n" for i in range(20))
    model = read_training(write("x,As,g\n" + rows), "g").fit(RobustLDA("classical"))
    assert model.features_.names == features


def test_the_model_says_whether_codes_or_their_labels_count(write, tmp_path):
    def sav(frame, labels):
        pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels)
        return tmp_path / "a.sav"

    at = np.arange(42.0)
    frame = pl.DataFrame({"pain": at % 7 + 1, "hand": (at % 3 > 0) + 1.0, "g": at % 7 + at % 3 > 4})
    labels = {"pain": {1: "None", 7: "Worst"}, "hand": {1: "left", 2: "right"}}
    model = stored(read_training(sav(frame, labels), "g").fit(RobustLDA("classical")), tmp_path)
    new, recoded = frame[6], {"hand": {2: "left", 1: "right"}}
    for table in (
        lambda: sav(new, labels),
        lambda: sav(new, {}),
        lambda: sav(new.with_columns(hand=2.0), recoded),
        lambda: write("pain,hand\n7,1\n"),
        lambda: write("pain,hand\nWorst,left\n"),
    ):
        found = predict_table(model, table())
        np.testing.assert_allclose(found[:, 2:4], model.predict_proba([[7, 1]]))
    np.testing.assert_allclose(model.predict_proba(new), found[:, 2:4])
    model = read_training(frame, "g", categorical="hand").fit(RobustLDA("classical"))
    found = predict_table(model, sav(new, labels))
    np.testing.assert_allclose(found[:, 2:4], model.predict_proba([[7, 1]]))


def test_a_category_that_is_a_number_may_be_respelt(survey, write):
    frame = survey.select("height", "group", dose=pl.Series([0.5, 2, 2] * 20))
    model = read_training(frame, "group", categorical="dose").fit(RobustLDA("classical"))
    found = predict_table(model, write("height;dose\n0,2;0,50\n"))
    np.testing.assert_allclose(found[:, 2:4], model.predict_proba([[0.2, 1]]))


def test_a_parquet_folder(model, survey, tmp_path):
    survey.write_parquet(tmp_path / "parts", partition_by="site")
    found = predict_table(model, tmp_path / "parts").sort("id")
    assert_frame_equal(found, predict_table(model, survey))


def test_costs_move_the_answers_and_not_the_probabilities(model, survey):
    costly = read_training(survey, "group").fit(RobustLDA("mq", costs={"café": 1, "thé": 9}))
    found = predict_table(costly, survey)
    assert_frame_equal(found[:, 2:4], predict_table(model, survey)[:, 2:4])
    assert (found["predicted"] == "thé").to_list() == (found["probability_thé"] > 0.1).to_list()


def test_typicality_is_that_of_the_diagnosis(model, survey):
    names, training = ["typicality_café", "typicality_thé"], read_training(survey, "group")
    expected = diagnose(model, training.encoded, training.y)[names]
    np.testing.assert_allclose(predict_table(model, survey)[names], expected)


def test_a_wild_cell_is_named(survey, caplog):
    model = read_training(survey, "group").fit(RobustLDA())
    survey[3, "weight"] = 120_000
    found = predict_table(model, survey)
    assert found["wild_cells"].to_list() == [None] * 3 + ["weight"] + [None] * 56
    assert "counted as missing: row 4, 'weight' = 120000" in caplog.text


def test_reasons_name_the_variable_that_decided():
    X = np.random.default_rng(0).normal(size=(200, 2)) + np.repeat([[0, 0], [2, 2]], 100, axis=0)
    model = RobustLDA("classical").fit(pl.DataFrame(X, ["a", "b"]), np.repeat([0, 1], 100))
    found = predict_table(model, pl.DataFrame({"a": [4.0, 1], "b": [1.0, -2]}), reasons=True)
    assert [text[0] for text in found["reasons"]] == ["a", "b"]


def test_only_the_chosen_columns_are_needed(survey, write):
    model = read_training(survey, "group").fit(RobustLDA("classical", select=1))
    (chosen,) = model.feature_names_in_[model.support_]
    found = predict_table(model, write(survey["id", chosen].write_csv()), reasons=True)
    assert_frame_equal(found, predict_table(model, survey, reasons=True))


def test_a_single_row_keeps_its_name(model, survey):
    row = survey[0].drop("id").with_columns(sample=pl.lit("S-7"))
    assert predict_table(model, row)[0, "sample"] == "S-7"


@pytest.fixture
def measured(write):
    """A model whose columns have commas in their names. The second is in thousands."""
    rows = "".join(f"{i % 7},{i};{1000 + i * i};{'ab'[i % 2]}\n" for i in range(20))
    training = read_training(write("len, mm;mass, g;g\n" + rows, "train.csv"), "g")
    return training.fit(RobustLDA("classical"))


@pytest.mark.parametrize("title", ["", "Run 3, May\n"])
@pytest.mark.parametrize("separator", ";\t")
@pytest.mark.parametrize("n_rows", [1, 2, 3])
def test_the_models_names_settle_a_tiny_files_separator(n_rows, separator, title, measured, write):
    text = title + "len, mm;mass, g\n" + "1,5;1200,5\n" * n_rows
    answers = predict_table(measured, write(text.replace(";", separator)))
    assert answers["probability_a"].to_numpy() == pytest.approx(
        measured.predict_proba([[1.5, 1200.5]] * n_rows)[:, 0]
    )


def test_a_lone_value_that_may_be_in_thousands_is_a_question(measured, write):
    with pytest.raises(InputError, match=r"could be 1\.234 or 1234"):
        predict_table(measured, write("len, mm\tmass, g\n2\t1.234\n"))
    assert len(predict_table(measured, write("len, mm\tmass, g\n1.234\t1200\n"))) == 1
