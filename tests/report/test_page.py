import re

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_wine

from robustda import RobustLDA
from robustda.covariance import MCD
from robustda.io import read_training
from robustda.report import write_report
from robustda.report.findings import findings

SCRIPT = "<script>document.title='run'</script>"
IMAGE = '"><img src=x onerror=document.title=1>'


@pytest.fixture(scope="module")
def wine():
    """With three bad cells, one wrong label, and names that look like markup."""
    X, y = load_wine(return_X_y=True)
    X[[3, 70, 150], 4] *= [10, 1000, 100]
    y[10] = 2
    names = [IMAGE if j == 4 else f"$é_{j}$" for j in range(13)]
    labels, ids = np.array([SCRIPT, "naïve", "{{ 7 * 7 }}"])[y], [f"<b>{i}" for i in range(178)]
    table = pl.DataFrame(X, names).with_columns(label=labels, sample=pl.Series(ids))
    return read_training(table, "label", id="sample")


@pytest.fixture(scope="module")
def written(wine, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    return path, write_report(wine, path)


@pytest.mark.parametrize("width", [1200, 360])
def test_in_a_browser_the_table_sorts_with_no_error_and_no_request(page, written, width):
    problems, address = [], written[0].as_uri()
    page.set_viewport_size({"width": width, "height": 800})
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url == address or problems.append(request.url))
    page.goto(address)

    def sorted_by(title, column):
        page.locator("#suspects").get_by_role("button", name=title).click()
        return page.locator(f"#suspects td:nth-child({column})").all_text_contents()

    rising = [float(text.replace(",", "")) for text in sorted_by("Distance", 6)]
    assert rising == sorted(rising) and len(rising) >= 4
    assert sorted_by("Distance", 1)[:3] == ["<b>70", "<b>150", "<b>3"]
    ids = [int(text[3:]) for text in sorted_by("sample", 1)]
    assert ids == sorted(ids)

    assert page.title().startswith("Discriminant analysis")
    assert all(text in page.inner_text("body") for text in (SCRIPT, IMAGE, "{{ 7 * 7 }}", "$é_0$"))
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert problems == []


def test_findings_name_the_planted_faults(written):
    separation, variables, rows, _ = findings(written[1])
    assert separation.answer.startswith("9") and "$é_6$ separates best" in variables.details
    assert "Far from every class: sample <b>70, <b>150, <b>3 " in rows.details
    # Wine has a few wild values of its own in that column.
    assert int(re.search(r"onerror.* is to blame in (\d+) of them", rows.details)[1]) >= 3
    assert "More likely mislabelled than not: sample <b>10" in rows.details


def report_on(X, y, tmp_path, *arguments):
    table = pl.DataFrame(X).with_columns(label=y)
    return write_report(read_training(table, "label"), tmp_path / "report.html", *arguments)


def test_wide_data_get_a_warning_and_the_reasons_why_methods_failed(tmp_path, written):
    X = np.random.default_rng(0).normal(size=(30, 200))
    report_on(X, np.arange(30) % 2, tmp_path, "auto", ["mcd"])
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "flatter the model" in page and "<b>mcd</b> could not be fitted" in page
    assert "flatter the model" not in written[0].read_text("utf-8")


@pytest.mark.parametrize(
    ("method", "name", "cited"),
    [
        ("pp", "pp-huber", "Hwang"),
        ("qda-mq", "qda-mq", "Melik"),
        (RobustLDA(MCD(support_fraction=0.8)), "this model", "Hubert, M., Rousseeuw"),
        (RobustLDA("classical", select="stepwise"), "classical --select stepwise", "Fisher"),
    ],
)
def test_any_model_is_reported_and_cited(method, name, cited, tmp_path):
    y = np.r_[np.arange(80) % 2, 2]
    X = np.random.default_rng(0).normal(size=(81, 2)) + 3 * y[:, None]
    X[5, 0] = np.nan
    assert report_on(X, y, tmp_path, method, ["pp-huber"]).name == name
    page = (tmp_path / "report.html").read_text("utf-8")
    assert cited in page and "single row" in page
