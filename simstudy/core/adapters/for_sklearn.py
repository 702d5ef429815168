"""scikit-learn's private parts. The caller passes the module, which is slow to import."""

from types import ModuleType
from typing import Any


def default_options(sklearn: ModuleType) -> dict[str, Any]:
    """`set_config` changes only each thread's own copy of these."""
    return sklearn._config._global_config
