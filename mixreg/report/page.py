"""report.html: one page that needs no other file, no network and no script."""

from collections.abc import Iterator
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup

import mixreg
from mixreg.abilities import describe
from mixreg.assessment.estimators import fitted_table
from mixreg.data.row_names import shown_names
from mixreg.errors import InputError
from mixreg.files import written_whole
from mixreg.notices import notice
from mixreg.plots.style import cluster_colour
from mixreg.report.figures import figure_markup
from mixreg.report.outcome import Outcome, outcome_of
from mixreg.summary import shown

MOST_MEMBERS = 500
MOST_CLUSTERS = 50
MOST_TABLE_ROWS = 200
MOST_COLUMNS = 40


def write_report(
    fit: Any,
    path: str | PathLike[str],
    X: Any = None,
    *,
    labels: Any = None,
    overwrite: bool = False,
) -> None:
    """Write the report of a fitted estimator. ``X`` and ``labels`` are as for `mixreg.assess`."""
    if Path(path).expanduser().exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or pass overwrite=True.")
    with written_whole(path) as draft:
        write_page(draft, outcome_of(fit, fitted_table(fit, X), describe(fit).kind, labels=labels))


def write_page(path: Path, outcome: Outcome) -> None:
    """Draw the plots and write the page."""
    figures = list(_figures(outcome))
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(shown=shown, table=_table, setting=_setting)
    template = files(__package__).joinpath("page.html").read_text("utf-8")
    page = environment.from_string(template).render(
        summary=outcome.summary,
        settings=outcome.settings,
        columns=outcome.values.get("columns", []),
        figures=figures,
        members=_members(outcome.rows),
        more_clusters=max(0, len(outcome.values.get("sizes", [])) - MOST_CLUSTERS),
        version=mixreg.__version__,
    )
    path.write_text(page, "utf-8")


def _figures(outcome: Outcome) -> Iterator[dict[str, Any]]:
    for number, plot in enumerate(outcome.plots):
        try:
            markup, inches = figure_markup(plot, str(number))
        except Exception as error:  # A fault in one plot must not cost a long fit its results.
            problem = (
                f"The plot {plot.title!r} could not be drawn ({type(error).__name__}: {error})."
            )
            outcome.summary.notes.append(problem)
            notice(problem)
        else:
            yield {"plot": plot, "markup": markup, "inches": inches}


def _members(rows: pd.DataFrame) -> list[dict[str, Any]]:
    """Who is in each cluster: everyone in a small table, and otherwise the first few."""
    if "cluster" not in rows:
        return []
    names = shown_names(rows.index)
    most = MOST_MEMBERS if len(rows) <= MOST_MEMBERS else 20
    codes, found = pd.factorize(rows["cluster"], sort=True)
    groups = {n: np.flatnonzero(codes == code) for code, n in enumerate(found[:MOST_CLUSTERS])}
    return [
        {
            "number": number or "noise",
            "colour": cluster_colour(int(number)),
            "size": len(groups[number]),
            "names": names[groups[number][:most]],
        }
        for number in groups
    ]


def _table(table: pd.DataFrame, whole: bool) -> Markup:
    """pandas escapes the cells and headings."""
    if table.columns.names == [None] and table.index.nlevels == 1:
        table = table.rename_axis(table.index.names, axis=1).rename_axis(None)  # One heading row.
    with pd.option_context("display.max_colwidth", None):
        return Markup(
            table.to_html(
                float_format=_rounded,
                na_rep="",
                max_rows=None if whole else MOST_TABLE_ROWS,
                max_cols=None if whole else MOST_COLUMNS,
                show_dimensions=not whole
                and (len(table) > MOST_TABLE_ROWS or table.shape[1] > MOST_COLUMNS),
                border=0,
            )
        )


def _rounded(value: float) -> str:
    return f"{value:.2f}" if 100 <= abs(value) < 1e9 else f"{value:.4g}"


def _setting(value: object) -> str:
    text = "default" if value is None else shown(value)
    return text if len(text) <= 200 else text[:199] + "…"
