"""Everything that can be said about one clustering without fitting it again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mixreg.abilities import describe
from mixreg.arrays import Floats, Ints
from mixreg.assessment import citations, indices
from mixreg.assessment.estimators import (
    clusters_of,
    distances_like,
    fitted_table,
    input_tag,
    numbers_of,
    own_distances,
    people_of,
    takes_distances,
)
from mixreg.assessment.posteriors import Certainty, model_means, uncertainty_of
from mixreg.assessment.profiles import Profiles, profiles
from mixreg.base import Estimator
from mixreg.class_names import Names, drawn_with, named_summary, names_of
from mixreg.data.inputs import numeric_values
from mixreg.data.sampling import sample_rows
from mixreg.distances.clusterer import PRECOMPUTED, MetricSetting, distances_of
from mixreg.distances.condensed import square
from mixreg.mixture.estimators.people import People
from mixreg.references import resolve
from mixreg.settings import choice
from mixreg.storage.z_scored import ZScored
from mixreg.summary import Summarised, Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Kaufman and Rousseeuw's reading of the mean silhouette.
_STRENGTHS = (
    (0.70, "well separated"),
    (0.50, "reasonably separated"),
    (0.25, "weakly separated: they touch or overlap"),
    (-np.inf, "hardly separated by distance"),
)
_ASSIGNED = {
    "Cluster means": "Means of the assigned rows",
    "Cluster standard deviations": "Standard deviations of the assigned rows",
}
_PLOTS = {
    "boxes": "mixreg.plots.profiles:draw_boxes",
    "shares": "mixreg.plots.profiles:draw_shares",
    "profile": "mixreg.plots.profiles:draw_profile",
    "map": "mixreg.plots.assessment:draw_map",
    "silhouette": "mixreg.plots.assessment:draw_silhouette",
}


@dataclass(repr=False)
class Assessment(Summarised):
    """What `assess` returns. A part that does not apply to the fit is None."""

    data: pd.DataFrame
    clusters: pd.Series
    scale: Floats | None = None
    """What the fit divided the columns by."""
    projection: Callable[[], pd.DataFrame] | None = None
    """The fit's own way to place the rows in two dimensions."""
    distances: Callable[[Ints], Floats] | None = None
    """The fit's own dissimilarities among some rows, unless they are the Euclidean ones."""
    model_means: Callable[[pd.DataFrame], pd.DataFrame | None] | None = None
    """A mixture's means of some columns, with intervals."""
    certainty: Certainty | None = None
    """A mixture's mean posteriors, by which its separation is judged."""
    profiles: Profiles | None = None
    silhouettes: pd.DataFrame | None = None
    """The cluster and silhouette width of each row that was measured."""
    calinski_harabasz: float | None = None
    cross_table: indices.CrossTable | None = None
    notes: list[str] = field(default_factory=list)
    class_names: Names = field(default_factory=dict)
    noun: str = "Cluster"
    """What the method calls one of its groups."""

    @property
    def silhouette(self) -> float | None:
        """The mean silhouette width."""
        return None if self.silhouettes is None else float(self.silhouettes["silhouette"].mean())

    def scalars(self) -> dict[str, float]:
        """The indices by name."""
        found = {"silhouette": self.silhouette, "calinski_harabasz": self.calinski_harabasz}
        if self.cross_table:
            found["adjusted_rand"] = self.cross_table.adjusted_rand
            found["errors"] = self.cross_table.errors
        return {name: value for name, value in found.items() if value is not None}

    def summary(self) -> Summary:
        summary = Summary("Assessment", notes=list(self.notes))
        if self.certainty is not None:
            summary.headline = f"The clusters are {self.certainty}."
            summary.facts["Expected share misplaced"] = self.certainty.error
            summary.methods = "Separation was judged by the posterior probabilities."
        elif self.silhouettes is not None and self.silhouette is not None:
            summary.headline = f"The clusters are {strength(self.silhouette)}."
            summary.facts["Mean silhouette"] = self.silhouette
            by_cluster = self.silhouettes.groupby("cluster")["silhouette"]
            summary.tables["Silhouette by cluster"] = pd.DataFrame(
                {"mean": by_cluster.mean(), "below 0": by_cluster.agg(lambda s: (s < 0).sum())}
            )
            summary.methods = "Separation was measured by silhouette widths (Rousseeuw 1987)."
            summary.references.append(citations.SILHOUETTE)
        if self.calinski_harabasz is not None and self.certainty is None:
            summary.facts["Calinski-Harabasz"] = self.calinski_harabasz
        if self.profiles:
            summary.extend(self.profiles.summary())
        if self.model_means is not None:  # They differ from the model's own.
            summary.tables = {_ASSIGNED.get(name, name): t for name, t in summary.tables.items()}
        if self.cross_table:
            summary.extend(self.cross_table.summary())
            summary.methods += (
                " Agreement with the known labels was measured by the adjusted Rand index "
                "(Hubert and Arabie 1985)."
            )
            summary.references.append(citations.ADJUSTED_RAND)
        return named_summary(summary, self.class_names)

    def plot_kinds(self) -> list[str]:
        """The plots that suit this clustering, the default first."""
        n_numeric = len(self.profiles.means) if self.profiles else 0
        has_map = n_numeric > 1 or self.distances is not None
        n_measured = len(self.profiles.measured) if self.profiles else 0
        has_shares = self.profiles is not None and not self.profiles.shares.empty
        suits = [n_measured > 0, has_shares, n_numeric > 1, has_map, self.silhouettes is not None]
        return [kind for kind, suitable in zip(_PLOTS, suits, strict=True) if suitable]

    def plot(
        self,
        kind: str | None = None,
        *,
        ax: "Axes | None" = None,
        figure: "Figure | None" = None,
        **options: Any,
    ) -> Any:
        """Draw one of `plot_kinds` on ``ax``, ``figure`` or a new figure, and return that."""
        from mixreg.plots.style import drawn

        kinds = self.plot_kinds()
        draw = resolve(_PLOTS[choice("kind", kind or next(iter(kinds), None), kinds)])
        with drawn_with(self.class_names):
            return drawn(lambda figure: draw(self, figure, **options), figure, ax)


def strength(mean_silhouette: float) -> str:
    """A mean silhouette in words."""
    words = next(words for least, words in _STRENGTHS if mean_silhouette > least)
    return f"{words} (mean silhouette {mean_silhouette:.2f})"


def assess(
    fit: Any,
    X: Any = None,
    *,
    labels: Any = None,
    sample_weight: Any = None,
    metric: MetricSetting | None = None,
) -> Assessment:
    """Profiles, silhouettes and Calinski-Harabasz of a fitted clusterer, against any ``labels``.

    ``X`` is the table that was fitted. mixreg's own estimators remember it. Silhouettes and the map
    use the fit's own metric, unless ``metric`` names another.
    """
    if takes_distances(fit) and np.ndim(X) == 1:
        X = square(distances_of(X, PRECOMPUTED))
    data = fitted_table(fit, X)
    return assess_clusters(fit, data, clusters_of(fit, data), labels, sample_weight, metric=metric)


def assess_clusters(
    fit: Any,
    data: pd.DataFrame,
    clusters: pd.Series,
    labels: Any,
    weights: Any,
    z_scored: ZScored | None = None,
    metric: MetricSetting | None = None,
) -> Assessment:
    """`assess`, also for a fit that saw the z-scores of ``data``."""
    fitted = data if z_scored is None else z_scored.z_scores(data)
    if (people := people_of(fit)) is not None and len(people.names) < len(data):
        return _assess_people(people, data, clusters, uncertainty_of(fit, fitted), labels)
    scale = None if z_scored is None else z_scored.scale.to_numpy()
    distances = _distances(fit, data, metric)
    if isinstance(fit, Estimator) and hasattr(fit, "used_columns_") and not takes_distances(fit):
        weights = fit.training_weights() if weights is None else weights
        scale = fit.scale_ if scale is None else scale[fit.used_columns_]
        if data.shape[1] > len(fit.used_columns_):
            data = data.iloc[:, fit.used_columns_]
    projection = fit.projection if "projection" in describe(fit).offers else None
    result = Assessment(data, clusters, scale, projection, distances)
    result.class_names = names_of(fit)
    if labels is not None:
        result.cross_table = indices.cross_table(labels, clusters, noise=0)
        if n_left := len(data) - result.cross_table.n_rows:
            result.notes.append(
                f"Rows with no label or cluster are not in the cross-table: {n_left:,}."
            )
    if not takes_distances(fit):
        result.profiles = profiles(_with_categories(fit, data), clusters, sample_weight=weights)
    if weights is not None and not np.isin(weights, (0, 1)).all():
        result.notes.append("The profiles use the weights; other assessments count each row once.")
    numbers = numbers_of(clusters)
    if np.count_nonzero(np.bincount(numbers)[1:]) > 1:
        notes = list(_measure_separation(fit, result, numbers))
        if (uncertainty := uncertainty_of(fit, fitted)) is not None:
            result.model_means = partial(model_means, fit, fitted)
            # With as many columns as rows, posteriors are 0 or 1 even in pure noise.
            if len(data) > data.shape[1]:
                result.certainty = Certainty.of(
                    uncertainty, numbers, "people" if people else "rows"
                )
        result.notes += notes if result.certainty is None else []
    return result


def _with_categories(fit: Any, data: pd.DataFrame) -> pd.DataFrame:
    """Numbers that the model takes for codes have shares, and no mean."""
    if not isinstance(fit, Estimator):
        return data.astype("category") if input_tag(fit, "categorical") else data
    return data.astype(
        dict.fromkeys(data.columns.intersection(fit.training_categories()), "category")
    )


def _assess_people(
    people: People, data: pd.DataFrame, clusters: pd.Series, uncertainty: Floats | None, labels: Any
) -> Assessment:
    """Each person counts once. Profiles and distances of their pooled rows would mislead."""
    firsts = np.unique(people.codes, return_index=True)[1]
    result = Assessment(people.first_values(data), clusters.iloc[firsts].set_axis(people.names))
    if labels is not None:
        known = indices.one_per_row(labels, len(data)).groupby(people.codes)
        if known.nunique().max() > 1:  # They describe the rows.
            result.cross_table = indices.cross_table(labels, clusters, noise=0)
        else:
            table = indices.cross_table(known.first(), result.clusters, noise=0)
            result.cross_table = replace(table, unit="people")
    numbers = numbers_of(result.clusters)
    if uncertainty is not None and np.count_nonzero(np.bincount(numbers)[1:]) > 1:
        result.certainty = Certainty.of(uncertainty[firsts], numbers, "people")
    return result


def _measure_separation(fit: Any, result: Assessment, numbers: Ints) -> Iterator[str]:
    """Fill in the indices, and yield what is to be said of the silhouettes."""
    data, usable = result.data, numbers > 0
    values, distances = _coordinates(result), result.distances
    if values is not None:
        complete = usable & ~np.isnan(values).any(axis=1)
        if 1 < np.count_nonzero(np.bincount(numbers[complete])) < complete.sum():
            kept: Any = slice(None) if complete.all() else complete
            result.calinski_harabasz = indices.variance_ratio(values[kept], numbers[kept])
        usable = usable if distances else complete
    rows = np.flatnonzero(usable)[sample_rows(int(usable.sum()), indices.SILHOUETTE_ROWS)]
    if len(np.unique(numbers[rows])) < 2:
        return
    if distances is not None:
        widths = indices.silhouette_widths(distances(rows), numbers[rows], "precomputed")
    elif values is not None:
        widths = indices.silhouette_widths(values[rows], numbers[rows])
        if getattr(fit, "metric_", getattr(fit, "metric", "euclidean")) != "euclidean":
            yield ("The silhouettes use Euclidean distances.")
    else:
        return
    result.silhouettes = pd.DataFrame(
        {"cluster": numbers[rows], "silhouette": widths}, data.index[rows]
    )
    if len(rows) < usable.sum():
        yield (f"Silhouettes are those of a random {len(rows):,} of {usable.sum():,} rows.")
    if not usable.all():
        yield (f"Noise and rows with gaps have no silhouette: {(~usable).sum():,}.")


def _coordinates(result: Assessment) -> Floats | None:
    """The rows in the units in which they were clustered, if they are all numbers."""
    if result.profiles is None or len(result.profiles.means) < result.data.shape[1]:
        return None
    values = numeric_values(result.data, allow_gaps=True)
    return values if result.scale is None else values / result.scale


def _distances(
    fit: Any, data: pd.DataFrame, metric: MetricSetting | None
) -> Callable[[Ints], Floats] | None:
    """The dissimilarities among some of the rows: by ``metric``, or the fit's own if it has any."""
    if metric is not None:
        source = distances_like(fit, data, metric)
        return lambda rows: square(source.take(rows))
    if not takes_distances(fit):
        return own_distances(fit)
    if data.shape[0] != data.shape[1] or (data.iloc[:1, 0] > 0).any():
        return None  # Similarities, or not a square table.

    def given(rows: Ints) -> Floats:
        among = data.iloc[rows, rows].to_numpy(np.float64, na_value=0.0)
        return np.asarray(np.maximum(among, among.T))  # One triangle may be blank.

    return given
