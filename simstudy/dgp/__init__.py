"""Data-generating processes and their innovations."""

import importlib
from typing import Any

import lazy_loader

_load, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ = sorted([*__all__, "like"])


def __getattr__(name: str) -> Any:
    if name == "like":  # it fits forecasters, of which this folder knows nothing
        return importlib.import_module("simstudy.apps.likeness").like
    return _load(name)


def __dir__() -> list[str]:
    return __all__
