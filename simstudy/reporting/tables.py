"""Pivoted tables of estimates, for a paper."""

import html
import itertools
import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.analysis.facets import Naming, unshown
from simstudy.analysis.indexed import ABSENT, Indexed
from simstudy.analysis.wording import MISSING, with_errors
from simstudy.reporting.spreadsheet import as_csv, csv_bytes
from simstudy.store.writing import write_atomically

Destination = str | os.PathLike[str] | None
_DAGGER = "\N{DAGGER}"
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Xi Pi Sigma Upsilon Phi Psi Omega"
)
_CASES = {False: "CAPITAL", True: "SMALL"}
_MATHEMATICS = {  # pdfLaTeX stops at these
    **{f"GREEK {_CASES[name.islower()]} LETTER {name}": f"\\{name}" for name in _GREEK.split()},
    "GREEK SMALL LETTER LAMDA": r"\lambda",
    "GREEK CAPITAL LETTER LAMDA": r"\Lambda",
    **{f"SUBSCRIPT {name}": f"_{n}" for n, name in enumerate(("ZERO", "ONE", "TWO", "THREE"))},
    "LESS-THAN OR EQUAL TO": r"\leq",
    "GREATER-THAN OR EQUAL TO": r"\geq",
    "NOT EQUAL TO": r"\neq",
    "ALMOST EQUAL TO": r"\approx",
    "INFINITY": r"\infty",
    "SQUARE ROOT": r"\surd",
    "MINUS SIGN": "-",
}
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # after \\ they would be its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " ", "\r": " "}
    | {'"': r"\texttt{\char34}", "`": r"\textasciigrave{}"}
    | {MISSING: "--", _DAGGER: r"\dag{}"}
    | {unicodedata.lookup(name): f"${command}$" for name, command in _MATHEMATICS.items()}
)


@dataclass(frozen=True)
class Entry:
    estimate: str = ""
    mcse: str = ""
    failed: int = 0
    number: float = np.nan
    """The estimate before rounding."""

    def __str__(self) -> str:
        error = f" ({self.mcse})" if self.mcse and self.estimate != MISSING else ""
        return self.estimate + error + _DAGGER * bool(self.failed)


@dataclass(frozen=True)
class Table:
    """Estimates with their Monte Carlo errors in brackets. Each `to_` method returns the text, and
    also writes it if it is given a path. `note` says what the numbers are.
    """

    stub: list[str]
    """The headings of the columns that name the rows."""
    rows: list[list[str]]
    columns: list[list[str]]
    """Each column's headings, from the outermost in."""
    entries: list[list[Entry]]
    note: str

    @classmethod
    def pivot(
        cls,
        estimates: Indexed,
        rows: Sequence[str],
        columns: Sequence[str],
        naming: Naming,
        *,
        errors: bool = True,
        digits: int | None = None,
        factor: float = 1,
        averaged: Sequence[str] = (),
    ) -> "Table":
        """Dimensions that are not placed, and vary, go in front of `rows`."""
        naming = naming.among(estimates)
        extra = unshown(estimates, [*rows, *columns])
        others = [name for name in estimates.varying() if name not in (*rows, *columns)]
        rows = [*(extra if rows else others), *rows]
        down, across = estimates.first_of_each(rows), estimates.first_of_each(columns)
        entries = [[Entry()] * len(across) for _ in range(len(down))]
        for i, j, (value, error), failed, number in zip(
            estimates.group_numbers(rows),
            estimates.group_numbers(columns),
            with_errors(estimates, factor, digits),
            estimates["failed"],
            estimates["estimate"],
            strict=True,
        ):
            entries[i][j] = Entry(value, error if errors else "", int(failed), number)
        fixed = estimates.record(
            0, [n for n in estimates.levels if n not in (*others, *rows, *columns)]
        )
        notes = [
            naming.settings(fixed) + (", in percent" if factor == 100 else ""),
            *naming.averaged(estimates, averaged),
            "Monte Carlo standard errors in brackets" * errors,
            f"{_DAGGER} Some replicates failed or gave no value" * bool(estimates["failed"].any()),
        ]
        names = [[*(naming(v, name) for v in estimates.levels[name]), ""] for name in rows]
        headings = [
            [
                "" if c == ABSENT else naming.level(n, estimates.levels[n][c])
                for n, c in zip(columns, codes, strict=True)
            ]
            for codes in across.codes[list(columns)].to_numpy()
        ]
        return cls(
            [naming(name) for name in rows],
            [
                [own[c] for own, c in zip(names, codes, strict=True)]
                for codes in down.codes[rows].to_numpy()
            ],
            [heading or ["estimate"] for heading in headings],
            entries,
            " ".join(f"{note.lstrip(', ')}." for note in notes if note),
        )

    @property
    def headings(self) -> list[str]:
        return [*self.stub, *(", ".join(filter(None, parts)) for parts in self.columns)]

    @property
    def body(self) -> list[list[str]]:
        return [[*row, *map(str, own)] for row, own in zip(self.rows, self.entries, strict=True)]

    def to_frame(self) -> pd.DataFrame:
        """The table's text."""
        return pd.DataFrame(self.body, columns=self.headings)

    def to_csv(self, path: Destination = None) -> str:
        """Errors, and any counts of replicates that were left out, have columns of their own, so
        that a spreadsheet sees numbers."""
        entries = [entry for row in self.entries for entry in row]
        parts = [
            "estimate",
            *(p for p in ("mcse", "failed") if any(getattr(e, p) for e in entries)),
        ]
        named = self.headings[len(self.stub) :]
        headings = [name + f" {part}" * (part != "estimate") for name in named for part in parts]
        body = [
            [*row, *(str(getattr(e, part)).replace(MISSING, "") for e in own for part in parts)]
            for row, own in zip(self.rows, self.entries, strict=True)
        ]
        text = as_csv(pd.DataFrame(body, columns=[*self.stub, *headings]))
        return _saved(text, path, csv_bytes(text))

    def to_markdown(self, path: Destination = None) -> str:
        lines = [list(map(_markdown, line)) for line in (self.headings, *self.body)]
        widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
        left = len(self.stub)
        lines.insert(1, ["-" * (w - 1) + ("-" if j < left else ":") for j, w in enumerate(widths)])
        padded = (
            [(str.ljust if j < left else str.rjust)(cell, widths[j]) for j, cell in enumerate(line)]
            for line in lines
        )
        text = "".join(f"| {' | '.join(line)} |\n" for line in padded)
        return _saved(f"{text}\n{_markdown(self.note)}\n", path)

    def to_latex(self, path: Destination = None) -> str:
        """A `tabular` that needs the package booktabs. A row's repeated names are left out."""
        left, depth = len(self.stub), len(self.columns[0])
        lines = [f"\\begin{{tabular}}{{{'l' * left}{'r' * len(self.columns)}}}", r"\toprule"]
        for level in range(1, depth):
            cells, rules, first = [""] * left, "", left + 1
            for heading, run in itertools.groupby(column[:level] for column in self.columns):
                span = len(list(run))
                cells.append(f"\\multicolumn{{{span}}}{{c}}{{{_latex(heading[-1])}}}")
                rules += f"\\cmidrule(lr){{{first}-{first + span - 1}}}"
                first += span
            lines += [" & ".join(cells) + r" \\", rules]
        innermost = [*self.stub, *(column[-1] for column in self.columns)]
        lines += [" & ".join(map(_latex, innermost)) + r" \\", r"\midrule"]
        for above, line in itertools.pairwise([[], *self.body]):
            same = [j < left - 1 and line[: j + 1] == above[: j + 1] for j in range(len(line))]
            cells = ["" if skip else _latex(cell) for cell, skip in zip(line, same, strict=True)]
            lines.append(" & ".join(cells) + r" \\")
        lines += [r"\bottomrule", r"\end{tabular}", f"% {' '.join(self.note.split())}"]
        return _saved("\n".join(lines) + "\n", path)

    def __repr__(self) -> str:
        return f"{self.to_frame().to_string(index=False)}\n{self.note}"

    def _repr_html_(self) -> str:
        frame = self.to_frame().to_html(index=False, max_rows=60)
        note = html.escape(self.note)
        return f'<div class="tex2jax_ignore mathjax_ignore">{frame}<p>{note}</p></div>'


def _latex(text: str) -> str:
    text = re.sub(r"(?<=-)(?=-)|(?<=')(?=')", "\0", text).translate(_LATEX).replace("\0", "{}")
    text = re.sub(r"\\dag\{\}$", r"\\rlap{\\dag}", text)  # so that the digits still line up
    return re.sub(r"(?<![^\s(])-(?=\d|inf\b)", "$-$", text)


def _markdown(text: str) -> str:
    # An underscore within a word has no meaning in Markdown.
    escaped = re.sub(r"([\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))
    return html.escape(escaped, quote=False)


def _saved(text: str, path: Destination, data: bytes | None = None) -> str:
    if path is not None:
        write_atomically(Path(path).expanduser(), data or text.encode())
    return text
