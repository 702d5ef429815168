import html
import re
from functools import partial

import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy import Grid, Scored, Study, compiled, dgp, from_table, load, measures, methods, plots
from simstudy.api.listings import as_written, listings
from tests.analysis.test_plots import words

SHIFT, PASSWORD = 0.25, "not for the report"
PIN = int("8642975")


def its(rng, n, level, sd=2):
    """Noise about a level.

    More than a paper needs.
    """
    return rng.normal(level + SHIFT, sd, n)


def centre(y):
    return y.mean() if PASSWORD and PIN else 0


def fit(y):
    if len(y) == 5 and y[0] > 1:
        raise ValueError("no fit")
    return {"b": centre(y), "se": y.std(ddof=1) / np.sqrt(len(y))}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("write_up") / "results"
    Study(
        its,
        Grid(n=[5, 20], level=[0, 1]),
        {"fit": fit, "drift": methods.DriftTest(), "top": lambda y: {"b": y.max(), "se": 1.0}},
        replicates={"fit": 100, "drift": 100, "top": 50},
        seed=7,
        measures={
            "covered": measures.Coverage("b", se="se", truth="level", df=lambda n: n - 1),
            "bias": measures.Bias(
                "b", truth=lambda level: level + SHIFT, where=lambda se: se < 1.1
            ),
        },
        plots=[plots.Curves("bias", "n")],
        question="Is the mean\nany good?\n\nMore.",
    ).run(folder, jobs=1, quiet=True)
    return folder


def test_the_paragraph_has_every_part_of_a_design(folder):
    results = load(folder)
    text, summary = results.describe(), results.summary()
    failed = (
        results.replicates().query("method == 'fit'").groupby(["n", "level"])["failure"].count()
    )
    largest = summary.groupby("measure")["mcse"].max()
    for part in (
        "question: Is the mean any good? Data",
        "its (Noise about a level; sd = 2)",
        "n (5, 20) and level (0, 1) in a full factorial design of 4 scenarios",
        "3 methods: fit, drift (DriftTest())",
        "top (lambda y: {'b': y.max(), 'se': 1.0})",
        "Each scenario had 100 replicates. The method top had 50 replicates in 4 scenarios.",
        "the coverage of 95% t intervals from b",
        "for the true value level with degrees of freedom n - 1; not for drift)",
        "the bias of b for the true value level + SHIFT in the replicates with se < 1.1",
        f"error was {largest['covered']:.2g} for covered and {largest['bias']:.2g} for bias",
        f"fit failed in {failed.sum()} of 400 replicates",
        f"up to {failed.max()}% in one scenario",
        "left out of bias because",
        f"seed was 7, and the software was simstudy {simstudy.__version__}",
        f"numpy {np.__version__}",
    ):
        assert part in text
    assert "\n" not in text


def imported(cells, asked=None):
    rows = [
        {**cell, "method": method, "replicate": i, "b": i / 2, "se": se}
        for cell in cells
        for method, se in (("ml", 1.0), ("median", None))
        for i in range(3)
    ]
    parameters = list(dict.fromkeys(name for cell in cells for name in cell))
    return from_table(pd.DataFrame(rows), parameters, measures=asked)


PROCESSES = Grid(dgp="ar", phi=[0.3, 0.8]) + Grid(dgp="ma", theta=0.5) + Grid(dgp="noise")


@pytest.mark.parametrize(
    ("grid", "sentence"),
    [
        (
            PROCESSES,
            "We varied the process and phi (0.3, 0.8; for ar only) in 4 scenarios, "
            "with theta = 0.5 (for ma only).",
        ),
        (Grid(law=["normal", "t, 3 df"]), "We varied law (normal; t, 3 df) in 2 scenarios."),
        (
            Grid(n=9) + Grid(n=9, k=2),
            "There were 2 scenarios, with n = 9 and k = 2 (in 1 scenario only).",
        ),
    ],
)
def test_the_paragraph_says_which_cells_have_a_parameter(grid, sentence):
    assert sentence in imported(grid.cells).describe()


def test_the_paragraph_claims_no_more_than_was_measured():
    asked = {
        "width": measures.Width("b", se="se", level=0.9),
        "small": measures.Mean("b", where=lambda se: se < 2),
        "gain": measures.Difference("b", baseline="ml"),
    }
    text = imported([{"n": 9}], asked).describe()
    for part in (
        "90% normal intervals from b and its standard error se; only for ml)",
        "in the replicates with se < 2; in all replicates for median)",
        "the difference of the mean of b from that of ml)",
        "The table records no failure.",
    ):
        assert part in text


def test_a_figure_says_what_a_hidden_parameter_follows_and_titles_every_panel():
    figure = imported(PROCESSES.cells).plot(plots.Curves("b", "method", colour="dgp", col="phi"))
    text = " ".join(words(figure).split())
    assert "theta changes with dgp." in text
    assert "no phi" in text


def test_the_report_opens_with_its_answer_and_shows_the_code(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    marks = ("<h1>", "<img", 'id="findings"', 'id="explorer"', 'id="ranges"', 'id="design"')
    assert [page.index(mark) for mark in marks] == sorted(map(page.index, marks))
    body = re.sub(r"<(script|style).*?</\1>", "", page, flags=re.S)
    text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())
    for part in (load(folder).describe(), "df=lambda n: n - 1", "def its(rng", "def centre(y)"):
        assert part in text
    assert "SHIFT = 0.25" in text
    for part in ("its its", "a function", PASSWORD, f"PIN = {PIN}"):
        assert part not in text


def test_an_unrepeatable_method_is_named_and_its_source_shown():
    study = Study(its, Grid(n=9, level=0), {"timed": simstudy.unrepeatable(centre)}, 5, plots=[])
    results = study.run(jobs=1, quiet=True)
    for text in (results.describe(), *results.notes):
        assert "The method timed is declared unrepeatable" in text
    assert len(results.notes) == 1
    assert "centre" in results.manifest.listings


class Trimmed:
    def __call__(self, y):
        return centre(y[1:])


def test_source_is_found_behind_wrappers_and_only_for_the_users_code():
    def score(found, truth):
        return found

    wrapped = {
        "a": partial(compiled(fit)),
        "b": Scored(Trimmed(), score),
        "c": methods.ADF(),
        "d": np.median,
    }
    found = listings(Study(dgp.random_walk, Grid(n=20), wrapped).design)
    assert found.keys() == {"fit", "centre", "Trimmed", "score"}
    assert found["score"] == "def score(found, truth):\n    return found"


def test_a_method_is_described_by_the_options_that_it_was_given():
    assert as_written(methods.KPSS(lags=4, trend="c")) == "KPSS(lags=4)"
    assert as_written(partial(its, sd=3)) == "its(sd=3)"
    assert as_written(Scored(partial(centre), fit)) == "centre, scored by fit"


def test_each_of_several_lambdas_on_a_line_is_given_as_itself():
    first, second = lambda a: lambda b: a + b, lambda c: 2
    shown = [str(measures.Bias("x", truth)) for truth in (first, first(1), second)]
    written = ["lambda a: lambda b: a + b", "lambda b: a + b", "lambda c: 2"]
    assert shown == [f"Bias('x', truth={text})" for text in written]


@pytest.mark.parametrize(
    ("edited", "shown"),
    [
        ("def half(y):\n    return y.mean() / 2  # as it was\n", True),
        ("def half(y):\n    return y.mean() / 3\n", False),
        ("def other(y):\n    return 1\ndef half(y):\n    return y.mean() / 2\n", False),
    ],
)
def test_source_that_is_not_what_ran_is_not_shown(tmp_path, edited, shown):
    file = tmp_path / "mine.py"
    file.write_text("def half(y):\n    return y.mean() / 2\n")
    module = {"__name__": "mine", "__file__": str(file)}
    exec(compile(file.read_text(), str(file), "exec"), module)
    file.write_text(edited)
    found = listings(Study(dgp.random_walk, Grid(n=20), module["half"]).design)["half"]
    assert found == edited.strip() if shown else found.startswith("# half is not shown")
