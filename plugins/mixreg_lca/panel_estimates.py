"""A latent transition model's estimates: their tables, and the names of a point's entries."""

from itertools import permutations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mixreg.arrays import Floats
from mixreg.inference import StepThree, logit
from mixreg.inference.wald import standard_errors, wald_test
from mixreg.mixture.errors.information import Uncertainty
from mixreg.mixture.estimators import measurement
from mixreg.mixture.estimators.fitted import Label

if TYPE_CHECKING:
    from mixreg_lca.latent_transition import LatentTransition


def keep(fit: "LatentTransition", model: Any, found: Uncertainty | None) -> None:
    """The chain, the items' probabilities and any coefficients."""
    point, classes = fit.parameters_, fit._class_numbers()
    waves = pd.Index(fit.waves_, name="wave")
    fit.weights_, fit.transitions_ = map(np.array, model.chain(point))
    fit.prevalences_ = pd.DataFrame(model.prevalences(point), waves, classes)
    fit.transition_coefficients_ = fit.transition_tests_ = fit.group_transitions_ = None
    if fit.covariate_columns_:
        _keep_covariates(fit, model, found)
    else:
        point, fit.parameter_errors_ = map(model.reported, (point, fit.parameter_errors_))
    errors = fit.parameter_errors_
    fit.weight_errors_, fit.transition_errors_ = map(np.array, fit._plain_model().chain(errors))
    places = {label: place for place, label in enumerate(fit._labels())}
    at = [places.get(label, -1) for when in _whens(fit) for label in fit._item_labels(when)]
    index = classes if fit.equal_items else pd.MultiIndex.from_product([waves, classes])
    fit._keep_items(np.append(point, np.nan)[at], index, np.append(errors, np.nan)[at])


def labels(fit: "LatentTransition", steps: list[str]) -> list[Label]:
    """Those of a point without covariates, which has a matrix for each of ``steps``."""
    classes = fit._class_numbers()
    if fit.codings_ is None:
        own = [label for when in _whens(fit) for label in fit._item_labels(when)]
    else:
        own = [
            (k, item, name + when)
            for when, blocks in zip(_whens(fit), fit._blocks(), strict=True)
            for block in blocks
            for k in classes
            for item, name in block.names
        ]
    moves = [(j, step, f"to class {k}") for step in steps for j in classes for k in classes]
    return [*own, *fit._share_labels(), *moves]


def limits(fit: "LatentTransition") -> dict[int, str]:
    """The places of the blocks' parameters that ran to a limit, each with the reason."""
    model, lost = fit._plain_model(), dict[int, str]()
    shares = fit.prevalences_.to_numpy().reshape(len(model.blocks), -1, fit.n_components_).sum(1)
    for blocks, places, own in zip(model.blocks, model.item_places, shares, strict=True):
        placed = zip(blocks, places, strict=True)
        lost |= measurement.limits(placed, fit.parameters_, own * fit.n_used_)
    return lost


def _whens(fit: "LatentTransition") -> list[str]:
    return [""] if fit.equal_items else [f" at wave {wave}" for wave in fit.waves_]


def _keep_covariates(fit: "LatentTransition", model: Any, found: Uncertainty | None) -> None:
    """The coefficients, and the errors of the mean chain."""
    n_items, size, free = model.n_item_entries, len(fit._plain_point()), model.layout.free
    errors = np.full(size, np.nan) if found is None else standard_errors(found.of_estimates())
    fit.parameter_errors_ = np.append(fit.parameter_errors_[:n_items], errors[n_items:size])
    if fit.n_components_ == 1:
        fit.notes_.append("With one class, covariates have nothing to explain.")
    for part, coefficients in enumerate(model.coefficients(fit.parameters_)):
        if not (count := coefficients.size):
            continue
        own, whitener = free[model.places[part]], fit.whiteners_[part]
        covariance, unknown = np.full((count, count), np.nan), np.zeros(count, bool)
        if found is not None:
            block = np.ix_(own[own >= 0], own[own >= 0])
            covariance = found.covariance[block]
            unknown = logit.undetermined(found.information[block], whitener)
        if part == 0:
            fit._tabulate(coefficients, covariance, whitener, unknown)
        else:
            levels, df = fit.transition_levels_ or {}, fit.survey_df_
            arguments = coefficients, covariance, whitener, levels, unknown, df, df
            _keep_moves(fit, logit.coefficient_tables(*arguments), levels)


def _keep_moves(fit: "LatentTransition", found: StepThree, levels: logit.Levels) -> None:
    """The log-odds against staying, and joint tests of the effects that have a standard error."""
    table, covariance = found.estimates, np.asarray(found.covariance)
    pairs = [*permutations(fit._class_numbers(), 2)]
    moves = [(step, *pair) for step in fit._steps(fit.equal_transitions) for pair in pairs]
    owners = [None, *(owner for owner, _ in logit.terms(levels))] * len(moves)
    estimates: Floats = table["estimate"].to_numpy()
    tests = []
    for name in levels:
        own = np.array([owner == name for owner in owners]) & table["se"].notna().to_numpy()
        tests.append(wald_test(estimates[own], covariance[np.ix_(own, own)], fit.survey_df_))
    rows = [(*moves[number - 2], term) for number, term in table.index]
    index = pd.MultiIndex.from_tuples(rows, names=["waves", "from", "to", "term"])
    fit.transition_coefficients_ = table.set_axis(index)
    fit.transition_tests_ = pd.DataFrame(tests, found.tests.index)
    fit.notes_ += found.notes
