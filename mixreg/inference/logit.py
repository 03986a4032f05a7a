"""The multinomial logit of class membership on covariates, against the first class."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mixreg.arrays import Bools, Floats
from mixreg.data.variables import category_codes, find_categories, holds_numbers, measurements
from mixreg.errors import InputError
from mixreg.inference.results import StepThree
from mixreg.inference.wald import interval_table, standard_errors, two_sided_p, wald_test

Levels: TypeAlias = dict[Any, list[Any] | None]
"""For each covariate its categories, the reference first, or None if it is a measurement."""

# A standard error of 30 on the log-odds, for one standard deviation, says nothing.
_USELESS_VARIANCE = 1e3


def covariate_levels(covariates: pd.DataFrame, rows: Bools) -> Levels:
    """How each covariate is coded, judged from ``rows``."""
    if not rows.any():
        raise InputError("No row has all the covariates. Leave out those with the most gaps.")
    levels: Levels = {}
    for name, column in covariates.items():
        levels[name] = found = None if holds_numbers(column) else find_categories(column, rows)
        if (column[rows].nunique() if found is None else len(found)) < 2:
            raise InputError(f"Covariate {name!r} has one value in all rows used. Leave it out.")
    return levels


def terms(levels: Levels) -> list[tuple[Any, str]]:
    """The covariate and the label of each column of the design, after the intercept."""
    return [
        (name, str(name) if found is None else f"{name}: {value}")
        for name, found in levels.items()
        for value in ([None] if found is None else found[1:])
    ]


def design_matrix(covariates: pd.DataFrame, levels: Levels, strict: bool = True) -> Floats:
    """n x S: an intercept, measurements, and indicators of categories. Gaps are NaN."""
    columns = [np.ones(len(covariates))]
    for (_, column), found in zip(covariates.items(), levels.values(), strict=True):
        if found is None:
            columns.append(measurements(column))
        else:
            codes = category_codes(column, found, strict)
            columns += [np.where(codes < 0, np.nan, codes == c) for c in range(1, len(found))]
    return np.column_stack(columns)


def whitener(design: Floats, weights: Floats, levels: Levels | None = None) -> Floats:
    """The S x S matrix T for which ``design @ T`` is orthonormal under the weights' mean.

    Fitting on that makes the result independent of the covariates' units and origins.
    """
    shares = weights / weights.sum()
    shift = np.eye(design.shape[1])
    shift[0, 1:] = -shares @ design[:, 1:]
    centred = design @ shift * np.sqrt(shares)[:, None]
    root = np.linalg.qr(centred, mode="r")
    own_part = np.zeros(design.shape[1])
    own_part[: len(root)] = np.abs(np.diag(root))
    if len(repeats := np.flatnonzero(own_part <= 1e-7 * np.linalg.norm(centred, axis=0))):
        term = terms(levels)[repeats[0] - 1][1] if levels else int(repeats[0])
        raise InputError(
            f"The covariate term {term!r} is determined by the ones "
            "before it, so its effect cannot be told from theirs. Leave it out."
        )
    return np.asarray(shift @ np.linalg.inv(root * np.sign(np.diag(root))[:, None]))


def class_priors(design: Floats, coefficients: Floats) -> Floats:
    """n x K probabilities from the (K − 1) x S ``coefficients``."""
    odds = np.zeros((len(coefficients) + 1, len(design)))
    odds[1:] = coefficients @ design.T
    odds = np.exp(odds - odds.max(axis=0))
    return np.asarray((odds / odds.sum(axis=0)).T)


def curvature(design: Floats, probabilities: Floats, weights: Floats) -> Floats:
    """Σ w p_r (δ_rs − p_s) x xᵀ over the rows, for the classes r and s after the first."""
    n, width = design.shape
    spread = (probabilities[:, 1:, None] * design[:, None, :]).reshape(n, -1)
    weighted = spread.T * weights
    total, own = -weighted @ spread, weighted @ design
    for start in range(0, len(total), width):
        total[start : start + width, start : start + width] += own[start : start + width]
    return np.asarray(total)


def undetermined(information: Floats, transform: Floats) -> Bools:
    """The coefficients that run off to infinity, as when a class is absent from a category.

    ``information`` is that of the coefficients of ``design @ transform``.
    """
    values, vectors = np.linalg.eigh(information)
    back = np.kron(np.eye(len(values) // len(transform)), transform)
    variances = (back @ vectors) ** 2 @ (1 / np.maximum(values, 1e-12))
    return np.asarray(variances > _USELESS_VARIANCE * (back**2).sum(axis=1))


def coefficient_tables(
    coefficients: Floats,
    covariance: Floats,
    transform: Floats,
    levels: Levels,
    unknown: Bools,
    df: float | None = None,
    survey_df: int | None = None,
) -> StepThree:
    """Log-odds in the covariates' own units, and a joint test of each covariate.

    The arguments belong to ``design @ transform``. Those ``unknown`` get no estimate.
    With ``df``, each coefficient is referred to Student's t. ``survey_df`` also serves the tests.
    """
    df = survey_df or df
    back = np.kron(np.eye(len(coefficients)), transform)
    estimates, covariance = back @ coefficients.ravel(), back @ covariance @ back.T
    estimates[unknown] = covariance[unknown] = np.nan
    errors = standard_errors(covariance)
    owners, labels = zip((None, "(intercept)"), *terms(levels), strict=True)
    classes = range(2, len(coefficients) + 2)
    index = pd.MultiIndex.from_product([classes, labels], names=["class", "term"])
    table = interval_table(estimates, errors, index, df)
    table["p"] = two_sided_p(estimates, errors, df)
    with np.errstate(over="ignore"):
        table["odds_ratio"] = np.exp(estimates)
    tests = []
    for name in levels:
        own = np.tile([owner == name for owner in owners], len(coefficients))
        tests.append(wald_test(estimates[own], covariance[np.ix_(own, own)], survey_df))
    covariance[:, unknown] = np.nan
    joint = pd.DataFrame(tests, pd.Index(list(levels), name="covariate"))
    notes = undetermined_notes(table) if unknown.any() else []
    return StepThree(table, joint, notes, pd.DataFrame(covariance, index, index), df=df)


def undetermined_notes(table: pd.DataFrame) -> list[str]:
    """What to say if a table of coefficients lacks standard errors."""
    names = table.index[table["se"].isna()].get_level_values("term").unique()
    if names.empty:
        return []
    return [
        f"The data do not bound some effects of {', '.join(names)}, as when a class is absent "
        "from a category. They have no estimate."
    ]
