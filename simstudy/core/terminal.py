"""Users' text on a terminal, where it must stay text."""

import re

from simstudy.core.labels import as_text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: object) -> str:
    """The text with its control characters spelt out, but for tabs and line ends."""
    plain = as_text(str(text)).replace("\r\n", "\n")
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], plain)
