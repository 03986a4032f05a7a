"""report.html: one page that needs no other file, no network and no script."""

from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

import mixreg
from mixreg.abilities import describe
from mixreg.assessment.estimators import fitted_table
from mixreg.class_names import label, names_of, unnamed
from mixreg.data.row_names import shown_names
from mixreg.errors import InputError
from mixreg.files import written_whole
from mixreg.plots.style import cluster_colour
from mixreg.report.digits import written
from mixreg.report.figures import Drawn, figures_of
from mixreg.report.outcome import Outcome, outcome_of
from mixreg.report.tables import MOST_COLUMNS, breakable, laid_out, table_of
from mixreg.summary import shown

MOST_MEMBERS = 500
MOST_CLUSTERS = 50
MEMBERSHIP = "Membership"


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
        outcome = outcome_of(unnamed(fit), fitted_table(fit, X), describe(fit).kind, labels=labels)
        outcome.name_classes(names_of(fit))
        write_page(draft, outcome, figures_of(outcome))


def write_page(path: Path, outcome: Outcome, figures: list[Drawn]) -> None:
    """The finding and the first figure, then the evidence, and last the lists of rows."""
    summary = outcome.summary
    tables = list(laid_out(summary, outcome.errors_of_means()))
    appendix = [
        table_of(title, table, None, {}, whole=False)
        for title, table in summary.appendix.items()
        if table.shape[1] <= MOST_COLUMNS
    ]
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(
        written=written, breakable=breakable, setting=_setting, colour=cluster_colour
    )
    template = files(__package__).joinpath("page.html").read_text("utf-8")
    page = environment.from_string(template).render(
        summary=summary,
        names=outcome.class_names,
        settings=outcome.settings,
        columns=outcome.values.get("columns", []),
        figures=figures,
        tables=[table for table in tables if table.title != MEMBERSHIP],
        listings=[table for table in tables if table.title == MEMBERSHIP],
        appendix=appendix,
        too_wide=[title for title in summary.appendix if title not in {t.title for t in appendix}],
        widths=sorted({block.width for table in tables + appendix for block in table.blocks}),
        members=_members(outcome),
        more_clusters=max(0, len(outcome.values.get("sizes", [])) - MOST_CLUSTERS),
        version=mixreg.__version__,
    )
    path.write_text(page, "utf-8")


def _members(outcome: Outcome) -> list[dict[str, Any]]:
    """Who is in each cluster: everyone in a small table, and otherwise the first few."""
    if "cluster" not in (rows := outcome.rows if outcome.people is None else outcome.people):
        return []
    names = shown_names(rows.index)
    most = MOST_MEMBERS if len(rows) <= MOST_MEMBERS else 20
    codes, found = pd.factorize(rows["cluster"], sort=True)
    groups = {n: np.flatnonzero(codes == code) for code, n in enumerate(found[:MOST_CLUSTERS])}
    return [
        {
            "label": label(number, outcome.class_names),
            "colour": cluster_colour(int(number)),
            "size": len(groups[number]),
            "names": names[groups[number][:most]],
        }
        for number in groups
    ]


def _setting(value: object) -> str:
    text = "default" if value is None else shown(value)
    return text if len(text) <= 200 else text[:199] + "…"
