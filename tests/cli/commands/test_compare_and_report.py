import html
import re
import shlex
from pathlib import Path

import polars as pl
import pytest

import robustda
from robustda.cli import main
from robustda.io.tables.sources import locate

DIABETES = "example:diabetes --label label"


def test_compare_prints_and_writes_the_same_ranking(run):
    status, out, _ = run(f"compare {DIABETES} --methods mcd,auto --out table.csv")
    table = pl.read_csv("table.csv")
    printed = [line.split()[:2] for line in out.splitlines()[1:4]]
    assert status == 0 and set(table["method"]) == {"mcd", "auto", "classical"}
    assert printed == [[name, f"{error:.1%}"] for name, error in table["method", "error"].rows()]


def test_compare_says_why_a_method_could_not_be_fitted(run):
    rows = [f"{k % 3},{k * k % 7},{k % 4 + 0.5},{'ab'[k % 2]}" for k in range(6)]
    Path("few.csv").write_text("\n".join(["u,v,w,label", *rows]))
    status, out, _ = run("compare few.csv --label label --methods mcd")
    assert status == 0 and "mcd could not be fitted" in out


def test_report_writes_the_page_the_findings_and_every_row(run):
    status, out, _ = run(f"report {DIABETES} --methods mcd --rows rows.csv")
    rows = pl.read_csv("rows.csv")
    assert status == 0 and "Which rows look wrong?" in out
    assert Path("report.html").read_text("utf-8").strip().startswith("<!doctype html>")
    assert rows["row"].to_list() == list(range(2, 147))
    assert (rows["given"] == rows["predicted"]).mean() > 0.85


def test_the_command_that_ends_the_report_saves_the_model_that_it_describes(run):
    table = pl.read_csv(locate("example:diabetes")).rename({"rw": "it's $weight"})
    table.write_csv("my data.csv")
    choices = ["--drop", "it's $weight", "--ignore-case", "--priors", "equal", "--costs", "overt=4"]
    with pytest.raises(SystemExit):
        main(["report", "my data.csv", "--label", "label", "--select", "2", *choices])
    page = Path("report.html").read_text("utf-8")
    program, *command = shlex.split(html.unescape(re.search("<p>(robustda fit.*)</p>", page)[1]))
    with pytest.raises(SystemExit) as exit:
        main(command)
    model = robustda.load("model.json")
    assert (program, exit.value.code) == ("robustda", 0) and "--ignore-case" in command
    assert model.encoding_.names == table.columns[1:5] and model.support_.sum() == 2
    assert model.decision_.costs.tolist() == [1, 1, 4] and len(set(model.priors_)) == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("report in.html --label label --out in.html", "it is an input"),
        ("report in.html --label label --out results.csv", "HTML file"),
        ("report in.html --label label --out a --rows a", "same file"),
        ("report in.html --label label --rows rows.pdf", "must end in"),
        ("report in.html --label label --method mdc", "Unknown method 'mdc'"),
        ("compare in.html --label label --methods auto,mdc", "Unknown method 'mdc'"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_written(run, line, message):
    Path("in.html").write_text("kept")
    status, _, notes = run(line)
    assert status == 2 and message in notes
    assert [path.read_text() for path in Path().iterdir()] == ["kept"]
