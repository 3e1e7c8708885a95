"""What all the displays share."""

import io
import warnings
from abc import ABC, abstractmethod
from typing import Any, Self

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from robustda.plot.style import INK

_SVG_SETTINGS: Any = {
    "font.size": 9.5,
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
    "text.color": INK,
    "svg.fonttype": "none",
    "svg.hashsalt": "robustda",
}
_METADATA = ("Creator", "Date", "Format", "Type")


class Display(ABC):
    """Base class. After `plot`, `ax_` and `figure_` hold the drawing."""

    ax_: Axes
    figure_: Any

    @property
    def size(self) -> tuple[float, float]:
        """The width and height of a new figure, in inches."""
        return 4.8, 4.4

    @abstractmethod
    def _draw(self, ax: Axes) -> None: ...

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on these axes, or in a new figure."""
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.figure(figsize=self.size, layout="constrained").subplots()
        self.ax_, self.figure_ = ax, ax.figure
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["bottom", "left"]].set_color("0.6")
        ax.tick_params(which="both", color="0.6")
        self._draw(ax)
        return self

    def to_svg(self) -> bytes:
        """The plot as an SVG file, which is the same whatever the user's matplotlib settings."""
        file = io.BytesIO()
        with matplotlib.rc_context(), warnings.catch_warnings():
            matplotlib.rcdefaults()
            matplotlib.rcParams.update(_SVG_SETTINGS)
            # The viewer draws the text, with fonts for scripts that matplotlib's lack.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure = Figure(self.size, layout="constrained")
            self.plot(figure.subplots())
            figure.savefig(file, format="svg", dpi=180, metadata=dict.fromkeys(_METADATA))
        return file.getvalue()
