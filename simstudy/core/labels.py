"""Labels that hold mathematics. All other text stays text, wherever it is written."""

import re
from collections.abc import Callable

from simstudy.core.errors import OptionError

# Unicode keeps these two for a program's own use, so no ordinary text holds them.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
MATHEMATICS = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")


class Math(str):
    r"""A label that is mathematics, for a table or figure.

    It is a string, so it can be joined to text, which stays text.

    Parameters
    ----------
    formula : str
        LaTeX, without dollar signs. A figure takes the part of it that matplotlib knows.

    Examples
    --------
    >>> from simstudy import Math
    >>> labels = {"rho": Math(r"\rho"), "bias": "Bias of " + Math(r"\hat\rho")}
    >>> labels["rho"]
    Math('\\rho')
    """

    def __new__(cls, formula: str) -> "Math":
        if not isinstance(formula, str) or not formula.strip() or re.search(r"(?<!\\)\$", formula):
            raise OptionError(
                f'Math takes LaTeX without dollar signs, as in Math(r"\\rho"), not {formula!r}.'
            )
        if re.search(r"[\a\b\f\v]|[\t\r]\w", formula):
            raise OptionError(f'Math was given {formula!r}. Write a raw string, as in r"\\rho".')
        return super().__new__(cls, _OPEN + " ".join(as_text(formula).split()) + _CLOSE)

    def __getnewargs__(self) -> tuple[str]:
        return (self[1:-1],)

    def __repr__(self) -> str:
        return f"Math({self[1:-1]!r})"


def has_math(label: str) -> bool:
    return _OPEN in label


def with_dollars(label: str, escape: Callable[[str], str]) -> str:
    """The label with its mathematics between dollar signs, and its text escaped."""
    parts = enumerate(MATHEMATICS.split(label))
    return "".join(f"${part}$" if position % 2 else escape(part) for position, part in parts)


def as_text(label: str) -> str:
    """The label where mathematics cannot be set: as it was written."""
    return label.replace(_OPEN, "").replace(_CLOSE, "")
