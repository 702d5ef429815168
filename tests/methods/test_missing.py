from dataclasses import dataclass

import numpy as np
import pytest

from simstudy import methods
from simstudy.core.errors import CompileError, UnusableSeriesError
from simstudy.methods.missing import too_few_observed

ROWS = np.array([[1, 2, 6], [np.nan, 2, 6], [np.nan] * 3, [np.nan, np.inf, 1]])


@dataclass(frozen=True, kw_only=True)
class Average(methods.Method):
    takes_gaps: bool = True

    def compute(self, rows):
        return {"mean": np.nanmean(rows, axis=1)}


def test_a_method_that_declares_it_gets_missing_values_but_no_empty_series():
    found = Average()(ROWS)
    assert found["mean"][:2].tolist() == [3, 4]
    assert "every value" in found["failure"][2]
    assert "an infinity at position 1" in found["failure"][3]
    assert Average()(ROWS[1]) == {"mean": 4}


def test_any_other_method_names_fill():
    failure = Average(takes_gaps=False)(ROWS)["failure"]
    assert failure[0] is None
    assert "position 0" in failure[1] and "Fill()" in failure[1]
    assert "Fill" not in failure[3]
    with pytest.raises(UnusableSeriesError, match=r"Fill\(\)"):
        Average(takes_gaps=False)(ROWS[1])


@pytest.mark.parametrize("data", [ROWS[0], ROWS[[0, 0]]])
@pytest.mark.parametrize("summary", [np.mean, lambda rows: rows.mean(axis=0)])
def test_an_output_without_a_value_for_each_row_is_an_error(data, summary):
    class Pooled(methods.Method):
        def compute(self, rows):
            return {"mean": summary(rows)}

    with pytest.raises(CompileError, match="on_batch"):
        Pooled()(data)


def test_observed_points_are_counted_row_by_row():
    assert [bool(cause) for cause in too_few_observed(ROWS[:3], 2, "It")] == [False, False, True]
