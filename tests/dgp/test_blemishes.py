import itertools

import numpy as np
import pandas as pd
import pytest

from simstudy import Grid, Param, Sample, SimstudyError, Study, dgp, measures


def generators(count=400):
    return np.random.default_rng(1).spawn(count)


@pytest.mark.parametrize(("share", "run"), [(0.05, 1), (0.05, 12), (0.2, 6), (0.4, 1), (0, 3)])
def test_gaps_have_their_share_and_length_and_leave_the_rest(share, run):
    whole = dgp.random_walk(generators(), n=120, mu=1)
    rows = dgp.with_gaps(dgp.random_walk, share, run)(generators(), n=120, mu=1)
    missing = np.isnan(rows)
    assert (rows == whole)[~missing].all() and not missing[:, [0, -1]].any()
    assert missing.mean() == pytest.approx(share, abs=0.008)
    assert missing[:, :60].mean() == pytest.approx(missing[:, 60:].mean(), abs=0.02)
    lengths = {len([*group]) for row in missing for gap, group in itertools.groupby(row) if gap}
    assert lengths == ({run} if share else set())


def test_gaps_touch_when_there_is_no_room():
    assert np.isnan(dgp.with_gaps(dgp.white_noise, 0.8)(generators(1)[0], 50)).sum() == 40


def test_outliers_move_their_share_up_or_down():
    moved = dgp.with_outliers(dgp.white_noise, 0.025, 7)(generators(), 100)
    moves = (moved - dgp.white_noise(generators(), 100)).round(9)
    assert set(moves.ravel()) == {-7, 0, 7}
    assert [(moves == 7).mean(), (moves == -7).mean()] == pytest.approx([0.0125] * 2, abs=0.002)


def test_a_replicate_is_the_same_alone_and_in_a_batch():
    messy = dgp.with_gaps(dgp.with_outliers(dgp.ar, 0.1, 5), 0.1, 2).using(phi=0.5)
    np.testing.assert_array_equal(messy(generators(3), 40), [messy(g, 40) for g in generators(3)])


def test_truths_labels_and_regressors_are_kept():
    def own(rng, n):
        y = pd.Series(rng.integers(9, size=n), pd.period_range("2020", periods=n, freq="M"))
        return Sample((y, np.ones((n, 2))), {"level": 4})

    sample = dgp.with_gaps(own, 0.25)(generators(1)[0], 20)
    y, X = sample.data
    assert y.isna().sum() == 5 and str(y.index[0]) == "2020-01"
    assert (X == 1).all() and sample.truth == {"level": 4}
    panel = np.isnan(dgp.with_gaps(dgp.panel(dgp.white_noise, 2), 0.2)(generators(3), n=50))
    assert (panel.sum(axis=1) == 10).all() and (panel[..., 0] != panel[..., 1]).any()


def test_the_future_is_left_alone():
    process = dgp.with_future(dgp.with_gaps(dgp.level_break, 0.5), 2)
    sample = process(generators(1)[0], n=8, shift=3, sigma=0)
    assert np.isnan(sample.data).sum() == 4 and list(sample.truth["future"]) == [3, 3]


@pytest.mark.parametrize("real", [False, True])
def test_the_grid_gives_the_share(real, tmp_path):
    process = dgp.collection([np.arange(40.0)] * 5) if real else dgp.white_noise.using(n=40)
    study = Study(
        dgp.with_gaps(process, Param("share")),
        Grid(share=[0.1, 0.25]),
        {"count": lambda y: {"missing": int(np.isnan(y).sum())}},
        replicates=5,
        measures={"missing": measures.Mean("missing")},
    )
    assert list(study.run(tmp_path, jobs=1).summary()["estimate"]) == [4, 10]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: dgp.with_gaps(dgp.ar, 5), "share must be at most 1"),
        (lambda: dgp.with_gaps(dgp.ar, 0.1, 0), "run must be at least 1"),
        (lambda: dgp.with_outliers([1, 2], 0.1, 3), "needs a process"),
        (lambda: dgp.with_gaps(dgp.white_noise, 0.1, 12)(generators(1), 10), "does not fit"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(SimstudyError, match=message):
        make()
