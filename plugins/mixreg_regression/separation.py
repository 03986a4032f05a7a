"""Coefficients of a log or logit link that have no finite estimate."""

import numpy as np

from mixreg import InputError
from mixreg.arrays import Floats
from mixreg.mixture.choosing import Candidate
from mixreg.mixture.errors.information import Uncertainty
from mixreg.mixture.starts import maximise
from mixreg.words import listed
from mixreg_regression.formulas import INTERCEPT
from mixreg_regression.model import LEAST_DISPERSION, Regressions
from mixreg_regression.starts import pooled

_USELESS_ERROR = 30
"""On the scale of the link, for one standard deviation of a term."""


def refuse(model: Regressions, response: str, terms: list[str]) -> None:
    """Refuse rows that a single regression, ``model``, predicts with certainty."""
    rows = model.rows
    if not rows.y.any() or (rows.response.link == "logit" and (rows.y == rows.trials).all()):
        raise InputError(f"The response {response} has one outcome in all rows used. Check it.")
    if rows.response.link != "logit" or ((rows.y > 0) & (rows.y < rows.trials)).any():
        return
    point = maximise(model, pooled(model)[None], 2000, 1e-8).point
    if ((model.predictors(point, rows)[0][0] > 0) == (rows.y > 0)).all():
        # A term that is enough alone is the one to name.
        values = np.linalg.inv(model.whitening).T @ rows.x
        failures, successes = values[:, rows.y == 0], values[:, rows.y > 0]
        gaps = np.maximum(successes.min(1) - failures.max(1), failures.min(1) - successes.max(1))
        alone = np.compress(gaps > 1e-9 * np.abs(values).max(axis=1), terms).tolist()
        raise InputError(
            f"Complete separation: {listed(alone or [t for t in terms if t != INTERCEPT])} can "
            f"tell every success of {response} from every failure, so the coefficients have no "
            "finite estimate. Leave out a term that gives the response away."
        )


def mark(best: Candidate, found: Uncertainty, errors: Floats, terms: list[str]) -> list[str]:
    """Take the ``errors`` from estimates that ran off to a bound, and say which they are."""
    model, point, notes = best.model, best.maximum.point, []
    values, vectors = np.linalg.eigh(found.information)
    loose = model.layout.errors(point, vectors / np.maximum(np.abs(values), 1e-12) @ vectors.T)
    units = model.layout.errors(point, np.eye(len(values)))
    for number, places in enumerate(model.places, model.first + 1):
        own, dispersion = places[: len(terms)], places[len(terms) :]
        if (unbounded := loose[own] > _USELESS_ERROR * units[own]).any():
            errors[own[unbounded]] = np.nan
            notes.append(
                f"In class {number} the data do not bound {listed(np.compress(unbounded, terms))}, "
                "as under separation, or if a category has only zeros. These have no standard "
                "error, and their size means nothing."
            )
        if (point[dispersion] < 1000 * LEAST_DISPERSION).any():
            errors[dispersion] = np.nan
            notes.append(f"Class {number} has a dispersion of zero, so its counts are Poisson.")
    return notes
