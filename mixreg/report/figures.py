"""Plots as markup for a page."""

import base64
import io
import re
import warnings
from typing import Any

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from mixreg.plots.style import drawing_on
from mixreg.report.outcome import Plot

_DOTS_PER_INCH = 110
_LARGEST_SVG = 500_000


def figure_markup(plot: Plot, salt: str) -> tuple[Markup, float]:
    """The plot and its width in inches. The browser sets the text, so any script shows."""
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": salt}
    with (
        drawing_on(Figure((7, 4.5), _DOTS_PER_INCH)) as figure,
        mpl.rc_context(settings),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        plot.draw(figure=figure)
        svg = io.StringIO()
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        # `savefig` would draw everything twice.
        FigureCanvasSVG(figure).print_svg(svg, metadata=no_metadata)  # type: ignore[no-untyped-call]
        if svg.tell() <= _LARGEST_SVG:
            # matplotlib has escaped the text. Its groups' names would repeat from plot to plot.
            text = re.sub(r'<g id="[^"]*"', "<g", svg.getvalue()[svg.getvalue().index("<svg") :])
            return Markup(text), figure.get_figwidth()
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=_DOTS_PER_INCH)
    image = Markup('<img alt="" src="data:image/png;base64,{}">')
    return image.format(base64.b64encode(png.getvalue()).decode()), figure.get_figwidth()
