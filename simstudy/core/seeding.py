"""Making scikit-learn's objects repeat: a `random_state` of None is NumPy's global generator."""

import copy
from typing import Any


def seeded(splitter: Any) -> Any:
    """The splitter or, if its `random_state` is None, a copy in which that is 0."""
    if getattr(splitter, "random_state", 0) is None:
        splitter = copy.copy(splitter)
        splitter.random_state = 0
    return splitter


def seeded_clone(estimator: Any) -> Any:
    """An unfitted copy in which each `random_state` of None is 0, its splitters' included."""
    from sklearn.base import clone

    model, seeds = clone(estimator), {}
    for name, value in model.get_params().items():
        option = name.rpartition("__")[2]
        if option == "cv":
            seeds[name] = seeded(value)
        elif option == "random_state" and value is None:
            seeds[name] = 0
    return model.set_params(**seeds)
