"""Parameters' values as they are typed after `--at` and `--set`."""

import ast
import re
from collections.abc import Mapping, Sequence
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
    for word in words:
        if word in texts:
            values.append(word)
            continue
        if not word or re.fullmatch(r"0\d+", word):  # as from 1,000
            raise StudyError(
                f"--set takes values between commas, as in {name}=50,1000, not {text!r}."
            )
        constant = word.lower() in ("true", "false", "none")
        value = plain_value(name, literal(word.capitalize() if constant else word))
        value = float(value) if only_floats and type(value) is int else value
        values.append(levels.get(identity(value), value))
    return values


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
