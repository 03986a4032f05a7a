"""The analyses of a `ClassMixture` that need its scores again."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from mixreg.arrays import Floats
from mixreg.errors import InputError
from mixreg.inference.lmr import Scored
from mixreg.inference.survey import Survey
from mixreg.mixture import information
from mixreg.mixture.choosing import Choice
from mixreg.mixture.model import Model

if TYPE_CHECKING:
    from mixreg.mixture.fitted import FittedClasses

_NANOSECONDS_UNASKED = 2e9


def fitted_model(fit: "FittedClasses") -> tuple[Model[Any], Floats, Survey]:
    """The chosen model on the rows that were fitted, its point, and how those were sampled."""
    model: Any
    model, point, *_ = fit._refittable()[0]
    if model.layout.n_free > information.MOST_PARAMETERS:
        raise InputError(f"This analysis takes at most {information.MOST_PARAMETERS:,} parameters.")
    return model, point, fit._survey().used() if fit.sampling_weights_ else Survey(model.weights)


def is_quick(model: Model[Any], count: int) -> bool:
    """Whether a summary can afford the information and scores of ``count`` such models."""
    size = model.layout.n_free
    return count * size * (2 * model.cost + size * len(model.rows) / 5) < _NANOSECONDS_UNASKED


def scored_fits(fit: "FittedClasses", rows: Any, refit: bool) -> Iterator[Scored]:
    """Each identified model of the search; with ``refit``, also those with a class fewer."""
    counts = {*fit.criteria_.index}
    counts |= {k - 1 for k in counts if k > 1 and refit}
    search = Choice(partial(fit._model, rows), replace(fit._settings(), n_replicates=0))
    for count in sorted(counts):
        model, points = search.build(count), []
        if fit.points_ is None or count not in fit.points_:
            points = [each.point for each in search.fits(range(count, count + refit))]
        elif fit.criteria_.at[count, "identified"]:
            points = [fit.points_[count]]
        for point in points:
            loglik, _, outputs = model.evaluate(point)
            near = model.uncertainty(point, outputs, observed=True)
            yield Scored(count, loglik, model.n_parameters, near.scores, near.inverse)
