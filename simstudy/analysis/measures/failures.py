"""How often a method fails."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simstudy.analysis.measures.base import Average, Output
from simstudy.analysis.measures.view import View
from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.store.block import Block

_FAILURE = "failure"


@dataclass(frozen=True)
class Failed(Average):
    """The share of replicates in which a method failed.

    A method fails by raising an exception, returning a `failure` or overrunning the time limit. An
    output that is NaN is no failure, but the summary's `failed` counts it for each measure.

    Parameters
    ----------
    methods : str or list of str, optional
        The methods to measure. By default, all.

    Returns
    -------
    The rate, with a binomial error and Wilson's interval.

    Examples
    --------
    >>> from simstudy import from_table, measures
    >>> table = {"method": "ml", "replicate": range(4), "b": [1, 2, 3, None]}
    >>> table["failure"] = [None, None, None, "did not converge"]
    >>> from_table(table, measures={"lost": measures.Failed()}).summary()["estimate"].item()
    0.25
    """

    output: Output = _FAILURE

    is_rate: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.output != _FAILURE or self.where is not None or self.common:
            raise OptionError(
                "Failed counts all of a method's replicates, and takes only methods=."
            )

    @property
    def output_names(self) -> list[str]:
        return []

    def output_of(self, block: Block, method: str) -> str:
        return _FAILURE

    def terms(self, view: View, output: str) -> Floats:
        return np.where(True if view.kept is None else view.kept, view.rows.failed, np.nan)
