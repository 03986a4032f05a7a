"""Every plot draws within an Axes of the user's own figure."""

from functools import partial

import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import mixreg
from mixreg.kit.trials import grouped_rows, trial_for

X, GROUPS = grouped_rows()
RESULTS = {
    "assess": lambda: mixreg.assess(mixreg.KMeans(3).fit(X)),
    "compare": lambda: mixreg.compare(X, [2, 3], methods=["KMeans"], n_resamples=2),
    "cross_validate": lambda: mixreg.cross_validate(mixreg.LDA(), X, GROUPS),
    **{each.name: lambda each=each: trial_for(each).fitted() for each in mixreg.registry.methods},
}


def marks(panels):
    return sum(len([*p.lines, *p.collections, *p.patches, *p.images]) for p in panels)


def words(artist):
    return set(" ".join(text.get_text() for text in artist.findobj(Text)).split())


@pytest.mark.parametrize("name", RESULTS)
def test_every_plot_takes_ax(name):
    result = RESULTS[name]()
    has_kinds = hasattr(result, "plot_kinds")
    for plot in (
        [partial(result.plot, k) for k in result.plot_kinds()] if has_kinds else [result.plot]
    ):
        whole = plot(figure=Figure())
        figure = Figure((11, 5))
        other, ax = figure.subplots(1, 2)
        place = other.get_position().bounds
        assert plot(ax=ax) is ax

        panels = [each for each in whole.axes if each.get_label() != "<colorbar>"]
        assert marks([ax] if len(panels) == 1 else ax.child_axes) == marks(panels) > 0
        for remark in [*whole.texts, *whole.legends]:
            assert words(remark) <= words(ax)
        figure.draw_without_rendering()
        assert (tuple(figure.get_size_inches()), figure.get_layout_engine()) == ((11, 5), None)
        assert other.get_position().bounds == place
        assert not any([other.has_data(), figure.texts, figure.legends])


def test_ax_is_one_axes():
    fit, figure = mixreg.KMeans(3).fit(X), Figure()
    for wrong in ({"ax": figure.subplots(2)}, {"ax": figure.gca(), "figure": figure}):
        with pytest.raises(mixreg.InputError, match="one matplotlib Axes"):
            fit.plot(**wrong)
