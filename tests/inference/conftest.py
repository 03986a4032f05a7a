import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def study():
    """Makes six answers, two measurements and other columns from two classes.

    Class 2's log-odds are −0.7 + x, plus an effect of the school. The outcome z is x, plus 1 in
    class 2. ``shift`` changes an answer and a measurement in group "b", which has no other effect.
    """

    def make(n=800, seed=0, school_sd=0.0, shift=0.0):
        generator = np.random.default_rng(seed)
        school, x, b = np.arange(n) % 40, generator.normal(size=n), generator.random(n) < 0.5
        second = (
            generator.logistic(size=n) < x - 0.7 + school_sd * generator.normal(size=40)[school]
        )
        chances = np.where(second[:, None], 0.8, 0.2) + np.outer(b, np.eye(6)[0]) * shift
        items = pd.DataFrame(1 * (generator.random((n, 6)) < chances), columns=[*"ABCDEF"])
        scores = pd.DataFrame(generator.normal(size=(n, 2)), columns=["u", "v"])
        scores += np.column_stack([4 * second, 4 * shift * b])
        others = {"x": x, "z": generator.normal(x + second), "group": np.where(b, "b", "a")}
        others |= {"school": school, "region": school % 4, "second": second}
        return items, scores, pd.DataFrame(others)

    return make
