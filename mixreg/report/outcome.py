"""Everything there is to show about a fit, gathered in the same way for any estimator."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from mixreg.abilities import describe
from mixreg.assessment.estimators import (
    clusters_of,
    groups_columns,
    input_tag,
    on_rows,
    settings_of,
)
from mixreg.assessment.overview import Assessment, assess_clusters
from mixreg.assessment.posteriors import uncertainty_of
from mixreg.base import STANDARDISED, Estimator
from mixreg.classification.classifier import Classifier
from mixreg.references import resolve
from mixreg.storage.z_scored import ZScored, estimator_of
from mixreg.summary import Summary
from mixreg.words import counted

_TITLES = {"bic": "BIC", "icl": "ICL"}
_ASSESSMENT_PLOTS = {
    "boxes": ("Box plots", "Each box holds the middle half of a cluster; its line is the median."),
    "profile": ("Profiles", "The clusters differ most where their lines are far apart."),
    "map": ("The clusters in two dimensions", ""),
    "silhouette": (
        "Silhouettes",
        "Near 1, a row is well placed. Below 0, another cluster is nearer.",
    ),
}


@dataclass
class Plot:
    """A plot that has not been drawn yet."""

    title: str
    draw: Callable[..., object]
    """Takes the keyword ``figure``."""
    caption: str = ""


@dataclass
class Outcome:
    """A result, for printing, JSON, clusters.csv and the report."""

    summary: Summary
    gather_rows: Callable[[], pd.DataFrame]
    values: dict[str, Any]
    """What --json prints."""
    settings: dict[str, Any] = field(default_factory=dict)
    plots: list[Plot] = field(default_factory=list)
    of_columns: bool = False
    """Whether `rows` has a line for each column of the data, and not for each row."""

    @cached_property
    def rows(self) -> pd.DataFrame:
        """What the fit says about each row. For a classifier that is work, done only for files."""
        return self.gather_rows()


def drawing(reference: str, subject: Any) -> Callable[..., object]:
    """A `Plot.draw` for ``draw(subject, figure)``, which is imported only if it is called."""
    return lambda figure: resolve(reference)(subject, figure)


def outcome_of(
    model: Any,
    data: pd.DataFrame,
    kind: str,
    *,
    labels: Any = None,
    weights: Any = None,
) -> Outcome:
    """Describe a fit to ``data``, which may be `ZScored`. ``kind`` is as in `mixreg.Method`."""
    fit, on_z_scores = estimator_of(model), isinstance(model, ZScored)
    used = getattr(fit, "data_", None)
    columns = used.columns if isinstance(used, pd.DataFrame) and used.size else data.columns
    scalars = {
        name[:-1]: value
        for name, value in vars(fit).items()
        if name.endswith("_") and not name.startswith("_") and np.isscalar(value)
    }
    values: dict[str, Any] = dict(scalars)
    values |= {"n_rows": len(data), "columns": list(map(str, columns)), "sizes": []}
    summary = _own_summary(fit, data, scalars)
    outcome = Outcome(
        summary, partial(_own_rows, fit, data), values, settings_of(fit), _own_plots(fit)
    )
    if on_z_scores:
        summary.notes.append(STANDARDISED)
        summary.methods = f"The variables were standardised to z-scores. {summary.methods}"
    if kind == "classifier":
        if isinstance(fit, Classifier):
            values["sizes"] = list(fit.class_sizes_)
        else:
            values["sizes"] = list(pd.Series(labels).value_counts().sort_index())
    elif groups_columns(fit):
        outcome.of_columns = True
        values["sizes"] = outcome.rows["cluster"].value_counts(sort=False).tolist()
    elif kind == "clusterer":
        _add_clusters(outcome, fit, model.z_scores(data) if on_z_scores else data)
        scaled = model if on_z_scores else None
        assessment = assess_clusters(fit, data, outcome.rows["cluster"], labels, weights, scaled)
        assessed = assessment.summary()
        if input_tag(fit, "categorical") and isinstance(fit, Estimator):
            assessed.tables.pop("Shares of each cluster", None)  # The model has better estimates.
        share_modes = summary.facts.get("Modes") != summary.facts.get("Components")
        if share_modes and describe(fit).covariance_models:
            assessed.headline = assessed.headline.replace("The clusters", "The components")
        summary.extend(assessed)
        values.update({**assessment.scalars(), **scalars})
        outcome.plots += _assessment_plots(fit, assessment)
    return outcome


def _own_rows(fit: Any, data: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(fit, Estimator):
        return pd.DataFrame(index=data.index)
    rows: pd.DataFrame = fit.row_results()
    return rows if groups_columns(fit) else on_rows(rows, data.index)


def _own_summary(fit: Any, data: pd.DataFrame, scalars: dict[str, Any]) -> Summary:
    name = type(fit).__name__
    if isinstance(fit, Estimator):
        summary = fit.summary()
    else:
        facts = {"Rows": len(data), "Columns": data.shape[1], **scalars}
        summary = Summary(name, facts={k: v for k, v in facts.items() if k != "n_features_in"})
    if not summary.methods:
        rows, columns = data.shape
        summary.methods = f"{name} was fitted to {rows:,} observations of {columns} variables."
    return summary


def _add_clusters(outcome: Outcome, fit: Any, fitted: pd.DataFrame) -> None:
    clusters, summary = clusters_of(fit, fitted), outcome.summary
    outcome.rows["cluster"] = clusters.array
    outcome.rows = outcome.rows[["cluster", *outcome.rows.columns.drop("cluster")]]
    if "uncertainty" not in outcome.rows and (doubt := uncertainty_of(fit, fitted)) is not None:
        outcome.rows["uncertainty"] = doubt
    sizes = clusters.value_counts(sort=False).rename("rows")
    real = sizes.drop(0, errors="ignore")
    outcome.values["sizes"] = real.tolist()
    if len(real) < len(sizes):
        outcome.values["n_noise"] = int(sizes.loc[0])
    if not summary.tables:
        summary.tables["Clusters"] = sizes.to_frame()
    if not summary.headline:
        noise = f", and left {sizes.loc[0]:,} as noise" if len(real) < len(sizes) else ""
        found = f"{counted(len(real), 'cluster')} in {counted(len(clusters), 'row')}"
        summary.headline = f"{summary.title} found {found}{noise}."


def _plot_kinds(fit: Any) -> list[str]:
    """The plots that the fit draws itself."""
    return fit.plot_kinds() if isinstance(fit, Estimator) else []


def _own_plots(fit: Any) -> list[Plot]:
    return [
        Plot(_TITLES.get(kind, kind.replace("_", " ").capitalize()), partial(fit.plot, kind))
        for kind in _plot_kinds(fit)
    ]


def _assessment_plots(fit: Any, assessment: Assessment) -> list[Plot]:
    """Those that the estimator does not draw in its own way."""
    own = set(_plot_kinds(fit))
    drawn = {kind.removesuffix("s") for kind in own} | own
    scattered = own & {"clusters", "classification"} and assessment.data.shape[1] <= 2
    if scattered or "projection" in own:
        drawn.add("map")
    if assessment.certainty is not None:
        drawn.add("silhouette")
    return [
        Plot(title, partial(assessment.plot, kind), caption)
        for kind, (title, caption) in _ASSESSMENT_PLOTS.items()
        if kind in assessment.plot_kinds() and kind not in drawn
    ]
