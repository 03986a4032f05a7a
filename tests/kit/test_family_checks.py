"""Right families of each kind of range pass, and each check catches its fault."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import optimize, special, stats

import mixreg
from mixreg import Family
from mixreg.kit.family_checks import family_checks
from mixreg.kit.findings import findings_of


def mean(y, w):
    return w @ y / w.sum()


def waiting(y, rate):
    return np.log(rate) - rate * y


def rate(y, w):
    return {"rate": 1 / mean(y, w)}


def bell(y, centre, sd):
    return -(((y - centre) / sd) ** 2 + np.log(2 * np.pi * sd**2)) / 2


def moments(y, w, less=0):
    return {"centre": (m := mean(y, w)), "sd": np.sqrt(w @ (y - m) ** 2 / (w.sum() - less))}


def gamma(y, shape, scale):
    return (shape - 1) * np.log(y) - y / scale - special.gammaln(shape) - shape * np.log(scale)


def gamma_by_likelihood(y, w):
    gap = np.log(mean(y, w)) - mean(np.log(y), w)
    shape = optimize.brentq(lambda a: np.log(a) - special.digamma(a) - gap, 1e-3, 1e6)
    return {"shape": shape, "scale": mean(y, w) / shape}


def gamma_by_moments(y, w):
    m, sd = moments(y, w).values()
    return {"shape": (m / sd) ** 2, "scale": sd**2 / m}


def laplace(y, w):
    median = np.quantile(y, 0.5, weights=w, method="inverted_cdf")
    return {"loc": median, "scale": mean(np.abs(y - median), w)}


def hurdle(y, zero, rate):
    return np.where(y == 0, np.log(zero), np.log1p(-zero) + waiting(y, rate))


def failures(log_density, estimate, **more):
    family = Family("tried", log_density, estimate, **more)
    with mixreg.registry.registered(
        SimpleNamespace(mixreg_families=mixreg.hookimpl(lambda: [family]))
    ):
        own = [
            check
            for check in family_checks(family)[0]
            if "density" in check[0] or "maxim" in check[0]
        ]
        return {each.check: each.detail for each in findings_of("", own) if each.status != "ok"}


RIGHT = {
    "normal": (bell, moments, {}),
    "exponential": (waiting, rate, {"scores": lambda y, rate: {"rate": 1 / rate - y}}),
    "gamma": (gamma, gamma_by_likelihood, {"accepts": lambda y: y > 0}),
    "laplace": (lambda y, loc, scale: -abs(y - loc) / scale - np.log(2 * scale), laplace, {}),
    "power": (
        lambda y, a: np.log(a) + (a - 1) * np.log(y),
        lambda y, w: {"a": -1 / mean(np.log(y), w)},
        {},
    ),
    "poisson": (stats.poisson.logpmf, lambda y, w: {"mu": mean(y, w)}, {}),
    "geometric": (
        lambda y, p: np.log(p) + (y - 1) * np.log1p(-p),
        lambda y, w: {"p": 1 / mean(y, w)},
        {},
    ),
    "bernoulli": (
        lambda y, p: y * np.log(p) + (1 - y) * np.log1p(-p),
        lambda y, w: {"p": mean(y, w)},
        {},
    ),
    "binomial": (
        lambda y, p: stats.binom.logpmf(y, 5, p),
        lambda y, w: {"p": mean(y, w) / 5},
        {"accepts": lambda y: np.isin(y, range(6))},
    ),
    "hurdle": (hurdle, lambda y, w: {"zero": mean(y == 0, w), **rate(y, w * (y > 0))}, {}),
    "from 20": (
        lambda y, rate: waiting(y - 20, rate),
        lambda y, w: rate(y - 20, w),
        {"accepts": lambda y: y > 20},
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_family_passes(name):
    log_density, estimate, more = RIGHT[name]
    assert failures(log_density, estimate, **more) == {}


@pytest.mark.parametrize(
    ("log_density", "estimate", "more", "total"),
    [
        (lambda y, rate: waiting(y, rate) + np.log(1.001), rate, {}, "1.001"),
        (lambda y, centre, sd: bell(y, centre, sd) + np.log(2 * np.pi) / 2, moments, {}, ""),
        (lambda y, mu: y * np.log(mu) - mu, lambda y, w: {"mu": mean(y, w)}, {}, ""),
        (waiting, rate, {"accepts": lambda y: y > -1}, ""),
    ],
    ids=["a little", "no 2 pi", "no factorial", "too wide a range"],
)
def test_a_density_that_does_not_add_up_to_1(log_density, estimate, more, total):
    found = failures(log_density, estimate, **more)
    assert f"the total is {total}" in found["the density sums or integrates to 1"]


@pytest.mark.parametrize(
    ("log_density", "estimate", "words"),
    [
        (waiting, lambda y, w: {"rate": 1 / y.mean()}, "higher"),
        (waiting, lambda y, w: {"rate": mean(y, w)}, "higher"),
        (bell, lambda y, w: moments(y, w, less=1), "higher"),
        (gamma, gamma_by_moments, "higher"),
        (gamma, lambda y, w: {"shape": 2, "scale": mean(y, w) / 2}, "shape never changes"),
    ],
    ids=["no weights", "upside down", "n - 1", "moments", "a constant"],
)
def test_an_estimate_that_is_not_the_maximum(log_density, estimate, words):
    [(check, detail)] = failures(log_density, estimate).items()
    assert (check, words in detail) == ("the estimate maximises the likelihood", True)


def test_wrong_scores_and_samples():
    found = failures(
        waiting,
        rate,
        scores=lambda y, rate: {"rate": 1 - rate * y},
        sample=lambda generator, n, rate: generator.exponential(rate, n),
    )
    assert [*found] == ["the scores are the density's slopes", "samples follow the density"]


@pytest.mark.r
def test_a_family_that_is_not_its_driver_fails_the_command(cli):
    family = Family("tried", waiting, rate, flexmix='FLXMCdist1(dist = "lnorm")')
    hook = mixreg.hookimpl(lambda: [family])
    with mixreg.registry.registered(SimpleNamespace(mixreg_families=hook)):
        status, printed, _ = cli("check-plugin", "tried", "--with-r")
    assert status == 1
    assert "FAILED   family tried: it agrees with flexmix" in printed
    assert "1 failed" in printed
