"""Lollipops, differences from a baseline, and one measure against another."""

import numpy as np
import pytest

from simstudy import SimstudyError, measures, plots
from simstudy.reporting.figures.lollipop import BRACKETS
from tests.analysis.z_study import make_study, run


def values(results, query, column="estimate"):
    return results.summary().query(query)[column].to_numpy()


def test_a_lollipop_has_a_stem_from_the_reference_and_brackets_at_the_interval(results):
    figure = results.plot(plots.Lollipop(["bias", "covered"], where={"mu": 0, "n": 16}))
    for axes, measure, start in zip(figure.axes, ["bias", "covered"], [0, 0.95], strict=True):
        own = f"measure == '{measure}' and mu == 0 and n == 16"
        stems = np.array([stem.get_segments()[0] for stem in axes.collections])
        assert stems[:, :, 0].tolist() == [[start, end] for end in values(results, own)]
        names = {tick.get_position()[1]: tick.get_text() for tick in axes.get_yticklabels()}
        assert [names[y] for y in stems[:, 0, 1]] == ["z", "fragile"]
        for end, marker in BRACKETS.items():
            ends = [line.get_xdata()[0] for line in axes.lines if line.get_marker() is marker]
            assert ends == values(results, own, end).tolist()
    assert figure.axes[0].get_xlim()[1] < 0.5 < figure.axes[1].get_xlim()[0]


@pytest.mark.parametrize("x", ["method", "mu"])
def test_several_measures_have_an_axis_each(results, x):
    where = {"n": 16} | ({"mu": 0} if x == "method" else {"method": "z"})
    bias, covered = results.plot(plots.Curves(["bias", "covered"], x=x, where=where)).axes
    assert bias.get_ylim()[1] < 0.5 < covered.get_ylim()[0]
    shared = plots.Curves(["bias", "covered"], x=x, where=where, colour="measure")
    assert len(results.plot(shared).axes) == 1


def test_curves_show_the_difference_from_a_baseline(results):
    plot = plots.Curves("bias", "mu", baseline="z", where={"n": 4, "method": "fragile"})
    ours, theirs = (
        values(results, f"measure == 'bias' and n == 4 and method == '{m}'")
        for m in ("fragile", "z")
    )
    assert results.plot(plot).axes[0].lines[0].get_ydata().tolist() == (ours - theirs).tolist()


def test_a_measure_on_the_x_axis_comes_from_the_same_cell():
    plot = plots.Curves("rejected", x="bias", along="n", where={"mu": 0.25, "method": "z"})
    results = run(plots=[plot])
    line, own = results.plot(0).axes[0].lines[0], "mu == 0.25 and method == 'z' and measure == "
    assert line.get_xdata().tolist() == values(results, own + "'bias'").tolist()
    assert line.get_ydata().tolist() == values(results, own + "'rejected'").tolist()


def test_power_is_drawn_against_the_size_in_the_null_cell(results):
    again = results.analyse({"rate": measures.Rate("mean", above=[0.1, 0.2, 0.4], methods="z")})
    plot = plots.Curves("rate", x="rate", null={"mu": 0}, where={"mu": 0.5, "n": 16})
    line = again.plot(plot).axes[0].lines[0]
    assert line.get_xdata().tolist() == values(again, "mu == 0 and n == 16").tolist()
    assert line.get_ydata().tolist() == values(again, "mu == 0.5 and n == 16").tolist()


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        (plots.Curves("bias", x="last"), "'last' has a value for each h"),
        (plots.Curves("bias", x="mu", null={"mu": 0}), "need a measure as x"),
        (plots.Curves("bias", x="covered", null={"mu": 7}), "mu is never 7"),
        (plots.Curves("bias", x="mu", baseline="z", where={"method": "z"}), "No other method"),
    ],
)
def test_what_cannot_be_drawn_is_refused(results, plot, message):
    with pytest.raises(SimstudyError, match=message):
        results.plot(plot)


def test_a_misspelt_baseline_is_refused_before_the_run():
    with pytest.raises(SimstudyError, match="'zz' is not a method"):
        make_study(plots=[plots.Lollipop("bias", baseline="zz")])
