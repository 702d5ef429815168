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
    """An unfitted copy in which each `random_state` of None is 0, at any depth.

    That includes its splitters, and the estimators among which a search chooses.
    """
    from sklearn.base import clone

    model = clone(estimator)
    if model is not estimator:  # one that is frozen is never fitted again
        options = model.get_params(deep=False)
        seeds = {name: _seeded_option(name, value) for name, value in options.items()}
        model.set_params(**{name: v for name, v in seeds.items() if v is not options[name]})
    return model


def _seeded_option(name: Any, value: Any) -> Any:
    if value is None:
        return 0 if str(name).rpartition("__")[2] == "random_state" else None
    if type(value) is dict:
        return {key: _seeded_option(key, each) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_seeded_option(name, each) for each in value)
    if isinstance(value, type):
        return value
    return seeded_clone(value) if hasattr(value, "get_params") else seeded(value)
