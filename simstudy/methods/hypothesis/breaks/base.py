"""What the tests of a regression's stability share."""

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError

NO_NOISE = "the regression fits perfectly: it has no noise beyond rounding error"


def regressors(y: Floats, X: Floats | None, intercept: bool) -> Floats:
    """X with any constant in front. A series alone has only the constant."""
    ones = np.broadcast_to(1.0, (*y.shape, 1))
    if X is not None:
        return np.concatenate([ones, X], axis=2) if intercept else X
    if not intercept:
        raise OptionError("intercept=False needs the pair (y, X): a series has only its mean.")
    return ones
