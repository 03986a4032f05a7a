"""`Mclust` as the object of R's mclust, and back."""

from typing import Any

import numpy as np
import pandas as pd

from mixreg import InputError
from mixreg.arrays import Floats
from mixreg.data.row_names import shown_names
from mixreg.notices import notice
from mixreg.r_bridge import adopt_columns, data_call, numbers, scaling_attributes
from mixreg.r_objects import Call, RObject, named, row_names, strings
from mixreg_gmm.covariance.models import R_MODELS, SINGLE_NORMALS
from mixreg_gmm.estimator import Mclust
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.r.starts import initialization
from mixreg_gmm.state import EPSILON, TAU, Parameters

_NO_LIMIT = 2**31 - 1
_ONLY_NOISE = "This fit has noise and no component, so there is no mixture to convert."


def to_r(fit: Mclust) -> RObject:
    model, g = fit.model_name_, fit.n_components_
    if not g:
        raise InputError(_ONLY_NOISE)
    if model not in R_MODELS and model not in SINGLE_NORMALS:
        raise InputError(f"R's mclust has no covariance model {model}, so it has no such object.")
    complete = fit.data_.notna().all(axis=1).to_numpy()
    if not complete.all():
        notice(f"R's object holds only the {complete.sum():,} rows without gaps.")
    if fit.sample_weight_ is not None:
        notice("R's object holds each row once; its estimates and criteria are the weighted ones.")
    table = fit.data_[complete]
    values, columns = fit.to_model_units(table.to_numpy(np.float64)), table.columns
    rows = row_names(fit.data_.index if complete.all() else shown_names(fit.data_.index)[complete])
    n, d = values.shape
    volume = fit.noise_volume_
    means = (
        named(fit.means_.T, columns, None) if d > 1 else named(fit.means_[:, 0], range(1, g + 1))
    )
    proportions = (
        fit.weights_ if volume is None else np.append(fit.weights_, fit.noise_weight_ or 0)
    )
    posteriors = Strips(np.array(values, order="C")).evaluate(fit.mixture(), fit.n_jobs).posteriors
    entries = {
        "call": Call("Mclust", {"data": data_call(fit)}),
        "data": named(values, rows, columns),
        "modelName": model,
        "n": n,
        "d": d,
        "G": g,
        "BIC": _bic_table(fit, n, initialization(fit, values, complete)),
        "loglik": fit.loglik_,
        "df": float(fit.n_parameters_),
        "bic": fit.bic_,
        "icl": fit.icl_,
        "hypvol": volume or np.nan,
        "parameters": {
            "pro": proportions,
            "mean": means,
            "variance": _variance(model, fit.covariances_, columns),
            "Vinv": None if volume is None else 1 / volume,
        },
        "z": named(posteriors[:, : len(proportions)], rows, None),
        "classification": named(fit.labels_[complete] + 1.0, rows),
        "uncertainty": named(fit.uncertainty_[complete], rows),
    }
    return RObject(entries, {"class": "Mclust", **scaling_attributes(fit)})


def from_r(source: RObject) -> Mclust:
    """R's object holds no start or count of iterations, and ICL for the chosen fit only."""
    n, d, g = (int(source[name].item()) for name in ("n", "d", "G"))
    if not g:
        raise InputError(_ONLY_NOISE)
    table, parameters = source.part("BIC"), source.part("parameters")
    counts = pd.Index([int(name) for name in table.names(0) or ()], name="G")
    control = RObject(table.attribute("control"))
    volume = float(source["hypvol"].item())
    fit = Mclust(
        counts.tolist(),
        table.names(1),
        tol=float(control["tol"][0]),
        prior=table.attribute("prior") is not None,
        noise=not np.isnan(volume),
        equal_proportions=bool(control["equalPro"].item()),
        standardize=source.attribute("scaled:scale") is not None,
        r_compat=True,
    )
    # R names a lone column after the expression that held it, such as x[, 3].
    data = source.part("data")
    adopt_columns(fit, source, data.names(1) if d > 1 else None, numbers(data.value, n, d))
    if (rows := data.names(0)) is not None:
        fit.data_ = fit.data_.set_axis(rows)
    fit.model_name_, fit.n_components_ = str(source["modelName"].item()), g
    model = R_MODELS[fit.model_name_.replace("X", "E")]
    fit.structure_, fit.model_description_ = model.structure, model.description
    fit.loglik_, fit.bic_, fit.icl_ = (float(source[k].item()) for k in ("loglik", "bic", "icl"))
    fit.n_parameters_, fit.n_observations_, fit.n_incomplete_ = int(source["df"].item()), n, 0
    fit.bic_table_ = pd.DataFrame(table.value, counts, table.names(1))
    fit.icl_table_ = fit.bic_table_.where(fit.bic_table_ == fit.bic_) - fit.bic_ + fit.icl_
    gaps = zip(*np.nonzero(np.isnan(table.value)), strict=True)
    fit.failures_ = {(counts[i], fit.bic_table_.columns[j]): "no fit in R" for i, j in gaps}
    fit.n_iter_, fit.converged_, fit.differences_ = 0, True, []
    fit.analyses_, fit.analysis_notes_, fit.sampling_weights_ = {}, [], False
    fit.start_moments_, fit.smallest_start_groups_, fit.ridged_ = (), {}, False
    fit.maxima_ = pd.DataFrame({"loglik": [fit.loglik_], "starts": [1]})
    proportions = numbers(parameters["pro"], g + bool(fit.noise))
    fit.weights_, fit.means_ = proportions[:g], numbers(parameters["mean"], d, g).T.copy()
    fit.noise_weight_ = float(proportions[g]) if fit.noise else None
    fit.noise_volume_ = volume if fit.noise else None
    variance = parameters.part("variance")
    sigma = variance["sigma"] if d > 1 else np.broadcast_to(variance["sigmasq"].ravel(), g)
    fit.covariances_ = numbers(sigma, d, d, g).T.copy()
    fit.uncertainty_ = numbers(source["uncertainty"], n)
    fit.set_labels(numbers(source["classification"], n).astype(np.int64) - 1, g)
    winner = {"model": model.name, "loglik": fit.loglik_, "n_parameters": fit.n_parameters_}
    fit.best_by_count_ = {
        g: winner | dict(zip(Parameters._fields[:3], fit.mixture(), strict=False))
    }
    return fit


def _bic_table(fit: Mclust, n: int, start: dict[str, Any]) -> RObject:
    table = fit.bic_table_[[name for name in fit.bic_table_ if name in R_MODELS]]
    labelled = named(table.to_numpy(), table.index, table.columns)
    d, tolerances = fit.data_.shape[1], np.array([fit.tol, TAU])
    control = {"eps": EPSILON, "tol": tolerances, "itmax": np.full(2, _NO_LIMIT)}
    attributes = {
        **labelled.attributes,
        "G": table.index.to_numpy(),
        "modelNames": strings(table.columns),
        **({"prior": {"functionName": "defaultPrior"}} if fit.prior else {}),
        **({"Vinv": 1 / fit.noise_volume_} if fit.noise_volume_ else {}),
        "control": {**control, "equalPro": bool(fit.equal_proportions)},
        "initialization": start,
        "warn": False,
        "n": n,
        "d": d,
        "oneD": d == 1,
        "criterion": "BIC",
        "returnCodes": RObject(np.where(table.isna(), -1.0, 0.0), labelled.attributes),
        "class": "mclustBIC",
    }
    return RObject(labelled.value, attributes)


def _variance(name: str, covariances: Floats, columns: pd.Index) -> dict[str, Any]:
    """Σ_k = scale_k · orientation_k · diag(shape_k) · orientation_kᵀ, with a shared part once."""
    g, d, _ = covariances.shape
    entries: dict[str, Any] = {"modelName": name, "d": d, "G": g}

    def part(letter: str, each: Any) -> Any:
        return np.moveaxis(each, 0, -1) if letter == "V" else each[0]

    if d == 1:
        return entries | dict.fromkeys(("sigmasq", "scale"), part(name, covariances[:, 0, 0]))
    entries["sigma"] = named(part("V", covariances), columns, columns, None)
    if "V" not in name:
        entries["Sigma"] = named(covariances[0], columns, columns)
    roots = np.linalg.cholesky(covariances).mT
    if name in ("XXX", "EEE", "VVV"):
        spellings = {
            "XXX": ("cholSigma", "cholsigma"),
            "EEE": ("cholSigma",),
            "VVV": ("cholsigma",),
        }
        return entries | dict.fromkeys(spellings[name], part(name[0], roots))
    axes = np.broadcast_to(np.eye(d), roots.shape)
    if name[2] == "V":
        axes = np.linalg.svd(roots).Vh.mT
    elif name[2] == "E":
        # Matrices with the same axes share them with any sum. Uneven weights keep them distinct.
        weighted = roots * (np.pi ** np.linspace(0, 1, g) / roots.max(axis=(1, 2)))[:, None, None]
        axes = np.broadcast_to(np.linalg.svd(np.vstack(list(weighted)), False).Vh.T, roots.shape)
    variances = ((roots @ axes) ** 2).sum(axis=1)
    scales = np.exp(np.log(variances).mean(axis=1))
    entries["scale"] = part(name[0], scales)
    if name[1] == "I":
        return entries | {"sigmasq": entries["scale"]}
    entries["shape"] = part(name[1], variances / scales[:, None])
    return entries if name[2] == "I" else entries | {"orientation": part(name[2], axes)}
