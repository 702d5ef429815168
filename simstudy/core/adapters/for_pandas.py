"""pandas' private parts. The caller passes the module, as a worker may never need to import it."""

from types import ModuleType
from typing import Any

CACHES = ("_cache", "_item_cache")
"""Attributes that fill as a table is displayed. statsmodels' results use the first too."""


def default_options(pandas: ModuleType) -> dict[str, Any]:
    return {name: each.defval for name, each in pandas._config.config._registered_options.items()}


def accessor_names(cls: Any) -> set[str]:
    """Of `Series`, `DataFrame` or `Index`: those that come with it, and those registered since."""
    return cls._accessors
