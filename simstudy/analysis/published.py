"""Published tables and findings, for a study to be checked against."""

import io
import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from simstudy.analysis.indexed import ABSENT, Indexed, Where
from simstudy.analysis.levels import is_number, names
from simstudy.analysis.measures.base import Measure
from simstudy.analysis.reader import Reader, require_dicts, require_fractions
from simstudy.core import options
from simstudy.core.errors import DataFileError, OptionError, StudyError, suggest


@dataclass(frozen=True)
class Finding(Reader):
    """A finding that was published in words, with what it says about one of the measures.

    The cells that `where` selects are averaged, for each method and each label of the output.
    Give either `about`, or `rises_with` and `falls_with`.

    Parameters
    ----------
    text : str
        The finding, as it is to be shown.
    measure : str
        The name of one of the study's measures.
    where : dict, optional
        For any parameter, label or `"method"`, the value or list of values that it concerns.
    about, within : float, optional
        The average is claimed to be `about` a value, to `within` a margin. By default that is half
        the value or, for a rate above 50%, half of what it lacks of 100%. So `about=0` alone can
        be contradicted, but never holds.
    whatever : str or list of str, optional
        Parameters at each of whose values that claim is made too.
    rises_with, falls_with : str or list of str, optional
        Parameters or labels with which it is claimed to rise or fall. "|mu|" stands for the
        absolute value of mu.

    Returns
    -------
    In `Results.verdicts`, "Holds", "Does not hold" or "Unclear" for each method. A claim about a
    value that is fixed by construction is "Not judged".

    Examples
    --------
    >>> from simstudy import Finding, from_table
    >>> table = {"method": "t", "replicate": range(1000), "reject": [True] * 120 + [False] * 880}
    >>> claim = Finding("The size is 5%", "reject", about=0.05)
    >>> from_table(table, published=claim).verdicts()["verdict"].item()
    'Does not hold'
    """

    text: str
    measure: str
    _: KW_ONLY
    where: Where | None = None
    about: float | None = None
    within: float = 0.0
    whatever: str | Sequence[str] | None = None
    rises_with: str | Sequence[str] | None = None
    falls_with: str | Sequence[str] | None = None

    def __post_init__(self) -> None:
        if (self.about is None) == (not self.directions) or (self.whatever and self.directions):
            raise OptionError(
                f"The finding {self.text!r} needs either about=, or rises_with= or falls_with=."
            )
        if self.about is not None:
            options.number("about", self.about)
        options.number("within", self.within, low=0)
        require_dicts(where=self.where)

    @property
    def directions(self) -> dict[str, int]:
        return dict.fromkeys(names(self.rises_with), 1) | dict.fromkeys(names(self.falls_with), -1)

    @property
    def dimensions(self) -> list[str]:
        along = (name.strip("|") for name in (*self.directions, *names(self.whatever)))
        return [*along, *super().dimensions]

    @property
    def measure_names(self) -> list[str]:
        return [self.measure]

    def check_kinds(self, measures: Mapping[str, Measure]) -> None:
        require_fractions(measures, [self.about, self.within])

    def check_directions(self, rows: Indexed) -> None:
        for name in {along.strip("|") for along in self.directions} & rows.levels.keys():
            if not all(is_number(rows.levels[name][c]) for c in rows.used(name) if c != ABSENT):
                raise StudyError(
                    f"Nothing can rise or fall with {name}, whose values are not numbers."
                )

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False)
class Published(Reader):
    """A published table of a measure, with a row for each value, to compare a study with.

    Parameters
    ----------
    table : path or DataFrame
        A CSV file, whose leading lines that start with # are skipped, or anything that makes a
        DataFrame. Columns named after parameters, labels, `method` or `measure` say which estimate
        each value belongs to. A column `note` is shown beside the comparison.
    measure : str, optional
        The name of the study's measure, unless the table has a column `measure`.
    source : str
        Where the table comes from.
    replicates : int, str or None
        How many the table used, or None if its values are exact.
    value : str, default "value"
        The column of numbers.
    out_of : float or str, default 1
        What values are divided by: 100 for percentages.
    rounding, tolerance : float or str, default 0
        The unit of the last printed digit, and any further error to allow, in the table's own
        units. Like `replicates` and `out_of`, each is a number or a column's name.
    where : dict, optional
        Fixes what the table leaves unsaid.
    rename : dict, optional
        Gives columns the study's names.

    Returns
    -------
    In `Results.verdicts`, "Agrees", "Differs", "Unclear" if the errors are too wide to tell, or
    "Not judged"; in `Results.comparison`, each value beside ours.

    Examples
    --------
    >>> from simstudy import Published, from_table
    >>> table = {"method": "t", "replicate": range(1000), "reject": [True] * 58 + [False] * 942}
    >>> theirs = Published({"value": [5.1]}, "reject", source="Paper", replicates=5000, out_of=100)
    >>> from_table(table, published=theirs).verdicts()["verdict"].item()
    'Agrees'
    """

    table: Any
    measure: str | None = None
    _: KW_ONLY
    source: str
    replicates: int | str | None
    value: str = "value"
    out_of: float | str = 1
    rounding: float | str = 0
    tolerance: float | str = 0
    where: Where | None = None
    rename: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        table = _read(self.table) if isinstance(self.table, str | os.PathLike) else self.table
        require_dicts(where=self.where, rename=self.rename)
        try:
            table = pd.DataFrame(table)
        except (TypeError, ValueError) as error:
            raise OptionError(f"The table of {self.source} makes no DataFrame: {error}") from error
        table = table.reset_index(drop=not any(table.index.names))
        object.__setattr__(self, "table", table)
        for column in self.rename or {}:
            self._require(column, table)
        if self.measure is None:
            self._require("measure", self.rows)
        self.numbers("value")
        for option in ("replicates", "out_of", "rounding", "tolerance"):
            values, zero_allowed = self.numbers(option), option in ("rounding", "tolerance")
            if ((values < 0) | ((values == 0) & (not zero_allowed))).any():
                raise OptionError(f"{option} cannot be {values.min():g} in {self.source}.")

    @property
    def rows(self) -> pd.DataFrame:
        return self.table.rename(columns=self.rename or {})

    @property
    def keys(self) -> list[str]:
        """The columns that may say which estimate a value belongs to."""
        used = (self.value, self.replicates, self.out_of, self.rounding, self.tolerance)
        return [column for column in self.rows.columns if column not in used]

    @property
    def measure_names(self) -> list[str]:
        return [self.measure] if self.measure else self.rows["measure"].unique().tolist()

    def check_kinds(self, measures: Mapping[str, Measure]) -> None:
        rates = [name for name, measure in measures.items() if measure.is_rate]
        of_rate = pd.Series(self.rows.get("measure", self.measure), self.rows.index).isin(rates)
        values = self.numbers("value") / self.numbers("out_of")
        if (((values < 0) | (values > 1)) & of_rate).any():
            raise StudyError("Its rates are not between 0 and 1. For percentages, give out_of=100.")

    def check_keys(self, known: Sequence[str]) -> None:
        """Refuse values that the `known` parameters and labels cannot tell apart."""
        keys = [name for name in self.keys if name in known]
        rows = self.rows[self.numbers("value").notna()]
        if len(rows) > (len(rows[keys].map(repr).drop_duplicates()) if keys else 1):
            others = [repr(name) for name in self.keys if name not in (*keys, "note")]
            advice = f" These columns name no parameter or label: {', '.join(others)}; see rename=."
            raise StudyError(
                f"Its table has several values for one estimate.{advice if others else ''}"
            )

    def numbers(self, option: str) -> pd.Series:
        """An option's value in each row. Exact values have infinitely many replicates."""
        given, rows = getattr(self, option), self.rows
        if not isinstance(given, str):
            number = float("inf") if given is None else options.number(option, given)
            return pd.Series(number, index=rows.index)
        self._require(given, rows)
        try:
            return rows[given].astype(float)
        except (TypeError, ValueError) as error:
            raise OptionError(f"The column {given!r} of {self.source}: {error}.") from error

    def _require(self, column: str, table: pd.DataFrame) -> None:
        if column not in table.columns:
            advice = suggest(column, table.columns)
            raise OptionError(f"The table of {self.source} has no column {column!r}. {advice}")

    def __str__(self) -> str:
        return self.source


def _read(path: str | os.PathLike[str]) -> pd.DataFrame:
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").splitlines(keepends=True)
        text = "".join(itertools.dropwhile(lambda line: line.startswith("#"), lines))
        return pd.read_csv(io.StringIO(text), keep_default_na=False, na_values=[""])
    except (OSError, ValueError) as error:
        raise DataFileError(f"Could not read the published table {path}: {error}") from error
