"""`LatentProfile`."""

import json

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.utils.estimator_checks import parametrize_with_checks

import mixreg
from mixreg import InputError, LatentProfile, Mclust, Mixture

ALL = {"variances": ["equal", "varying"] * 2, "covariances": ["zero", "zero", "equal", "varying"]}


@pytest.fixture(scope="module")
def faithful():
    return mixreg.datasets.load("faithful")


@pytest.fixture(scope="module")
def compared(faithful):
    return LatentProfile([1, 2], n_init=3, **ALL).fit(faithful)


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("gaps", [False, True])
def test_each_model_is_mclusts(faithful, place, gaps):
    table = faithful.mask(gaps & (np.arange(544).reshape(-1, 2) % 11 == 0))
    fit = LatentProfile(2, n_init=3, **{name: own[place] for name, own in ALL.items()}).fit(table)
    theirs = Mclust(2, name := ["EEI", "VVI", "EEE", "VVV"][place], tol=1e-13).fit(table)
    order = np.argsort(-theirs.weights_)
    assert (fit.model_name_, fit.n_parameters_) == (name, theirs.n_parameters_)
    assert fit.bic_ == pytest.approx(-theirs.bic_, abs=1e-5)
    assert fit.means_ == pytest.approx(theirs.means_[order], rel=1e-5)
    assert fit.covariances_ == pytest.approx(theirs.covariances_[order], rel=1e-4)


def test_a_list_compares_models_with_a_table_for_each(compared):
    """In R, `mclustBIC(faithful, 1:2)`."""
    expected = [3055.835, 2354.601, 3055.835, 2346.065, 2607.623, 2325.220, 2607.623, 2322.192]
    assert compared.enumeration_["BIC"].tolist() == pytest.approx(expected, abs=2e-3)
    assert (compared.model_name_, compared.variances) == ("VVV", ALL["variances"])
    titles = [title for title in compared.summary().tables if title.startswith("Number of cl")]
    assert len(titles) == 4
    assert titles[1].endswith("varying variances and zero covariances")


def test_the_plots_draw_the_estimates(compared, faithful):
    for standardize, expected in (
        (False, compared.means_),
        (None, (compared.means_ - faithful.mean().to_numpy()) / faithful.std(ddof=0).to_numpy()),
    ):
        [axes] = compared.plot(figure=Figure(), standardize=standardize).axes
        drawn = [bars.lines[0].get_ydata() for bars in axes.containers]
        assert np.array(drawn, float) == pytest.approx(expected, abs=1e-5)
    assert len(compared.plot("criteria", figure=Figure()).axes[0].lines) == 5


def test_the_command(cli, faithful, tmp_path):
    faithful.to_csv(path := tmp_path / "faithful.csv", index=False)
    words = "-k", "1-2", "--variances", "equal,varying", "--n-init", "3", "--json"
    status, out, _ = cli("fit", "latentprofile", path, *words, "--out", tmp_path / "run")
    assert (status, json.loads(out)["model_name"]) == (0, "VVI")
    assert mixreg.load(tmp_path / "run" / "model.mixreg").means_.shape == (2, 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"covariances": "varying"}, "no model with equal variances and varying covariances"),
        ({"variances": "free"}, "variances"),
        ({"variances": ["equal"] * 2, "covariances": ["zero"] * 3}, "read in pairs"),
    ],
)
def test_bad_settings(faithful, settings, message):
    with pytest.raises(InputError, match=message):
        LatentProfile(2, **settings).fit(faithful)


@parametrize_with_checks([LatentProfile(n_init=2, max_iter=30), Mixture(n_init=2, max_iter=30)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)
