"""What running, verifying and packing need to know of a `Study`, which itself calls them."""

from pathlib import Path
from typing import Protocol

from simstudy.api.specification import Analysis
from simstudy.runner.planning.design import Design


class Definition(Protocol):
    """The attributes are those of `Study`."""

    @property
    def name(self) -> str: ...
    @property
    def question(self) -> str: ...
    @property
    def source(self) -> Path | None: ...
    @property
    def file(self) -> str: ...
    @property
    def settings(self) -> tuple[str, ...]: ...
    @property
    def design(self) -> Design: ...
    @property
    def analysis(self) -> Analysis: ...
