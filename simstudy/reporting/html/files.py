"""Writing summary.csv, the figures and report.html."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from simstudy.analysis.agreement import Comparison
from simstudy.analysis.source import Source, skipping
from simstudy.core.errors import StudyError
from simstudy.core.forks import shared_out
from simstudy.reporting.figures import style
from simstudy.reporting.html.page import Picture, render
from simstudy.reporting.html.reported import Reported
from simstudy.reporting.html.study_report import contents
from simstudy.reporting.plots.base import Plot
from simstudy.reporting.spreadsheet import as_csv, csv_bytes
from simstudy.store.writing import write_atomically

_FORMS = ("png", "pdf")
_OUTDATED = "outdated"
_PAGES = ("summary.csv", "report.html")


def write_files(
    results: Reported, source: Source, comparisons: list[Comparison], folder: Path, jobs: int
) -> list[Path]:
    written = []

    def write(path: Path, data: bytes) -> None:
        write_atomically(path, data)
        written.append(path)

    write(folder / "summary.csv", csv_bytes(as_csv(results.summary())))
    plots, pictures = results.plots, []
    names = [_name(plot, number, len(plots)) for number, plot in enumerate(plots, start=1)]
    drawings = [partial(_drawn, results, *pair) for pair in zip(plots, names, strict=True)]
    page, *figures = shared_out([partial(contents, results, source, comparisons), *drawings], jobs)
    for number, (plot, name, figure) in enumerate(zip(plots, names, figures, strict=True), start=1):
        with skipping(f"figure {number}, {plot}", results.notes):
            if isinstance(figure, StudyError):
                raise figure
            title, files = figure
            for form, data in files.items():
                write(folder / "figures" / f"{name}.{form}", data)
            pictures.append(Picture(files["png"], title, f"figures/{name}.pdf"))
    for path in (folder / "figures").glob("[0-9]*"):
        if path not in written and _is_ours(path):
            path.unlink()
    write(folder / "report.html", render("study.html", pictures=pictures, **page).encode())
    return written


def _name(plot: Plot, number: int, count: int) -> str:
    words = re.findall("[a-z0-9]+", f"{type(plot).__name__} {plot.subject}".lower())
    return f"{number:0{len(str(count))}}-{'-'.join(words)}"[:60].rstrip("-")


def _drawn(results: Reported, plot: Plot, name: str) -> tuple[str, dict[str, bytes]] | StudyError:
    """The figure's title and its files, or why it cannot be drawn."""
    try:
        figure = results.plot(plot)
        files = {form: style.render(figure, form, _signature(name)) for form in _FORMS}
    except StudyError as error:
        return error
    return figure.get_suptitle(), files


def set_aside(folder: Path) -> None:
    """Move what an earlier run wrote out of the way, so that it cannot pass for current."""
    for path in _written(folder):
        target = folder / _OUTDATED / path.relative_to(folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target)


def forget_outdated(folder: Path) -> None:
    for path in _written(folder / _OUTDATED):
        path.unlink()
    for emptied in (folder / _OUTDATED / "figures", folder / _OUTDATED):
        with suppress(OSError):
            emptied.rmdir()


def _written(folder: Path) -> list[Path]:
    figures = filter(_is_ours, (folder / "figures").glob("[0-9]*"))
    return [*(folder / name for name in _PAGES if (folder / name).is_file()), *figures]


def _signature(name: str) -> str:
    return f"simstudy, as figure {name}."


def _is_ours(path: Path) -> bool:
    """A figure carries its own name, so that a copy under another name is left alone."""
    if path.suffix[1:] not in _FORMS or not path.is_file():
        return False
    return _signature(path.stem).encode() in path.read_bytes()
