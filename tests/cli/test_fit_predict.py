import io
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from robustda import RobustLDA, load, save

IRIS = str(Path(__file__).parents[1] / "data" / "iris.csv")
COMMAND = [sys.executable, "-m", "robustda"]


@pytest.fixture
def fitted(run):
    assert run("fit IRIS --label label --method mq --folds 0 --out model.json")[0] == 0


def test_fit_shows_classes_errors_and_flagged_rows(run):
    frame = pl.read_csv(IRIS)
    frame[9, "Petal.Width"] = 99.0
    frame.write_csv("spoilt.csv")
    status, out, _ = run("fit spoilt.csv --label LABEL --method auto")
    lines = [line.split() for line in out.splitlines()]
    assert status == 0 and ["setosa", "50", "0.333"] in lines and ["11", "setosa"] in lines
    errors = [line for line in lines if line[:1] in (["auto"], ["classical"]) and "%" in line[-1]]
    assert len(errors) == 2 and float(errors[0][1].rstrip("%")) < 8


@pytest.mark.parametrize(
    ("method", "kind"),
    [("classical", "RobustLDA"), ("qda-mcd", "RobustQDA"), ("pp-chen", "ProjectionPursuitLDA")],
)
def test_fit_then_predict(method, kind, run):
    assert run(f"fit example:diabetes --label label --method {method} --out m.json")[0] == 0
    status, out, _ = run("predict m.json example:diabetes")
    truth = pl.read_csv(Path(IRIS).with_name("diabetes.csv"))["label"]
    assert status == 0 and (pl.read_csv(out.encode())["predicted"] == truth).mean() > 0.8
    assert type(load("m.json")).__name__ == kind


def test_priors(run):
    run("fit IRIS --label label --folds 0 --priors virginica=2,setosa=1,versicolor=1 --out m.json")
    assert load("m.json").priors_.tolist() == [0.25, 0.25, 0.5]


def test_a_model_saved_in_python_works_on_standard_input(run, monkeypatch):
    frame = pl.read_csv(IRIS)
    model = RobustLDA("mq").fit(frame.drop("label"), frame["label"].rank("dense"))
    save(model, "m.json")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(IRIS).read_bytes())))
    assert run("predict m.json - --out p.parquet")[0] == 0
    found = pl.read_parquet("p.parquet")
    assert found["predicted"].to_list() == model.predict(frame.drop("label")).tolist()
    assert found["row"].to_list() == list(range(2, 152))


def test_equation(run, fitted):
    status, out, _ = run("equation model.json --cells B2,C2,D2,E2")
    assert status == 0 and out.count("*E2,NA())\n") == 3 and "score of setosa" in out


def test_users_text_is_no_escape_code(run):
    rows = "".join(f"{i % 7 / 3},{label}\n" for i in range(9) for label in ("\x1b[31ma", "[b]b"))
    Path("a.csv").write_text("x\x07,g\n" + rows)
    lines = (
        "fit a.csv --label g --method auto -o m.json",
        "predict m.json a.csv",
        "equation m.json",
    )
    for _, out, notes in map(run, lines):
        assert "[b]b" in out and "\x1b" not in out + notes and "\x07" not in out + notes


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit nothing.csv --label g", "no file nothing.csv"),
        ("fit . --label g", "has no Parquet files"),
        ("fit example:other --label g", "example:diabetes"),
        ("fit IRIS --label labels", "Did you mean 'label'"),
        ("fit IRIS --label label --method best", "Unknown method 'best'"),
        ("fit IRIS --label label --priors a=1", "setosa=1"),
        ("fit IRIS --label label --decimal dot", "Unknown decimal mark"),
        ("fit IRIS --label label --encoding hex", "Unknown encoding"),
        ("fit IRIS --label label --sheet 2", "for workbooks"),
        ("fit IRIS --label label --out no/m.json", "no folder"),
        ("fit IRIS --label label --out other.csv", "JSON"),
        ("fit word.csv --label g", "Column 'a', row 3: 'two' is not a number"),
        ("fit word.csv --label g --out word.csv", "is an input"),
        ("fit word.csv --label one", "only one class"),
        ("fit empty.csv --label g", "empty"),
        ("predict IRIS model.json", "not a robustda model"),
        ("predict model.json word.csv", "no column 'Sepal.Length'"),
        ("predict model.json word.csv --out word.csv", "is an input"),
        ("predict model.json IRIS --out p.doc", ".xlsx or .parquet"),
    ],
)
def test_bad_input_gets_one_plain_message(line, message, run, fitted):
    Path("word.csv").write_text("a,g,one\n1.5,x,x\ntwo,y,x\n3,x,x\n4,y,x\n")
    Path("empty.csv").touch()
    status, out, notes = run(line)
    assert (status, out) == (2, "") and message in notes and notes.count("\n") == 1


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "robustda", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and not imported & {"numpy", "polars", "scipy", "sklearn", "numba"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
@pytest.mark.parametrize("ending", ["closed pipe", "Ctrl-C", "full disk"])
def test_an_abrupt_end_prints_no_traceback(ending, fitted):
    import resource

    pl.concat([pl.read_csv(IRIS)] * 100).write_csv("large.csv")
    Path("old.csv").write_text("old")
    full = ending == "full disk"
    with subprocess.Popen(
        [*COMMAND, "predict", "model.json", "large.csv", *["--out", "old.csv"] * full],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: (
            resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
            if full
            else signal.signal(signal.SIGINT, signal.SIG_DFL)
        ),
    ) as process:
        process.stdout.readline()
        if ending == "Ctrl-C":
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        notes = process.stderr.read().decode()
    assert process.returncode == {"closed pipe": 1, "Ctrl-C": 130, "full disk": 2}[ending]
    assert notes == "Error: old.csv: File too large.\n" * full
    assert Path("old.csv").read_text() == "old" and not list(Path().glob(".*"))


def test_a_terminal_sees_progress_and_the_results_stay_clean(run, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    _, out, notes = run("fit IRIS --label label --method auto --out model.json")
    assert all(stage in notes for stage in ("Reading", "Fitting", "Cross-validating", "10 of 10"))
    assert "\x1b" not in out and "Equation" in out
    assert "Predicting" in run("predict model.json IRIS --out answers.csv")[2]
