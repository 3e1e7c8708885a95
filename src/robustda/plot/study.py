"""Plots of a study's results."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from robustda.errors import InputError

MAX_SCENARIOS = 1000
_ROWS_A_PANEL = 34
_MARKERS = "osD^vP*X<>h"


def plot_errors(results: pl.DataFrame, figure: Figure | None = None) -> Figure:
    """A line for each scenario, with each method's error and two standard errors on either side.

    Parameters
    ----------
    results : polars.DataFrame
        From `robustda.study.run`, or some of its rows.
    figure : matplotlib.figure.Figure, optional
        An empty figure to draw in, such as ``pyplot.figure(layout="constrained")``.

    Examples
    --------
    >>> from robustda import study
    >>> design = {"populations": {"normal": [{}, {"mean": 1}]}, "n": [10, 50], "p": 2}
    >>> figure = plot_errors(study.run(design, ["classical", "mq"]))
    >>> [label.get_text() for label in figure.axes[0].get_yticklabels()]
    ['n = 10', 'n = 50']
    """
    labels = _scenario_labels(results)
    places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    if not 1 <= len(places) <= MAX_SCENARIOS:
        raise InputError(f"A plot holds from 1 to {MAX_SCENARIOS:,} scenarios. Filter the results.")
    methods = results.with_columns(place=pl.Series([places[label] for label in labels]))
    parts = methods.partition_by("method")
    panels = math.ceil(len(places) / _ROWS_A_PANEL)
    rows = math.ceil(len(places) / panels)
    if figure is None:
        width = 4.5 + 0.075 * max(map(len, places))
        height = 1.4 + rows * (0.12 + 0.05 * len(parts))
        legend = 0.8 + 0.085 * max(map(len, results["method"]))
        figure = Figure((panels * width + legend, height), layout="constrained")
    for panel, ax in enumerate(figure.subplots(1, panels, sharex=True, squeeze=False)[0]):
        first = panel * rows
        for k, (part, marker) in enumerate(zip(parts, itertools.cycle(_MARKERS))):
            part = part.filter(pl.col("place").is_between(first, first + rows - 1))
            y = part["place"].to_numpy() + 0.8 * ((k + 0.5) / len(parts) - 0.5)
            spread = 2 * part["se"].fill_null(0).to_numpy()
            ax.errorbar(part["error"].to_numpy(), y, xerr=spread, fmt=marker, markersize=4)
        shown = list(places)[first : first + rows]
        for place in range(first, first + len(shown), 2):
            ax.axhspan(place - 0.5, place + 0.5, color="0.95", zorder=0)
        ax.set_yticks(range(first, first + len(shown)), shown, parse_math=False, fontsize=9)
        ax.set(ylim=(first + rows - 0.5, first - 0.5), xlabel="Error rate, ± 2 standard errors")
    names = [
        part["method"][0] + (f" ({failed} failed)" if (failed := part["failures"].sum()) else "")
        for part in parts
    ]
    handles: list[Any] = figure.axes[0].containers
    key = figure.legend(handles, names, loc="outside right upper", frameon=False)
    for text in key.get_texts():
        text.set_parse_math(False)
    return figure


def _scenario_labels(results: pl.DataFrame) -> list[str]:
    """What sets each row's scenario apart from the others."""
    varying = [key for key in ("population", "p", "n") if results[key].n_unique() > 1]
    both_ways = results.filter(pl.col("shift") != 0)["direction"].n_unique() > 1
    spoilt = (results["contamination"] != "none").any()
    labels = []
    for row in results.iter_rows(named=True):
        words = [row[key] if key == "population" else f"{key} = {row[key]}" for key in varying]
        if row["contamination"] != "none":
            words.append(f"{100 * row['fraction']:g}% {row['contamination']}")
            words += [f"{k} {row[k]:g}" for k, nil in [("shift", 0), ("scale", 1)] if row[k] != nil]
            words += [row["direction"]] if both_ways else []
        elif spoilt:
            words.append("clean")
        labels.append(", ".join(words))
    return labels


def plot_wins(shares: Mapping[str, Mapping[str, float]], title: str) -> Figure:
    """Bars of the share of scenarios that each method wins, from each source of results.

    Examples
    --------
    >>> figure = plot_wins({"Simulated": {"classical": 0.1, "mq": 0.9}}, "d = 2")
    >>> [float(bar.get_height()) for bar in figure.axes[0].patches]
    [10.0, 90.0]
    """
    methods = list(dict.fromkeys(itertools.chain(*shares.values())))
    figure = Figure((max(6, 1.3 * len(methods)), 4), layout="constrained")
    ax, width = figure.subplots(), 0.8 / len(shares)
    for k, (source, share) in enumerate(shares.items()):
        x = np.array([methods.index(method) for method in share]) + (k + 0.5) * width - 0.4
        ax.bar_label(ax.bar(x, [100 * s for s in share.values()], width, label=source), fmt="%.0f")
    ax.set_xticks(range(len(methods)), methods, parse_math=False)
    ax.set(title=title, ylabel="Scenarios with the least error, %", ylim=(0, 105))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    return figure
