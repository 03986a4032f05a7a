import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from mixreg import InputError, KMeans


@pytest.mark.parametrize("shape", [(40, 1), (40, 2), (6000, 14)])
def test_every_kind_draws_with_no_options(shape):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=shape)).add_prefix(r"$\bad$ ")
    fit = KMeans(3, n_init=1, standardize=True).fit(table)
    for kind in fit.plots:
        figure = fit.plot(kind, figure=Figure())
        figure.draw_without_rendering()
        assert all(axes.collections for axes in figure.axes)


def test_steps_show_the_sums_of_squares_of_a_run_worked_by_hand():
    # Centres 0 and 2, then 0 and 8, then 1 and 11.
    fit = KMeans(2).fit([[0], [2], [10], [12]])
    figure = fit.plot("steps", figure=Figure(), start=[[0], [2]], iterations=9)
    assert [axes.get_title() for axes in figure.axes] == [
        "Start",
        "1. Assign: 164",
        "1. Move: 56",
        "2. Assign: 24",
        "2. Move: 4",
        "The fit: 4",
    ]


def test_steps_refuse_three_columns(iris):
    with pytest.raises(InputError, match="one or two columns"):
        KMeans(3).fit(iris).plot("steps", figure=Figure(), columns=iris.columns[:3])
