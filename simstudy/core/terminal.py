"""Users' text on a terminal, where it must stay text."""

import re
import shlex
from collections.abc import Iterable

from simstudy.core.labels import as_text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_NEEDS_NO_QUOTES = re.compile(r"[\w+=:,./-]+", re.ASCII)
# What sh or PowerShell would act on even between double quotes.
_ACTIVE = re.compile(r'["“”„$`!\n]|\\(?=\\|$)')


def printable(text: object) -> str:
    """The text with its control characters spelt out, but for tabs and line ends."""
    plain = as_text(str(text)).replace("\r\n", "\n")
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], plain)


def command_line(words: Iterable[str]) -> str:
    """A line to paste into sh, PowerShell or cmd.exe, the last of which knows no single quotes."""
    return " ".join(map(quoted, words))


def quoted(word: str) -> str:
    """One word of such a line. If no form suits all three shells, it gets that of sh."""
    if _NEEDS_NO_QUOTES.fullmatch(word):
        return word
    return shlex.quote(word) if _ACTIVE.search(word) else f'"{word}"'


def inert_literal(text: str) -> str:
    """A Python literal of this text, which `quoted` can give to any of those shells."""
    spelt = (
        ascii(letter)[1:-1] if not letter.isprintable() or letter in "“”„" else letter
        for letter in text.translate({ord(mark): rf"\x{ord(mark):x}" for mark in "'\"\\$`!"})
    )
    return f"'{''.join(spelt)}'"
