"""The tests that a row must pass to be a member of a SIMCA class."""

from typing import TypedDict

import numpy as np
from scipy import stats

from mixreg import InputError
from mixreg.arrays import Floats
from mixreg_classify import laws
from mixreg_classify.class_pca import ClassPCA

RULES = ("data-driven", "robust", "jackson-mudholkar", "f-test")
_T2, _Q = np.eye(2)
_OFF_THE_PLANE = 1e-12


class Test(TypedDict):
    """``weights`` times (T², Q) follows ``law``, and a member stays within ``limit``."""

    weights: Floats
    law: laws.Law
    limit: float


Statistics = list[tuple[Floats, laws.Law]]


def tests_from_training(rule: str, model: ClassPCA, distances: Floats, alpha: float) -> list[Test]:
    """The textbook limits, from the training rows' own (T², Q). Each test is at ``alpha``."""
    (n, _), (p, a) = distances.shape, model["loadings"].shape
    if rule == "f-test":
        _require_residuals(model)
        df = (n - a - 1) * (p - a)
        scale = distances[:, 1].sum() / (n - a - 1)
        return _tests([(_Q, laws.law("f", p - a, df, scale=scale))], alpha)
    if rule == "jackson-mudholkar":
        statistics = [(_t2_weights(model), laws.law("f", a, n - a, scale=a * (n - 1) / (n - a)))]
        if _has_residuals(model):
            total, ratio, power = _residual_spectrum(model)
            centre, spread = 1 + ratio * power * (power - 1), power * np.sqrt(2 * ratio)
            statistics += [
                (_Q / total, laws.law("norm", location=centre, scale=spread, power=power))
            ]
        return _tests(statistics, alpha)
    weights, degrees = _full_distance(rule, model, distances, whole=True)
    return _tests([(weights, laws.law("chi2", degrees))], alpha)


def tests_from_held_out(
    rule: str, model: ClassPCA, distances: Floats, n_samples: int, alpha: float
) -> list[Test]:
    """The same statistics, with laws fitted to held-out rows. Together they are at ``alpha``."""
    if not _has_residuals(model):
        distances = distances * _T2
    if rule == "f-test":
        _require_residuals(model)
        terms = [(_Q, laws.CUBE_ROOT)]
    elif rule == "jackson-mudholkar":
        terms = [(_t2_weights(model), laws.CUBE_ROOT)]
        if _has_residuals(model):
            total, _, power = _residual_spectrum(model)
            terms += [(_Q / total, max(power, 0.1))]
    else:
        terms = [(_full_distance(rule, model, distances, whole=False)[0], laws.CUBE_ROOT)]
    statistics = [
        (
            weights,
            laws.predictive_law(distances @ weights, n_samples, power, robust=rule == "robust"),
        )
        for weights, power in terms
    ]
    return _tests(statistics, 1 - (1 - alpha) ** (1 / len(statistics)))


def over_limits(tests: list[Test], distances: Floats) -> Floats:
    """Each row's largest ratio of a statistic to its limit. A member's is at most 1."""
    return np.asarray(np.max([distances @ (t["weights"] / t["limit"]) for t in tests], axis=0))


def p_values(tests: list[Test], distances: Floats, *, jointly: bool) -> Floats:
    """The least p-value of the tests; ``jointly``, with Šidák's allowance for their number."""
    least = np.min([laws.p_values(t["law"], distances @ t["weights"]) for t in tests], axis=0)
    return np.asarray(least * (2 - least) if jointly and len(tests) == 2 else least)


def _tests(statistics: Statistics, alpha: float) -> list[Test]:
    return [Test(weights=w, law=law, limit=laws.limit(law, alpha)) for w, law in statistics]


def _has_residuals(model: ClassPCA) -> bool:
    return len(model["variances"]) > int(model["loadings"].shape[1])


def _require_residuals(model: ClassPCA) -> None:
    if not _has_residuals(model):
        raise InputError(
            "The components leave no residuals for the F-test. Use fewer, or other limits."
        )


def _t2_weights(model: ClassPCA) -> Floats:
    """If the class lies exactly in the components' plane, any real step off it must reject."""
    p, a = model["loadings"].shape
    flat = not _has_residuals(model) and a < p
    return np.array([1, flat / (_OFF_THE_PLANE * model["variances"].sum())])


def _residual_spectrum(model: ClassPCA) -> tuple[float, float, float]:
    """θ₁, θ₂ / θ₁², and the power h that makes Q normal, where θ_m = Σ λ^m past the components."""
    left = model["variances"][model["loadings"].shape[1] :]
    second, third = (((left / left.sum()) ** m).sum() for m in (2, 3))
    return left.sum(), second, max(0.001, 1 - 2 * third / (3 * second**2))


def _full_distance(
    rule: str, model: ClassPCA, distances: Floats, *, whole: bool
) -> tuple[Floats, float]:
    """The weights and degrees of freedom of N_h T² / h₀ + N_q Q / q₀."""
    estimate = _by_quartiles if rule == "robust" else _by_moments
    h0, n_h = estimate(distances[:, 0], whole)
    if not _has_residuals(model):
        return n_h / h0 * _t2_weights(model), n_h
    q0, n_q = estimate(distances[:, 1], whole)
    return np.array([n_h / h0, n_q / q0]), n_h + n_q


def _by_moments(values: Floats, whole: bool) -> tuple[float, float]:
    """u₀ and N, such that N u / u₀ is χ² on N degrees of freedom."""
    mean = max(values.mean(), 1e-300)
    degrees = 2 / max((values / mean).var(ddof=1), 1e-6)
    return mean, float(np.clip(np.round(degrees), 1, 250)) if whole else degrees


def _by_quartiles(values: Floats, whole: bool) -> tuple[float, float]:
    """As `_by_moments`, by Pomerantsev and Rodionova's approximation, which is always whole."""
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
    if not median > 0:
        return _by_moments(values, whole)
    ratio = (high - low) / median
    if ratio > 2.685592117:
        degrees = 1
    elif ratio < 0.194565995:
        degrees = 100
    else:
        degrees = round(np.exp((1.380948 * np.log(2.68631 / ratio)) ** 1.185785))
    first, second, third = np.asarray(stats.chi2.ppf([0.25, 0.5, 0.75], degrees))
    return degrees / 2 * (median / second + (high - low) / (third - first)), degrees
