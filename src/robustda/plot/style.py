"""Colours, labels and points that stay legible with many classes and many rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from robustda._types import Array, Codes, Mask

INK, GREY = "#1f2933", "#9aa5b1"
# Okabe and Ito's colours, safe for colour blindness, with darker ones for their yellow and black.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#807a2e")
BLUE, ORANGE = PALETTE[0], PALETTE[5]
_SHAPES = "os^Dv<>p"
_MOST_POINTS = 5000
# Shared equally among the classes and marks, so that a rare one is not sampled away.
_FEWEST_POINTS = 500

Key = dict[str, dict[str, Any]]


def colour(code: int) -> str:
    """A class's colour. They repeat, so beyond the palette classes need their names beside them."""
    return PALETTE[code % len(PALETTE)]


def shorten(text: object, width: int = 24) -> str:
    """A user's text on one line, with its middle left out if it is long."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return line if len(line) <= width else f"{line[: width - 9]}…{line[-8:]}"


def draw_rows(
    ax: Axes, x: Array, y: Array, codes: Codes, outlier: Mask, mislabelled: Mask, coloured: bool
) -> Key:
    """Points by class, with outliers crossed and mislabelled rows ringed. Returns the marks' key.

    Large data are sampled, keeping some rows of each class and of each mark.
    """
    groups = codes * 3 + outlier + 2 * mislabelled
    counts, rng = np.bincount(groups), np.random.default_rng(0)
    fewest = _FEWEST_POINTS / max(int(np.count_nonzero(counts)), 1)
    chances = np.maximum(_MOST_POINTS / max(len(x), 1), fewest / np.maximum(counts, 1))
    shown = rng.random(len(x)) < chances[groups]
    n = int(shown.sum())
    area = np.interp(np.log1p(n), np.log([30, _MOST_POINTS]), [34, 6])
    points: Any = {"alpha": 0.8 if n < 1000 else 0.5, "linewidths": 0, "rasterized": n > 1000}
    sizes = np.bincount(codes[shown])
    for code in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist():
        own, look = shown & (codes == code), _look(code) if coloured else {"color": GREY}
        ax.scatter(x[own], y[own], area, **look, **points)
    key: Key = {}
    for name, flags, marker, size in (
        ("outlier", outlier, "x", 1),
        ("mislabelled", mislabelled, "o", 1.7),
    ):
        if (own := shown & flags).any():
            key[name] = {"marker": marker, "color": INK, "markerfacecolor": "none", "linestyle": ""}
            marks: Any = {
                "markersize": size * area**0.5,
                "markeredgewidth": 0.8 if n < 1000 else 0.45,
            }
            ax.plot(x[own], y[own], rasterized=n > 1000, **marks, **key[name])
    return key


def legend(ax: Axes, classes: Sequence[object], key: Key) -> None:
    """Above the axes: the classes, unless they outnumber the colours, and then `key`."""
    named = classes if len(classes) <= len(PALETTE) else []
    entries = [(shorten(name), {"mew": 0, **_look(code)}) for code, name in enumerate(named)]
    if not (entries or key):
        return
    columns = max(69 // (max(map(len, [*dict(entries), *key])) + 6), 1)
    if len(entries) + len(key) > columns:  # the key starts a line of its own
        entries += [("", {})] * (-len(entries) % columns)
    entries += key.items()
    # matplotlib fills columns first, and would drop a label that starts with an underscore.
    entries = [entry for column in range(columns) for entry in entries[column::columns]]
    box = ax.legend(
        [Line2D([], [], **{"linestyle": "", **look}) for _, look in entries],
        ["-"] * len(entries),
        loc="lower left",
        bbox_to_anchor=(-0.02, 1),
        ncols=columns,
        frameon=False,
        borderaxespad=0.2,
        handlelength=1.5,
        handletextpad=0.3,
        columnspacing=0.9,
    )
    for text, (label, _) in zip(box.get_texts(), entries, strict=True):
        text.set(text=label, parse_math=False)


def _look(code: int) -> dict[str, Any]:
    return {"color": colour(code), "marker": _SHAPES[(code + code // len(PALETTE)) % len(_SHAPES)]}
