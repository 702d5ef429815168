"""What `assess` and `race` share: the options that pick series from a file, and the printing."""

import functools
import inspect
import shutil
import sys
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from simstudy.cli import show
from simstudy.core.errors import OptionError, UnusableSeriesError

if TYPE_CHECKING:
    import pandas as pd

    from simstudy.apps.destination import Folder
    from simstudy.apps.prose import Account
    from simstudy.files.reading import Collection

Out = Annotated[
    Path | None, Option(metavar="DIR", help="Where to write. [default: results/COMMAND_FILE]")
]
By = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="With --all, a column that names the series; may be repeated."),
]


def described(metavar: str, meaning: str) -> Any:
    return Option(metavar=metavar, help=meaning)


@dataclass(frozen=True)
class Source:
    """The options that both commands pass to `read_series`."""

    file: Annotated[Path, Argument(metavar="FILE", help="A CSV, spreadsheet or Parquet file.")]
    column: Annotated[str | None, described("NAME", "The column of values, if several.")] = None
    where: Annotated[
        list[str] | None, described("COLUMN=VALUE", "Only these rows; may be repeated.")
    ] = None
    period: Annotated[int | None, described("N", "Points in a season. [default: from dates]")] = (
        None
    )
    start: Annotated[str | None, described("DATE", "Leave out what comes before.")] = None
    end: Annotated[str | None, described("DATE", "Leave out what comes after.")] = None
    exclude: Annotated[
        list[str] | None, described("FIRST:LAST", "Take this stretch as missing; may be repeated.")
    ] = None
    missing: Annotated[
        str | None,
        described("keep|fill|drop|zero", "Leave gaps open, fill them, close them up, or count 0."),
    ] = None
    dash: Annotated[str | None, described("zero|missing", "What a lone - stands for.")] = None
    sheet: Annotated[str | None, described("NAME", "The Excel sheet, if several.")] = None
    table: Annotated[int | None, described("N", "The table of the sheet, if several.")] = None
    dates: Annotated[str | None, described("NAME|none", "The column of dates, or none.")] = None
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read 01/02/2019.")
    ] = None
    decimal: Annotated[str | None, described("point|comma", "How to read 1.234.")] = None
    missing_codes: Annotated[
        list[str] | None,
        Option("--missing-code", metavar="X|none", help="Means no value; may be repeated."),
    ] = None

    def read(self) -> "pd.Series":
        from simstudy.apps.prose import extent
        from simstudy.files.reading import read_series

        given = self._options()
        y = read_series(self.file, **given)
        if given["where"]:
            y.name = f"{y.name} ({', '.join(given['where'].values())})"
        print(show.printable(f"Read {extent(y)}."), file=sys.stderr)
        return y

    def read_all(self, by: list[str] | None) -> "Collection":
        from simstudy.files.reading import read_collection

        series = read_collection(self.file, by=by or None, **self._options())
        print(f"Read {len(series):,} series.", file=sys.stderr)
        return series

    def _options(self) -> dict[str, Any]:
        if malformed := [pair for pair in self.where or () if "=" not in pair]:
            raise OptionError(f"--where takes COLUMN=VALUE, not {malformed[0]!r}.")
        where = dict(pair.split("=", 1) for pair in self.where or ())
        if len(where) < len(self.where or ()):
            raise OptionError("--where takes one value for each column.")
        given: dict[str, Any] = vars(self) | {"where": where}
        del given["file"]
        return given

    def name(self, *more: str) -> str:
        """Differs between the series of one file, so that one's results leave another's alone."""
        from simstudy.apps.destination import slug

        values = (pair.partition("=")[2] for pair in self.where or ())
        stretch = [self.start and f"from {self.start}", self.end and f"to {self.end}"]
        stretch += [f"without {each}" for each in self.exclude or ()]
        table = f"table {self.table}" if self.table else None
        return slug(
            *filter(
                None, (self.file.stem, self.sheet, table, self.column, *values, *stretch, *more)
            )
        )


def takes_source(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of `Source` in place of the command's first parameter."""
    file, *reading = inspect.signature(Source).parameters.values()
    own = list(inspect.signature(command).parameters.values())[1:]

    @functools.wraps(command, assigned=("__name__", "__doc__"))
    def with_source(**given: Any) -> None:
        source = Source(**{field.name: given.pop(field.name) for field in (file, *reading)})
        try:
            command(source, **given)
        except UnusableSeriesError as error:
            cause = str(error).rstrip(".")
            raise UnusableSeriesError(f"Cannot use {source.file}: {cause}.") from None

    parameters = [file, *own, *reading]
    with_source.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_source.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_source


def print_paragraph(text: str) -> None:
    width = min(shutil.get_terminal_size().columns, 100)
    show.say("\n" + (textwrap.fill(text, width) if sys.stdout.isatty() else text))
    sys.stdout.flush()


def print_account(account: "Account", folder: "Folder") -> None:
    print_paragraph(account.answer)
    print()
    show.table(account.table.headings, ([cell.text for cell in row] for row in account.table.rows))
    for text in (account.basis, *account.notes):
        print_paragraph(text)
    show.paths(folder.written)
