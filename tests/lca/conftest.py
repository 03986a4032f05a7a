import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import mixreg


@pytest.fixture
def values():
    return mixreg.datasets.load("values")


@pytest.fixture
def carcinoma():
    return mixreg.datasets.load("carcinoma")


@pytest.fixture
def cheating():
    return mixreg.datasets.load("cheating")


class Survey:
    """Two classes on six binary items, with a covariate x and an outcome z."""

    yes = np.array([[0.25] * 6, [0.75] * 6])
    coefficients = np.array([-0.7, 1.0])
    means = np.array([0.0, 2.0])

    def __call__(self, n, seed=0):
        generator = np.random.default_rng(seed)
        x = generator.normal(size=n)
        classes = (generator.random(n) < expit(self.coefficients @ [np.ones(n), x])).astype(int)
        answers = (generator.random((n, 6)) < self.yes[classes]).astype(int)
        others = pd.DataFrame({"x": x, "z": generator.normal(self.means[classes])})
        return pd.DataFrame(answers, columns=list("ABCDEF")), others


class Panel:
    """Two classes over three waves of four binary items."""

    yes = np.array([[0.1, 0.2, 0.15, 0.3], [0.85, 0.7, 0.9, 0.8]])
    shares = np.array([0.65, 0.35])
    transitions = np.array([[[0.8, 0.2], [0.3, 0.7]], [[0.6, 0.4], [0.15, 0.85]]])

    def __call__(self, n, seed=0, gaps=0.0):
        generator = np.random.default_rng(seed)
        classes, columns = (generator.random(n) < self.shares[1]).astype(int), {}
        for wave in range(3):
            for item, chances in zip("abcd", self.yes.T, strict=True):
                columns[f"{item}_{wave + 1}"] = (generator.random(n) < chances[classes]) * 1.0
            if wave < 2:
                classes = (generator.random(n) < self.transitions[wave, classes, 1]).astype(int)
        table = pd.DataFrame(columns).mask(generator.random((n, 12)) < gaps)
        if gaps:  # People who said yes to the first item drop out more often.
            table.iloc[generator.random(n) < 0.1 + 0.3 * (table["a_2"] == 1), 8:] = np.nan
        return table


@pytest.fixture
def survey():
    return Survey()


@pytest.fixture
def panel():
    return Panel()
