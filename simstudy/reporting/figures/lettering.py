"""Measuring and wrapping the texts of a figure, of which only `Math` is ever mathematics."""

import re
import textwrap
from collections.abc import Sequence
from functools import lru_cache

from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text

from simstudy.core.errors import StudyError
from simstudy.core.labels import MATHEMATICS, Math, as_text, has_math, with_dollars
from simstudy.reporting.figures.style import TEXT

_GLUE = "\N{NO-BREAK SPACE}"


def for_matplotlib(label: str) -> str:
    """The label for a text that parses mathematics."""
    return with_dollars(label, lambda text: text.replace("$", r"\$"))


def from_matplotlib(text: str) -> str:
    parts = enumerate(re.split(r"(?<!\\)\$", text))
    return "".join(Math(part) if n % 2 and part else part.replace(r"\$", "$") for n, part in parts)


def write(text: Text, label: str) -> None:
    text.set_parse_math(has_math(label) or "$" not in label)  # for what a user may put there too
    text.set_text(for_matplotlib(label) if has_math(label) else label)


@lru_cache(maxsize=4096)
def width(text: str, size: float = TEXT) -> float:
    """About how many inches the text's longest line takes."""
    return max([0.0, *(_line_width(line, size) for line in text.splitlines() if line)])


def _line_width(line: str, size: float) -> float:
    if has_math(line):
        try:
            parsed = MathTextParser("path").parse(
                for_matplotlib(line), 72, FontProperties(size=size)
            )
        except ValueError as error:
            cause = str(error).strip().splitlines()[-1]
            raise StudyError(
                f"matplotlib cannot set the label {as_text(line)!r}: {cause}"
            ) from None
        return parsed.width / 72
    font = get_font(findfont(FontProperties()))
    font.set_size(size, 720)
    font.set_text(line)
    return font.get_width_height()[0] / 64 / 720


def wrapped(text: str, inches: float, size: float = TEXT) -> str:
    """The text on as many lines as it needs to fit, broken between "name = value" pairs first."""
    if width(text, size) <= inches:
        return text
    glued = text.replace(" = ", f"{_GLUE}={_GLUE}")
    if has_math(text):
        words = MATHEMATICS.sub(lambda found: found[0].replace(" ", _GLUE), glued).split(" ")
        lines: list[str] = []
        for word in (word.replace(_GLUE, " ") for word in words):
            if lines and width(f"{lines[-1]} {word}", size) <= inches:
                word = f"{lines.pop()} {word}"
            lines.append(word)
        return "\n".join(lines)
    letters = max(int(0.96 * len(text) * inches / width(text, size)), 6)
    glued = glued if max(map(len, glued.split(" "))) <= letters else text
    return textwrap.fill(glued, letters).replace(_GLUE, " ")


def one_line(labels: Sequence[str], most: int = 60) -> list[str]:
    """Labels for ticks and keys. Long ones lose their middles, if they can still be told apart."""
    whole, half = [" ".join(label.split()) for label in labels], most // 2
    cut = [
        t if len(t) <= most or has_math(t) else f"{t[:half]}\N{HORIZONTAL ELLIPSIS}{t[-half:]}"
        for t in whole
    ]
    return cut if len(set(cut)) == len(set(whole)) else whole


def height(text: str, size: float = TEXT) -> float:
    return (text.count("\n") + 1) * 1.25 * size / 72 if text else 0.0
