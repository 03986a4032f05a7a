"""A family whose density has a kink still gets standard errors of the right size."""

import numpy as np
import pandas as pd
import pytest

import mixreg


def log_density(y, centre, spread):
    return -np.log(2 * spread) - np.abs(y - centre) / spread


def estimate(y, w):
    order = np.argsort(y)
    centre = y[order][w[order].cumsum().searchsorted(w.sum() / 2)]
    return {"centre": centre, "spread": w @ np.abs(y - centre) / w.sum()}


class Plugin:
    @mixreg.hookimpl
    def mixreg_families(self):
        return [mixreg.Family("laplace", log_density, estimate)]


@pytest.mark.parametrize("digits", [1, 8])
def test_laplaces_centre_has_the_error_of_its_spread_over_root_n(digits):
    table = pd.DataFrame({"y": np.random.default_rng(0).laplace(10, 4, 401).round(digits)})
    with mixreg.registry.registered(Plugin()):
        found = mixreg.Mixture(1, families="laplace").fit(table).estimates_.set_index("parameter")
    assert found.loc["centre", "se"] == pytest.approx(4 / np.sqrt(401), rel=0.15)
