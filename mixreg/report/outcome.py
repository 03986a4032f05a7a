"""Everything there is to show about a fit, gathered in the same way for any estimator."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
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
    people_of,
    settings_of,
)
from mixreg.assessment.overview import Assessment, assess_clusters
from mixreg.base import STANDARDISED, Estimator
from mixreg.class_names import Names, named_rows, named_summary
from mixreg.classification.classifier import Classifier, basic_predictions
from mixreg.data.missing_codes import keep_missing_codes
from mixreg.data.sampling import sample_rows
from mixreg.references import resolve
from mixreg.report.rows import beside_clusters
from mixreg.storage.z_scored import ZScored, estimator_of
from mixreg.summary import Summary
from mixreg.words import counted

_ROWS_FOR_SPREADS = 2000
_PAIRS, _MOST_IN_PAIRS = {"clusters", "classification", "modes"}, 4
_TITLES = {"bic": "BIC", "icl": "ICL"}
_ASSESSMENT_PLOTS = {
    "boxes": ("Box plots", "Each box holds the middle half of a group; its line is the median."),
    "shares": (
        "Shares of each category",
        "Each bar divides the rows that were assigned to a group.",
    ),
    "profile": ("Profiles", "The groups differ most where their lines are far apart."),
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
    people: pd.DataFrame | None = None
    """Where classes are of people, each one's ``cluster``. Sizes and members are then theirs."""
    data: pd.DataFrame = field(default_factory=pd.DataFrame)
    class_names: Names = field(default_factory=dict)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """What the fit says about each row. For a classifier that is work, done only for files."""
        return self.gather_rows()

    def name_classes(self, names: Names) -> None:
        """The last step, once the summary and the rows are complete."""
        if names:
            self.class_names, self.values["class_names"] = names, list(names.values())
            self.summary = named_summary(self.summary, names)
            self.rows = named_rows(self.rows, names)

    def errors_of_means(self) -> dict[Any, float]:
        """The standard error of each variable's mean, which says how many digits it deserves."""
        sample = self.data.iloc[sample_rows(len(self.data), _ROWS_FOR_SPREADS)]
        return dict((sample.select_dtypes("number").std() / np.sqrt(len(self.data))).items())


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
    fitted = model.z_scores(data) if on_z_scores else data
    rows = partial(_own_rows, fit, fitted, kind)
    outcome = Outcome(summary, rows, values, settings_of(fit), _own_plots(fit), data=data)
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
        _add_clusters(outcome, fit, fitted)
        scaled = model if on_z_scores else None
        assessment = assess_clusters(fit, data, outcome.rows["cluster"], labels, weights, scaled)
        summary.extend(_in_its_own_words(assessment, fit, summary))
        values.update({**assessment.scalars(), **scalars})
        outcome.plots += _assessment_plots(fit, assessment)
        # Pairs of the first few columns may miss those that separate the clusters.
        if _PAIRS & set(_plot_kinds(fit)[:1]) and data.shape[1] > _MOST_IN_PAIRS:
            outcome.plots.sort(key=lambda plot: plot.title != _ASSESSMENT_PLOTS["map"][0])
    return outcome


def _in_its_own_words(assessment: Assessment, fit: Any, own: Summary) -> Summary:
    """The assessment's summary, as it suits the method whose ``own`` it is to join."""
    if "Classes" in own.facts:
        assessment.noun = "Class"
    if _is_regression(fit) and (profiles := assessment.profiles):
        unranked = replace(profiles, separation=profiles.separation[:0])
        assessment = replace(assessment, profiles=unranked)
    assessed = assessment.summary()
    if input_tag(fit, "categorical") and isinstance(fit, Estimator):
        assessed.tables.pop("Shares of each cluster", None)  # The model has better estimates.
    if own.facts.get("Modes") != own.facts.get("Components") and describe(fit).covariance_models:
        assessed.headline = assessed.headline.replace("The clusters", "The components")
    elif assessment.noun == "Class":
        assessed.headline = assessed.headline.replace("The clusters", "The classes")
        for table in assessed.tables.values():
            if table.columns.name == "cluster":
                table.columns = table.columns.rename("class")
    return assessed


def _is_regression(fit: Any) -> bool:
    """Such classes differ in how the columns are related, which their means do not show."""
    return "formula" in settings_of(fit)


def _own_rows(fit: Any, fitted: pd.DataFrame, kind: str) -> pd.DataFrame:
    if not isinstance(fit, Estimator):
        return basic_predictions(fit, fitted) if kind == "classifier" else fitted.iloc[:, :0]
    rows: pd.DataFrame = fit.row_results()
    if groups_columns(fit):
        return rows
    rows = on_rows(rows, fitted.index)
    return _with_probabilities(rows, fit, fitted) if kind == "density" else rows


def _with_probabilities(rows: pd.DataFrame, fit: Any, fitted: pd.DataFrame) -> pd.DataFrame:
    """Those of ``posteriors_`` or ``predict_proba``, unless the fit has given its own."""
    if "cluster" not in rows or any(str(name).startswith("probability_") for name in rows):
        return rows
    shares = getattr(fit, "posteriors_", None)
    if np.ndim(shares) != 2 or np.shape(shares)[0] != len(rows):  # type: ignore[arg-type]
        if not hasattr(fit, "predict_proba"):
            own = getattr(fit, "probabilities_", None)  # HDBSCAN's, of the row's own cluster.
            return rows.assign(probability=own) if np.shape(own) == (len(rows),) else rows  # type: ignore[arg-type]
        with keep_missing_codes():  # The fit has accepted these values.
            shares = fit.predict_proba(fitted)
    return beside_clusters(rows, fit, shares)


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
    outcome.rows = _with_probabilities(outcome.rows, fit, fitted)
    if (people := people_of(fit)) is not None and len(people.names) < len(clusters):
        outcome.people = people.first_values(clusters.to_frame("cluster"))
        clusters = outcome.people["cluster"]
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
    scattered = own & _PAIRS and assessment.data.shape[1] <= 2
    if scattered or "projection" in own:
        drawn.add("map")
    if input_tag(fit, "categorical") and "profiles" in own:
        drawn.add("shares")  # It draws the model's own.
    if _is_regression(fit):
        drawn |= {"profile", "map"}
    if assessment.certainty is not None:
        drawn.add("silhouette")
    return [
        Plot(title, partial(assessment.plot, kind), caption)
        for kind, (title, caption) in _ASSESSMENT_PLOTS.items()
        if kind in assessment.plot_kinds() and kind not in drawn
    ]
