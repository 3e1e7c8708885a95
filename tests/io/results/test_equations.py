import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_allclose
from xlsxwriter.utility import xl_col_to_name

from robustda import InputError, ProjectionPursuitLDA, RobustFDA, RobustLDA, RobustQDA
from robustda.io import equation, predict_table, published_equation, read_training
from robustda.io.results.formulas import believable_ranges, disagreements

SPELLINGS = {
    "kind": ["type 1", "type1", "Type 1 ", "type 2", "type 2", "type 2", "type 2", 'say "3"'],
    "city": ["Gdańsk", "gdańsk", "Oslo", "Oslo", "Oslo"],
    "gene": ["Aa", "aa", "AA"],
    "dose": [0.5, "0.5", 2, 2, 2, 1.5],
    "smoker": [True, "true", False, False, False],
}
MODELS = {
    "two": RobustLDA("mq", costs=[1, 4]),
    "two ": ProjectionPursuitLDA(costs=[3, 1]),
    "two  ": RobustLDA(transformation="log"),
    "three": RobustLDA("classical", costs=[1, 5, 2], transformation="log"),
    "three ": RobustLDA("classical", costs=[[0, 2, 2], [1, 0, 1], [5, 5, 0]], select=3),
}
LOCALE = """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Setup/L10N">
<prop oor:name="ooSetupSystemLocale"><value>{}</value></prop></item></oor:items>"""


def write_sheet(path, columns):
    with xlsxwriter.Workbook(path, {"use_future_functions": True}) as book:
        sheet = book.add_worksheet()
        for at, (name, cells) in enumerate(columns.items()):
            sheet.write(0, at, name)
            for row, cell in enumerate(cells, 1):
                is_formula = str(cell).startswith("=")
                sheet.write(row, at, cell, *[None, ""] * is_formula)  # with no stored result


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
@pytest.mark.parametrize("locale", ["en-US", "de-DE"])
def test_recalculated_formulas_give_the_answers_of_predict(locale, tmp_path):
    rng, size = np.random.default_rng(0), 90
    columns = {
        name: [x[i] for i in rng.integers(len(x), size=size)] for name, x in SPELLINGS.items()
    }
    columns["mass"] = rng.lognormal(np.arange(size) % 3 / 2, 0.5).round(3).tolist()
    columns |= {"two": [*"abb"] * 30, "three": [*"abc"] * 30}
    write_sheet(data := tmp_path / "data.xlsx", columns)
    letters, models = dict(zip(columns, "ABCDEFGH", strict=False)), {}
    for key, model in MODELS.items():
        training = read_training(
            data, key.strip(), drop=["two", "three"], categorical="dose", missing="-9"
        )
        cells = [letters[name] for name in training.fit(model).features_.used.names]
        rows = [
            equation(model, [f"{x}{i + 2}" for x in cells], encoding="cp1252") for i in range(size)
        ]
        models[key] = {f"{key}: {title}": [row[title] for row in rows] for title in rows[0]}
        columns |= models[key]
    columns["mass"][:3], columns["city"][3:5] = [None, -9, 1e9], ["Rome", None]
    write_sheet(tmp_path / "sheet.xlsx", columns)
    (profile := tmp_path / "profile" / "user").mkdir(parents=True)
    (profile / "registrymodifications.xcu").write_text(LOCALE.format(locale))
    command = ["soffice", f"-env:UserInstallation={profile.parent.as_uri()}", "--headless"]
    command += ["--convert-to", "csv:Text - txt - csv (StarCalc):9,34,76", "sheet.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    sheet = pl.read_csv(tmp_path / "sheet.csv", separator="\t", infer_schema=False)
    assert ("," in sheet[5, "mass"]) == (locale == "de-DE")
    for key, model in MODELS.items():
        numbers = pl.all().str.replace(",", ".").cast(float, strict=False)
        scores = sheet[list(models[key])].select(numbers).to_numpy()
        mass, city = (name in model.features_.used.names for name in ("mass", "city"))
        refused = [mass, mass, mass and bool(model.fences_), city, city]
        assert np.isnan(scores[:5, 0]).tolist() == refused
        found = predict_table(model, data)
        scores = np.column_stack([np.zeros(size), scores]) if scores.shape[1] == 1 else scores
        tame = found["wild_cells"].is_null() | (model.fences_ is None)
        assert np.isnan(scores[5:, -1]).tolist() == (~tame[5:]).to_list()
        scores, found = scores[5:][tame[5:].to_numpy()], found[5:].filter(tame[5:])
        assert len(found) > 75
        assert model.classes_[scores.argmax(axis=1)].tolist() == found["predicted"].to_list()
        odds = np.log(found["probability_b"] / found["probability_a"])
        assert np.ptp(scores[:, 1] - scores[:, 0] - odds.to_numpy()) < 1e-6


def test_formulas_follow_the_users_sheet():
    X, y = [[0.0], [1], [2], [4], [5], [7]], list("aaabbb")
    (formula,) = equation(RobustLDA("classical").fit(X, y), ["$C7"], "comma").values()
    assert formula == '=IF(($C7<>"");-8,23333333333333+2,6*$C7;NA())'
    frame = pl.DataFrame({"city": ["Bern", "Bern", "Gdańsk"] * 4, "g": [*"aab", *"abb"] * 2})
    model = read_training(frame, "g").fit(RobustLDA("classical"))
    (formula,) = equation(model, None, "comma", language="de", encoding="cp1252").values()
    assert formula.endswith('*(KLEIN(WECHSELN(A2;" ";""))="gda"&UNIZEICHEN(324)&"sk");NV())')


@pytest.mark.parametrize("model", [RobustQDA("classical"), RobustFDA()])
def test_a_model_that_is_not_linear_says_how_to_get_one(model, survey):
    with pytest.raises(InputError, match=r"(quadratic|flexible).*--method auto"):
        equation(read_training(survey, "group").fit(model))


def test_what_formulas_cannot_do_is_said(survey):
    training = read_training(survey, "site", missing="-9")
    said = " ".join(disagreements(training.fit(RobustLDA())))
    assert all(case in said for case in ("empty cell", "'-9'", "<0.05", "new category", "range"))
    model = training.fit(RobustLDA("classical", costs=[[0, 1, 9], [1, 0, 1], [1, 1, 0]]))
    assert "may differ" in published_equation(model, training.X, training.y).rule


@pytest.mark.parametrize("costs", [None, {"café": 1, "thé": 3}])
def test_the_published_equation_has_the_fewest_digits_that_keep_the_answers(costs, survey):
    training = read_training(survey, "group")
    model, X = training.fit(RobustLDA("mq", costs=costs)), training.X
    found, wanted = published_equation(model, X, training.y), model.predict(X) == "thé"
    assert ((X @ found.coefficients[0] + found.constants > found.sectioning_point) == wanted).all()
    assert_allclose(found.sectioning_point, -np.log(3) if costs else 0, rtol=0.1)
    assert 1 < found.digits < 5 and "[smoker=" in found.lines()[0]
    for digits in range(1, found.digits):
        cut = np.vectorize(lambda x, digits=digits: float(f"{x:.{digits - 1}e}"))
        scores = X @ cut(model.coef_[0]) + cut(model.intercept_)
        assert ((scores > cut(-np.log(3) if costs else 0)) != wanted).any()


def test_published_classification_functions_are_in_the_users_units():
    training = read_training("example:diabetes", "label", features="glucose,insulin")
    model = training.fit(RobustLDA("classical", transformation="log"))
    found = published_equation(model, training.X, training.y)
    assert found.terms == ["log(glucose)", "log(insulin)"] and found.sectioning_point is None
    scores = np.log(training.X) @ found.coefficients.T + found.constants
    assert (model.classes_[scores.argmax(axis=1)] == model.predict(training.X)).all()


def test_a_narrow_range_far_from_zero_still_holds_its_values():
    X, y = 1.7e12 + np.random.default_rng(0).normal(size=(60, 1)), np.arange(60) % 2
    model = RobustLDA().fit(X, y)
    (formula,), (shown,) = equation(model).values(), believable_ranges(model).values()
    for low, high in re.findall(r"A2[<>]=([^)]+)", formula), shown.split(" to "):
        assert_allclose([float(low), float(high)], np.ravel(model.fences_.outer), rtol=0, atol=0.1)


def test_a_fitted_cutoff_is_not_called_a_cost():
    X, y = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) % 3 == 0
    (title,) = equation(ProjectionPursuitLDA(cutoff="rank").fit(X + y[:, None], y))
    assert title == "log odds of True against False, less the cutoff"


def test_a_formula_too_long_to_test_each_value_still_tests_for_empty_cells():
    X, y = np.random.default_rng(0).normal(size=(400, 250)), np.arange(400) % 2
    model = RobustLDA().fit(X + y[:, None], y)
    (formula,) = equation(model, language="de").values()
    test, score = formula.removeprefix("=WENN(").removesuffix(",NV())").split(",")
    assert test == "ANZAHL2(A2:IP2)=250"
    cells = {f"{xl_col_to_name(at)}2": value for at, value in enumerate(X[0])}
    assert eval(score, cells) == pytest.approx(model.decision_function(X[:1])[0])
