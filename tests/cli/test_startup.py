import subprocess
import sys

CHECK = """
import sys
from robustda.cli import main
try:
    main(["report", "example:scats", "--label", "species"])
except SystemExit as exit:
    assert not exit.code
slow = {"pandas", "scipy.stats", "scipy.optimize", "sklearn.metrics", "matplotlib.pyplot"}
assert not slow & set(sys.modules), slow & set(sys.modules)

import pandas, sklearn.utils.fixes
assert sklearn.utils.fixes.scipy.stats.mode(pandas.Series([1, 2, 2])).mode == 2
"""


def test_a_report_leaves_slow_libraries_unloaded_but_usable(tmp_path):
    subprocess.run([sys.executable, "-c", CHECK], check=True, cwd=tmp_path)


def test_scikit_learn_may_use_scipy_stats_as_it_loads(tmp_path):
    (tmp_path / "sklearn.py").write_text("from scipy.stats import norm")
    check = (
        "from robustda.cli.startup import load; load('sklearn')\n"
        "import sklearn, scipy.stats; assert sklearn.norm is scipy.stats.norm"
    )
    subprocess.run([sys.executable, "-c", check], check=True, cwd=tmp_path)
