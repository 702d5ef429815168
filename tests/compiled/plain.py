"""Setting a compiled function beside the plain one."""

# ruff: noqa: NPY002
import copy
import warnings
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from simstudy import compiled
from simstudy.numerics.compiled.dispatch import Dispatcher
from simstudy.numerics.compiled.routines import Routine

Y = np.random.default_rng(0).normal(size=40)


def outcome(function, *arguments):
    """What it returns or raises, what it leaves in its arguments, and the next global draw."""
    arguments = copy.deepcopy(arguments)
    np.random.seed(1)
    with warnings.catch_warnings(action="ignore"):
        try:
            result = function(*arguments)
        except Exception as error:
            result = f"{type(error).__name__}: {error}"
    left = [each.random() if hasattr(each, "random") else each for each in arguments]
    return result, [each for each in left if not callable(each)], np.random.normal()


def assert_alike(ours, plain, tolerance=1e-9):
    if isinstance(plain, dict):
        assert [*ours] == [*plain]
        ours, plain = [*ours.values()], [*plain.values()]
    if isinstance(plain, pd.Series | pd.DataFrame):
        assert all(a.equals(b) for a, b in zip(ours.axes, plain.axes, strict=True))
        ours, plain = ours.to_numpy(), plain.to_numpy()
    if isinstance(plain, list | tuple):
        for pair in zip(ours, plain, strict=True):
            assert_alike(*pair, tolerance)
    elif isinstance(plain, str | None) or type(plain) in (int, bool):
        assert ours == plain
    else:
        assert np.shape(ours) == np.shape(plain)
        assert ours == pytest.approx(plain, rel=tolerance, abs=0, nan_ok=True)


def agrees(function, *calls, all_in_machine_code=False):
    """With the checks off, so that they hide nothing. Gives how many calls Python made."""
    ours = compiled(function)
    with (
        mock.patch.object(Routine, "check", return_value=True),
        mock.patch.object(Dispatcher, "_mixed", side_effect=refused),
        mock.patch.object(
            Dispatcher, "plain", autospec=True, side_effect=Dispatcher.plain
        ) as plain,
    ):
        for arguments in calls:
            assert_alike(outcome(ours, *arguments), outcome(function, *arguments))
    assert not (all_in_machine_code and plain.called)
    return plain.call_count


def refused(entry, values, note):
    pytest.fail(note)
