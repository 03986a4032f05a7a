import numpy as np
import pandas as pd
import pytest

import mixreg


def log_density(y, rate):
    return np.log(rate) - rate * y


def estimate(y, w):
    return {"rate": w.sum() / (w @ y)}


def plain_normal(y, w):
    mean = np.average(y, weights=w)
    return {"mean": mean, "variance": np.average((y - mean) ** 2, weights=w)}


FAMILIES = [
    mixreg.Family("waiting", log_density, estimate),
    mixreg.Family(
        "complete",
        log_density,
        estimate,
        sample=lambda generator, n, rate: generator.exponential(1 / rate, n),
        accepts=lambda y: y > 0,
        scores=lambda y, rate: {"rate": 1 / rate - y},
    ),
    mixreg.Family(
        "bell",
        lambda y, mean, variance: -((y - mean) ** 2 / variance + np.log(2 * np.pi * variance)) / 2,
        plain_normal,
    ),
    mixreg.Family("unweighted", log_density, lambda y, w: {"rate": 1 if w.min() == 1 else -1}),
    mixreg.Family("broken", log_density, lambda y, w: {"rate": y.no_such_thing}),
]


@pytest.fixture
def strangers():
    class Plugin:
        @mixreg.hookimpl
        def mixreg_families(self):
            return FAMILIES

    with mixreg.registry.registered(Plugin(), "stranger"):
        yield


@pytest.fixture
def customers():
    """Makes mixed columns from two classes, whose log-odds are −0.5 + age; and those classes."""

    def make(n=600, seed=0, gaps=0.0):
        generator = np.random.default_rng(seed)
        age = generator.normal(size=n)
        second = generator.logistic(size=n) < age - 0.5
        table = pd.DataFrame(
            {
                "spend": generator.normal(50 + 20 * second, 8 + 4 * second),
                "visits": generator.poisson(2 + 4 * second),
                "plan": np.where(generator.random(n) < 0.2 + 0.5 * second, "gold", "basic"),
                "wait": generator.exponential(np.where(second, 0.2, 2)),
            }
        )
        return table.mask(generator.random(table.shape) < gaps).assign(age=age), second

    return make
