"""Plots as SVG files, and as markup for a page."""

import base64
import io
import re
import warnings
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from mixreg.class_names import drawn_with
from mixreg.notices import notice
from mixreg.plots.style import drawing_on
from mixreg.report.outcome import Outcome, Plot

_DOTS_PER_INCH, _IN_PRINT = 110, 300
_LARGEST_ON_PAGE = 500_000


@dataclass
class Drawn:
    """A plot that has been drawn."""

    plot: Plot
    inches: float
    svg: str
    """Its text is text, so any script shows, and an editor can change it."""
    markup: Markup


def figures_of(outcome: Outcome) -> list[Drawn]:
    """Draw the plots. A fault in one must not cost a long fit its results, so it becomes a note."""
    figures = []
    for number, plot in enumerate(outcome.plots):
        try:
            with drawn_with(outcome.class_names):
                figures.append(_drawn(plot, str(number)))
        except Exception as error:
            problem = (
                f"The plot {plot.title!r} could not be drawn ({type(error).__name__}: {error})."
            )
            outcome.summary.notes.append(problem)
            notice(problem)
    return figures


def _drawn(plot: Plot, salt: str) -> Drawn:
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": salt}
    with (
        drawing_on(Figure((7, 4.5), _IN_PRINT)) as figure,
        mpl.rc_context(settings),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        plot.draw(figure=figure)
        file = io.StringIO()
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        # `savefig` would draw everything twice.
        FigureCanvasSVG(figure).print_svg(file, metadata=no_metadata)  # type: ignore[no-untyped-call]
        svg = file.getvalue()
        if len(svg) <= _LARGEST_ON_PAGE:
            # matplotlib has escaped the text. Its groups' names would repeat from plot to plot.
            markup = Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))
        else:
            png = io.BytesIO()
            figure.set_layout_engine(None)  # It has been laid out.
            figure.savefig(png, format="png", dpi=_DOTS_PER_INCH)
            image = Markup('<img alt="" src="data:image/png;base64,{}">')
            markup = image.format(base64.b64encode(png.getvalue()).decode())
    return Drawn(plot, figure.get_figwidth(), svg, markup)
