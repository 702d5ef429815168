import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection
from sklearn.linear_model import Ridge

from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.evaluation import (
    Blocked,
    ExpandingWindow,
    HoldOut,
    HVBlock,
    KFold,
    SlidingWindow,
    TimeSeriesSplit,
)


def listed(split, n):
    return [(train.tolist(), test.tolist()) for train, test in split.split(np.empty((n, 1)))]


def drawn(split, n):
    return [
        "".join("T" if i in test else "-" if i in train else "." for i in range(n))
        for train, test in listed(split, n)
    ]


@pytest.mark.parametrize(
    ("split", "picture"),
    [
        (ExpandingWindow(train=6, horizon=2), ["------TT..", "-------TT.", "--------TT"]),
        (ExpandingWindow(folds=2, step=3, gap=1), ["-----.T...", "--------.T"]),
        (ExpandingWindow(step=2.0, horizon=2.0), ["-----TT...", "-------TT."]),
        (SlidingWindow(train=3, horizon=2, step=4), ["---TT.....", "....---TT."]),
        (SlidingWindow(train=3, folds=2, gap=2), ["...---..T.", "....---..T"]),
        (HoldOut(), ["--------TT"]),
        (HoldOut(3, gap=1), ["------.TTT"]),
        (Blocked(2, test=1, gap=1, between=1), [".--.T.....", "......--.T"]),
        (Blocked(2), ["----T.....", ".....----T"]),
        (HVBlock(h=2, v=1, step=3), ["TTT..-----", "-..TTT..--", "----..TTT."]),
    ],
)
def test_folds_by_hand(split, picture):
    assert drawn(split, 10) == picture
    assert split.get_n_splits(np.empty(10)) == len(picture)


@given(
    n=st.integers(30, 90), folds=st.integers(2, 5), size=st.integers(1, 3), gap=st.integers(0, 3)
)
def test_splits_equal_scikit_learns(n, folds, size, gap):
    series = model_selection.TimeSeriesSplit
    window = {"folds": folds, "horizon": size, "step": size, "gap": gap}
    pairs = [
        (ExpandingWindow(**window), series(folds, test_size=size, gap=gap)),
        (
            SlidingWindow(train=7, **window),
            series(folds, test_size=size, gap=gap, max_train_size=7),
        ),
        (TimeSeriesSplit(folds, gap=gap, max_train=9), series(folds, gap=gap, max_train_size=9)),
        (KFold(folds), model_selection.KFold(folds)),
        (KFold(shuffle=True, seed=n), model_selection.KFold(shuffle=True, random_state=n)),
        (HVBlock(h=0), model_selection.LeaveOneOut()),
    ]
    for ours, theirs in pairs:
        assert listed(ours, n) == listed(theirs, n)
    halves = model_selection.train_test_split(list(range(n)), test_size=0.25, shuffle=False)
    assert listed(HoldOut(0.25), n) == [tuple(halves)]


@pytest.mark.parametrize("split", [Blocked(4), SlidingWindow(train=20, horizon=5, step=10)])
def test_scikit_learn_takes_them_as_cv(split):
    features = np.random.default_rng(0).normal(size=(60, 2))
    search = model_selection.GridSearchCV(Ridge(), {"alpha": [0.01, 100]}, cv=split)
    assert search.fit(features, features @ [1, 2]).best_params_ == {"alpha": 0.01}
    assert search.n_splits_ == 4


@pytest.mark.parametrize(
    ("split", "remedy"),
    [
        (ExpandingWindow(train=6, horizon=2, folds=5), "at most 3 folds"),
        (SlidingWindow(train=10), "train=9 or less"),
        (ExpandingWindow(train=2, horizon=12), "a horizon and gap of at most 8"),
        (HoldOut(10), "at most 9 points"),
        (KFold(11), "at most 10 folds"),
        (TimeSeriesSplit(3, test=4), "at most 9"),
        (Blocked(5, gap=1, between=1), "at most 2 folds"),
        (HVBlock(h=4, v=1), "h + v of at most 4"),
    ],
)
def test_a_split_that_does_not_fit_says_what_would(split, remedy):
    with pytest.raises(UnusableSeriesError, match=re.escape(remedy)) as error:
        listed(split, 10)
    needed = int(re.search(r"at least (\d+) points", str(error.value))[1])
    assert all(train and test for train, test in listed(split, needed))
    with pytest.raises(UnusableSeriesError):
        listed(split, needed - 1)


@given(n=st.integers(2, 60), test=st.sampled_from([0.07, 0.5, 0.9, 3]), gap=st.integers(0, 3))
def test_blocks_are_never_empty_and_never_overlap(n, test, gap):
    try:
        folds = listed(Blocked(3, test=test, gap=gap, between=2), n)
    except UnusableSeriesError:
        return
    points = [point for train, test in folds for point in train + test]
    assert all(train and test[0] - train[-1] == gap + 1 for train, test in folds)
    assert points == sorted(set(points) & set(range(n)))


@pytest.mark.parametrize(
    "build", [SlidingWindow, lambda: HoldOut(1.5), lambda: HoldOut(0), lambda: KFold(1)]
)
def test_impossible_options_are_refused(build):
    with pytest.raises(OptionError):
        build()
