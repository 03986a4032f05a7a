"""Whether the data can identify a model, and how well it fits them."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mixreg.arrays import Floats
from mixreg.inference.survey import Survey
from mixreg.limits import require_memory
from mixreg.mixture.errors.information import CELLS_AT_ONCE
from mixreg.mixture.model import Model
from mixreg_lca.patterns import Patterns

if TYPE_CHECKING:
    from mixreg_lca.model import PackedModel


def residual_df(model: "PackedModel") -> int:
    """poLCA's degrees of freedom: min(rows, possible patterns − 1) − parameters."""
    rows = model.rows
    n_cells = math.prod(rows.sizes.tolist()) ** len(rows.answers)
    return int(min(round(rows.weights.sum()), n_cells - 1)) - model.n_parameters


def is_identified(model: "PackedModel") -> bool:
    """Whether each parameter changes the distribution of the answers in a way of its own.

    Counting is not enough: three classes on four binary items have a degree of freedom to spare
    and are not identified (Goodman 1974). So the scores must also have full rank at a random point.
    ``model`` has no covariates.
    """
    rows = model.rows
    if model.n_classes == 1:
        return True
    if residual_df(model) < 0:
        return False
    asked = rows.answers.max(axis=2) >= 0
    # Enough items always suffice (Allman, Matias and Rhodes 2009).
    if (model.variables.answers.max(axis=2) >= 0).sum(axis=1).min() > 2 * math.ceil(
        math.log2(model.n_classes)
    ):
        return True
    answers = np.where(asked, 0, -1).astype(np.int8)[..., None]
    return has_full_rank(model.on(Patterns(np.ones(1), np.empty((1, 0)), answers, rows.sizes)))


def has_full_rank(model: Model[Any]) -> bool:
    """Whether the scores have it at a random point, over random answers to the items that the
    one row of ``model`` has."""
    generator, layout = np.random.default_rng(0), model.layout
    n = 200 + 5 * layout.n_free
    require_memory(64 * n * layout.n_free, "Checking identification", "Fit fewer classes.")
    even = layout.from_roots(np.ones(len(layout.free)))
    point = layout.from_roots(np.sqrt(generator.uniform(0.05, 1, len(even))))
    probe = model.on(model.draw(even, model.rows.take(np.zeros(n, np.int64)), generator))
    scores = probe.scores(point, probe.rows, probe.evaluate(point)[2])
    return bool(np.linalg.matrix_rank(scores, rtol=1e-12) >= probe.n_parameters)


def pattern_statistics(rows: Patterns, row_logliks: Floats) -> dict[str, float]:
    """G² and X² over the complete rows, for distinct patterns without covariates."""
    complete = rows.answers.min(axis=(0, 1)) >= 0
    if not complete.any():
        return {"G2": math.nan, "X2": math.nan}
    observed = rows.weights[complete]
    log_ratios = np.log(observed / observed.sum()) - row_logliks[complete]
    with np.errstate(over="ignore"):
        # Σ (o − e)²/e over all cells, seen or not, is Σ o²/e − N.
        pearson = observed @ np.expm1(log_ratios)
    return {"G2": float(2 * observed @ log_ratios), "X2": float(pearson)}


def pair_residuals(
    rows: Patterns, profiles: Floats, posteriors: Floats, names: list[object], survey: Survey
) -> pd.DataFrame:
    """Pearson's X² of each pair of items' two-way table, the largest per degree of freedom first.

    ``rows`` has one wave, ``profiles`` is classes x categories and ``posteriors`` classes x rows.
    Under sampling weights X² is divided by the pair's design effect (Rao and Scott 1981).
    """
    n_categories, firsts = profiles.shape[1], rows.edges[:-1]
    require_memory(48 * n_categories**2, "Comparing all pairs of items", "Use fewer items.")
    observed = np.zeros((n_categories, n_categories))
    sizes = np.zeros((len(profiles), len(names), len(names)))  # Of those who answered both.
    step = max(256, CELLS_AT_ONCE // n_categories)
    for start in range(0, len(rows), step):
        part = rows.take(slice(start, start + step))
        given = part.indicators()[0] * np.sqrt(part.weights)
        observed += given @ given.T
        for size, members in zip(sizes, posteriors[:, start : start + step], strict=True):
            if part.answers.min() >= 0:
                size += members @ part.weights
            else:
                answered = (part.answers[0] >= 0) * np.sqrt(members * part.weights)
                size += answered @ answered.T
    expected = np.zeros(observed.shape)
    for size, profile in zip(sizes, profiles, strict=True):
        expected += size[np.ix_(rows.owners, rows.owners)] * np.outer(profile, profile)

    def by_pair(cells: Floats) -> Floats:
        terms = cells / np.maximum(expected, 1e-300)
        return np.asarray(np.add.reduceat(np.add.reduceat(terms, firsts), firsts, axis=1))

    pearson = by_pair((observed - expected) ** 2)
    if survey.sampling:
        actual, simple = map(by_pair, _cell_variances(rows, profiles, posteriors, survey))
        pearson *= np.divide(simple, actual, out=np.ones(actual.shape), where=actual > 0)
    free = np.add.reduceat(np.diag(observed) > 0, firsts, dtype=np.int64) - 1
    first, second = np.nonzero(np.triu(sizes.sum(axis=0) * np.outer(free, free) > 0, 1))
    items = pd.Index(names, tupleize_cols=False)
    table = pd.DataFrame(
        {"X2": pearson[first, second], "df": free[first] * free[second]},
        pd.MultiIndex.from_arrays([items[first], items[second]], names=["item", "other"]),
    )
    table["residual"] = table["X2"] / table["df"]
    return table.sort_values("residual", ascending=False, kind="stable")


def _cell_variances(
    rows: Patterns, profiles: Floats, posteriors: Floats, survey: Survey
) -> tuple[Floats, Floats]:
    """For each two categories, the variance of their product about the classes' probabilities,
    summed over the rows: under the design, and if the sample were a simple one."""
    size = profiles.shape[1]
    require_memory(48 * size * len(rows), "The pairs' design effects", "Use fewer items.")
    given, answered = rows.indicators()[0], rows.answers[0, rows.owners] >= 0
    actual, simple = np.zeros((2, size, size))
    for cell, later in enumerate(rows.edges[rows.owners + 1][: rows.edges[-2]]):
        own = posteriors * (given[cell] - profiles[:, cell, None]) * answered[cell]
        terms = (own.sum(axis=0) * given[later:] - profiles[:, later:].T @ own) * answered[later:]
        actual[cell, later:] = (survey.spread(terms.T) ** 2).sum(axis=0)
        simple[cell, later:] = terms**2 @ rows.weights
    return actual, simple
