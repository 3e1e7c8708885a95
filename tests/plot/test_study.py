import io

import numpy as np

from robustda import study
from robustda.plot.study import plot_errors


def test_every_cell_is_drawn_on_its_own_scenarios_line():
    design = {"populations": {"$\\bad{$": [{}, {"mean": 1}], "far": [{}, {"mean": 3}]}, "p": 2}
    methods = {"_$\\bad{$": "classical", "mq": "mq"}
    results = study.run(design | {"n": range(10, 30)}, methods, replications=2)
    figure = plot_errors(results)
    figure.savefig(io.BytesIO(), dpi=20)
    drawn = {}
    for ax in figure.axes:
        lines = dict(zip(ax.get_yticks(), ax.get_yticklabels(), strict=True))
        for method, points in zip(methods, ax.containers, strict=True):
            for error, y in points[0].get_xydata():
                drawn[lines[np.round(y)].get_text(), method] = error
    cells = results.select("population", "n", "method", "error").rows()
    assert len(figure.axes) == 2
    assert drawn == {(f"{name}, n = {n}", method): error for name, n, method, error in cells}
    assert [text.get_text() for text in figure.legends[0].get_texts()] == list(methods)
