"""Names for the kinds of array that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Booleans = NDArray[np.bool_]
Causes = NDArray[np.object_]
"""For each row of a batch, why it failed, or None."""
Outputs = dict[str, Any]
"""For each output, an array with a value a row, or a DataFrame for a labelled vector."""
