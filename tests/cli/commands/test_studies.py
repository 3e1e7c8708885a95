import polars as pl
import pytest

from robustda import study
from robustda.cli import main

DESIGN = """
methods = ["classical", "grid-mad-median"]
n = [10, 20]
p = 3
replications = 4
populations.normal = [{}, { mean = 1 }]
"""


@pytest.fixture
def robustda(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(command):
        with pytest.raises(SystemExit) as exit:
            main([*command.split(), "--jobs", "1"])
        return exit.value.code, *capsys.readouterr()

    return run


def test_study_writes_results_reports_failures_and_resumes(robustda, tmp_path):
    (tmp_path / "mine.toml").write_text(DESIGN)
    status, printed, notes = robustda("study mine.toml --add mq,GaussianNB")
    expected = study.run("mine.toml", ["classical", "grid-mad-median", "mq", "GaussianNB"])
    assert status == 0
    assert pl.read_csv("results/mine.csv")["error"].equals(expected["error"])
    assert f"{expected['error'][0]:.4f}" in printed
    assert "grid-mad-median failed in 8 replications" in notes
    assert (tmp_path / "results/mine.png").read_bytes().startswith(b"\x89PNG")
    assert "Reusing 6 finished cells" in robustda("study mine.toml --add mq,GaussianNB")[2]


@pytest.mark.parametrize(
    ("paper", "stem", "keys", "rows", "figures"),
    [
        ("melik", "melik_2018", "d,n,eps_percent,shift,kappa,method", 408, 2),
        ("hwang-kim", "hwang_kim_1994", "situation,distribution,method,cutoff,quantity", 192, 0),
    ],
)
def test_reproduce_writes_the_papers_table(robustda, tmp_path, paper, stem, keys, rows, figures):
    status, printed, _ = robustda(f"reproduce {paper} --out a/b --replications 2 --add trimmed")
    header, *lines = (tmp_path / f"a/b/{stem}.csv").read_text().splitlines()
    assert status == 0
    assert header.startswith(f"{keys},published,error,")
    assert len(lines) == rows
    assert len(list(tmp_path.glob("a/b/*.png"))) == figures
    assert "! Outside the tolerance" in printed
    assert printed.splitlines()[-1].startswith("trimmed")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("reproduce fisher", "melik, hwang-kim"),
        ("reproduce melik --add mdc", "Unknown method 'mdc'"),
        ("reproduce melik --out taken", "Cannot make the folder"),
        ("study none.toml", "none.toml"),
    ],
)
def test_bad_input_exits_2_with_its_cause(robustda, tmp_path, command, cause):
    (tmp_path / "taken").touch()
    status, printed, notes = robustda(command)
    assert (status, printed) == (2, "")
    assert cause in notes
