"""Lets a plot that was written for a whole figure draw within one Axes of the user's figure."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.gridspec import GridSpec, SubplotSpec
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

# Inches between panels that share an axis, and between those that each label their own.
_SHARED_GAP, _LABELLED_GAP = 0.25, 0.65
_LETTERS_PER_INCH = 14


class Within:
    """The methods of `Figure` that a plot may use. One panel is ``ax`` itself; several are insets.

    Nothing outside ``ax`` is resized or rearranged, so it suits any layout.
    """

    def __init__(self, ax: Axes) -> None:
        self._ax = ax
        self._inches = np.divide(ax.bbox.size, ax.figure.dpi)
        self._caption: Annotation | None = None

    @property
    def axes(self) -> list[Any]:
        return [self._ax] if self._ax.axison else list(self._ax.child_axes)

    def subplots(
        self,
        nrows: int = 1,
        ncols: int = 1,
        *,
        sharex: bool | str = False,
        sharey: bool | str = False,
        squeeze: bool = True,
        **ratios: Any,
    ) -> Any:
        grid = self._grid(nrows, ncols, sharex, sharey, **ratios)
        panels = np.empty((nrows, ncols), dtype=object)
        for row, column in np.ndindex(nrows, ncols):
            leaders = {"row": panels[row, 0], "col": panels[0, column], True: panels[0, 0]}
            shared = {"sharex": leaders.get(sharex), "sharey": leaders.get(sharey)}
            panel = panels[row, column] = self._panel(grid[row, column], **shared)
            if sharex in (True, "col") and row < nrows - 1:
                panel.tick_params(labelbottom=False)
            if sharey in (True, "row") and column:
                panel.tick_params(labelleft=False)
        return panels.squeeze()[()] if squeeze else panels

    def add_subplot(self, nrows: int = 1, ncols: int = 1, index: int = 1) -> Axes:
        return self._panel(self._grid(nrows, ncols)[index - 1])

    def legend(self, *entries: Any, **options: Any) -> Any:
        if not entries and "handles" not in options:
            pairs = (zip(*each.get_legend_handles_labels(), strict=True) for each in self.axes)
            found = {label: handle for pair in pairs for handle, label in pair}
            entries = list(found.values()), list(found)
        inside = {"loc": "best", "frameon": True, "ncols": 1 + len(entries and entries[0]) // 8}
        beside = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        options |= {"fontsize": "small"} | (inside if self._ax.axison else beside)
        return self._ax.legend(*entries, **options)

    def colorbar(self, image: Any, **options: Any) -> Any:
        options["ax"] = self._ax
        return self._ax.figure.colorbar(image, **options)

    def suptitle(self, text: str, **options: Any) -> None:
        self._ax.set_title(text, pad=None if self._ax.axison else 22, **options)

    def supxlabel(self, text: str, **options: Any) -> None:
        if self._caption is not None:
            self._caption.remove()
        lines = textwrap.fill(text, max(20, int(_LETTERS_PER_INCH * self._inches[0])))
        self._caption = self._beside(lines, (0.5, 0), (0, -4), ha="center", va="top", **options)

    def supylabel(self, text: str, **options: Any) -> None:
        self._beside(text, (0, 0.5), (-4, 0), ha="right", va="center", rotation=90, **options)

    def get_suptitle(self) -> str:
        return self._ax.get_title()

    def get_supxlabel(self) -> str:
        return "" if self._caption is None else self._caption.get_text()

    def get_figwidth(self) -> float:
        return float(self._inches[0])

    def set_size_inches(self, *size: float) -> None:
        """The user has chosen the size."""

    def _grid(
        self, nrows: int, ncols: int, sharex: Any = False, sharey: Any = False, **ratios: Any
    ) -> GridSpec:
        gaps = np.where([bool(sharey), bool(sharex)], _SHARED_GAP, _LABELLED_GAP)
        # A GridSpec measures gaps in panels.
        panel = (self._inches + gaps) / (ncols, nrows) - gaps
        wspace, hspace = gaps / np.maximum(panel, gaps)
        return GridSpec(nrows, ncols, None, 0, 0, 1, 1, wspace, hspace, **ratios)

    def _panel(self, cell: SubplotSpec, **shared: Any) -> Axes:
        if cell.get_geometry()[:2] == (1, 1):
            return self._ax
        self._ax.set_axis_off()
        place: Any = cell.get_position(self._ax.figure.figure)
        panel: Axes = self._ax.inset_axes(place.bounds, **shared)
        panel.set_subplotspec(cell)  # For `label_outer`.
        return panel

    def _beside(self, text: str, place: Any, points: Any, **options: Any) -> Annotation:
        def labelled_panels(renderer: Any) -> Bbox:
            boxes = [each.get_tightbbox(renderer, bbox_extra_artists=[]) for each in self.axes]
            return Bbox.union(boxes)

        return self._ax.annotate(text, place, points, labelled_panels, "offset points", **options)
