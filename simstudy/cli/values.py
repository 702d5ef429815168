"""Parameters' values as they are typed after `--at` and `--set`."""

import ast
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from simstudy.core.errors import StudyError

_PIECES = re.compile(r"""(?<![^\s,(\[])(?:"[^"]*"|'[^']*')|.""", re.S)
"""A quoted text, or else one character."""


def literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return float(text) if text in ("inf", "-inf", "nan") else text


def pairs(option: str, given: Sequence[str] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in given or ():
        name, equals, text = pair.partition("=")
        if not (equals and name.strip()):
            raise StudyError(f"{option} takes NAME=VALUE, not {pair!r}.")
        if found.setdefault(name.strip(), text) != text:
            raise StudyError(f"{option} gives {name.strip()} twice.")
    return found


def one_each(given: Sequence[str] | None) -> dict[str, Any]:
    return {name: literal(text) for name, text in pairs("--at", given).items()}


def axis(name: str, text: str, cells: Sequence[Mapping[str, Any]]) -> list[Any]:
    """The values between commas. One that the grid has keeps the form that it has there, as 1.0
    does when 1 is typed, so that its stored replicates are found."""
    from simstudy.core.grid import identity, plain_value

    levels = {identity(cell[name]): cell[name] for cell in cells if name in cell}
    texts = {level for level in levels.values() if isinstance(level, str)}
    only_floats = {type(level) for level in levels.values()} == {float}
    words = [text] if text in texts else _split(text.strip())
    if len(words) == 1 and isinstance(literal(words[0]), list):
        words = _split(words[0][1:-1])
    values = []
    for word in (each for typed in words for each in _unranged(typed)):
        if word in texts:
            values.append(word)
            continue
        if not word or re.fullmatch(r"0\d+", word):  # as from 1,000
            raise StudyError(
                f"--set takes values between commas, as in {name}=50,1000, not {text!r}."
            )
        constant = word.lower() in ("true", "false", "none")
        value = plain_value(name, literal(word.capitalize() if constant else word))
        if value == word and not texts and not re.fullmatch(r"[^\W\d][^()\[\]]*", word):
            raise StudyError(  # such as 1/2 or 10:50, which would reach the study as text
                f"--set cannot read {word!r} as a value of {name}. Write numbers between commas, "
                f"or {name}=range(10,50,10). If it is meant as text, put it in quotes."
            )
        value = float(value) if only_floats and type(value) is int else value
        values.append(levels.get(identity(value), value))
    return values


def _unranged(word: str) -> list[str]:
    """The numbers of a `range`, or else the word itself."""
    from simstudy.core.grid import MAX_CELLS

    numbers = range(0)
    if found := re.fullmatch(r"range\((.+)\)", word):
        with suppress(TypeError, ValueError):
            numbers = range(*literal(f"({found[1]},)"))
    if numbers[MAX_CELLS:]:
        raise StudyError(f"{word} is too long: a grid has at most {MAX_CELLS:,} cells.")
    return list(map(str, numbers)) or [word]


def _split(text: str) -> list[str]:
    """At the commas that are outside brackets and quotes."""
    words, depth = [""], 0
    for piece in _PIECES.findall(text):
        depth += (piece in ("(", "[")) - (piece in (")", "]"))
        if piece == "," and not depth:
            words.append("")
        else:
            words[-1] += piece
    if depth:
        raise StudyError(f"The brackets in {text!r} do not match.")
    return [word.strip() for word in words]
