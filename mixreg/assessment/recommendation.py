"""Which row of a comparison to recommend, and why."""

from collections.abc import Mapping

import pandas as pd

from mixreg.assessment.choosing_k import least_cluster
from mixreg.assessment.contenders import Contender
from mixreg.assessment.overview import strength
from mixreg.assessment.resampling import STABLE
from mixreg.assessment.structure import CONVINCING, DEEP
from mixreg.words import counted

Choice = tuple[str, int]

_PATTERN = 0.6  # Hennig: below this, a cluster should not be trusted.
_VERY_STABLE = 0.85
_DECISIVE_BIC = 10
_CLEAR_UNCERTAINTY = 0.03
_SAME_CLUSTERS = 0.9
_BENEFIT_OF_DOUBT = 0.1
_OVERLAPPING = 0.5
_LOOSE = 0.5
_TIE = 0.005


def recommend(
    table: pd.DataFrame, fitted: Mapping[str, Contender], n_rows: int
) -> tuple[Choice | None, str]:
    """The recommended method and k, or None if there are no clusters, and the reason."""
    real = _real(table)
    compact, mixture = _most_compact(real), _clear_mixture(real, fitted)
    scores = table.to_dict("index")
    # Silhouettes tend to merge near neighbours, so a mixture that another method confirms leads.
    if mixture and (not compact or scores[mixture]["agreement"] >= _SAME_CLUSTERS):
        choice = mixture
        why = "It has the best BIC of the mixtures, and few rows are in doubt"
    elif compact:
        choice = compact
        kind = "stable" if scores[choice]["stability"] >= STABLE else "fairly stable"
        why = (
            f"It has the highest silhouette of the {kind} clusterings, and the data are more "
            "tightly grouped than structureless data of the same shape"
        )
    else:
        return None, _why_none(table, real) + _outlier_remark(table, None, n_rows)
    row = scores[choice]
    model = f" ({row['model']})" if row["model"] else ""
    doubt = ""
    if choice != mixture and row["silhouette"] <= _OVERLAPPING:
        doubt = " They may still be slices of one cloud, so look at the plots."
    return choice, (
        f"Recommended: {choice[1]} clusters by {choice[0]}{model}. {why}. The clusters are "
        f"{strength(row['silhouette'])}, and the weakest has a bootstrap stability of "
        f"{row['stability']:.2f}.{doubt}{_outlier_remark(table, choice, n_rows)}"
    )


def finalists(table: pd.DataFrame, fitted: Mapping[str, Contender]) -> list[Choice]:
    """The rows whose stability decides the recommendation, given rough figures for it."""
    real = _real(table)
    hopeful = real.assign(stability=real["stability"] + _BENEFIT_OF_DOUBT)
    rules = (_most_compact, lambda rows: _clear_mixture(rows, fitted))
    found = (rule(rows) for rule in rules for rows in (real, hopeful))
    return list(dict.fromkeys(choice for choice in found if choice))


def _real(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that can be recommended, with only the excess that they may claim."""
    # The excess is that of the tightest split, which may only cut off a few rows.
    tightness = table["calinski_harabasz"]
    tightest = tightness.where(table["noise"] == 0).groupby(level="k").transform("max")
    claimed = table.assign(excess=table["excess"].mask(tightness < _LOOSE * tightest))
    return claimed[~table["outliers"] & table["silhouette"].notna()]


def _most_compact(real: pd.DataFrame) -> Choice | None:
    convincing = real[real["excess"] >= CONVINCING]
    for least in (STABLE, _PATTERN):
        stable = convincing[convincing["stability"] >= least]
        if len(stable):
            best = stable[stable["silhouette"] >= stable["silhouette"].max() - _TIE]
            name, k = best.index[best["stability"].argmax()]
            return str(name), int(k)
    return None


def _clear_mixture(real: pd.DataFrame, fitted: Mapping[str, Contender]) -> Choice | None:
    """A mixture whose components hardly overlap. It finds long clusters that distances miss."""
    for name, contender in fitted.items():
        bic, k = contender.bic, contender.best_k
        if (
            (name, k) in real.index
            and bic[k] > bic.get(1, bic[k]) + _DECISIVE_BIC
            and contender.uncertainty.get(k, 1) <= _CLEAR_UNCERTAINTY
            and real["stability"][name, k] >= _VERY_STABLE
            # A skewed cloud is fitted well by a tight component beside a wide one.
            and (contender.valley >= DEEP or real["excess"][name, k] >= CONVINCING)
        ):
            return name, k
    return None


def _why_none(table: pd.DataFrame, real: pd.DataFrame) -> str:
    if (real["excess"] >= CONVINCING).any():
        return "Found no clusters that come back when the rows are resampled."
    if (table["excess"] >= CONVINCING).any():
        return "Found no clusters: the splits that stand out only cut off a few rows."
    return (
        "Found no clusters: every method splits the data, as it must, but no more tightly than "
        "it splits structureless data of the same shape."
    )


def _outlier_remark(table: pd.DataFrame, choice: Choice | None, n_rows: int) -> str:
    best = table.sort_values("silhouette", ascending=False, kind="stable").iloc[:1]
    (name, k), smallest = best.index[0], best["smallest"].iloc[0]
    if (name, k) == choice or not best["outliers"].iloc[0]:
        return ""
    return (
        f" The highest silhouette of all ({name}, k = {k}) was passed over: its smallest group "
        f"has {counted(smallest, 'row')}, and a cluster needs "
        f"{least_cluster(n_rows)}."
    )
