"""The report's explorer, in a browser that has no network."""

import html
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from simstudy import Grid, from_table, load, measures, plots
from simstudy.cli.main import app
from simstudy.reporting.html import explorer
from tests.analysis.z_study import fragile, run, z_test

HOSTILE = '</script><script>window.ran=1</script> <a href="x">&amp; %{x}</a> \'\\'


def with_tags(y):
    # </pre></script><script>window.ran = 1</script>
    return {"mean": np.median(y), "reject": y[0] > 1}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explorer") / "results"
    run(
        folder,
        grid=Grid(mu=[0, 0.25, 0.5], n=[4, 16], shape=["flat", HOSTILE]) + Grid(mu=[0, 1], n=64),
        methods={"z": z_test, "fragile": fragile, HOSTILE: with_tags},
        replicates=40,
        measures={
            "rejected": measures.Rate("reject"),
            HOSTILE: measures.Bias("mean", "mu"),
            "sign": measures.Share("sign", methods=["z", "fragile"]),
            "last": measures.Mean("last", methods="z"),
        },
        plots=[plots.Curves("rejected", x="mu", where={"n": 4, "shape": "flat"})],
    )
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no chromium on the PATH.")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


class Explorer:
    def __init__(self, browser, file, frame=False):
        self.window, self.events = browser.new_page(offline=True), []
        self.window.on("request", lambda request: self.events.append(request.url[:5]))
        self.window.on("pageerror", self.events.append)
        self.window.goto(file.as_uri())
        self.page = self.window.frames[-1] if frame else self.window
        self.wait()

    def wait(self):
        self.page.wait_for_selector("#explorer[aria-busy=false]")

    def choose(self, **choices):
        for name, label in choices.items():
            control = self.page.locator(f"select[name={name}]")
            if not control.count():
                control = self.page.locator(f".filters label:has(span:text-is('{name}')) select")
            control.select_option(label=label)
            self.wait()

    @property
    def line(self):
        return self.page.text_content("#explorer-python")

    def drawn(self):
        """The estimates that Plotly holds."""
        found = self.page.evaluate(
            """document.getElementById("explorer-chart").data.filter(trace => trace.text)
               .flatMap(trace => trace.z ? trace.z.flat() : trace.y).filter(v => v !== null)"""
        )
        return sorted(found)

    def plot(self):
        """The description in the line of Python."""
        return eval(self.line.removeprefix("results.plot"), {"plots": plots})


@pytest.fixture(scope="module")
def opened(browser, folder):
    return Explorer(browser, folder / "report.html")


@pytest.fixture
def view(opened):
    yield opened
    assert set(opened.events) <= {"file:", "data:"}
    assert opened.page.evaluate("window.ran") is None


@pytest.fixture(scope="module")
def summary(folder):
    return pd.read_csv(folder / "summary.csv")


def reset(view):
    view.choose(measure="rejected", kind="Curves", baseline="none", x="mu", second="method")
    view.choose(col="none", row="none", n="4", shape="flat")


def test_it_opens_like_the_first_figure_with_the_values_of_the_summary(view, summary):
    reset(view)
    own = summary.query("measure == 'rejected' and n == 4 and shape == 'flat'")
    assert view.drawn() == pytest.approx(sorted(own["estimate"]), 1e-12)
    assert view.plot() == plots.Curves(
        "rejected", "mu", colour="method", where={"n": 4, "shape": "flat"}
    )


@pytest.mark.parametrize(
    ("choices", "count"),
    [
        ({"measure": HOSTILE, "shape": HOSTILE}, 9),
        ({"n": "64"}, 6),  # whose cells have no shape
        ({"x": "n", "mu": "0.25"}, 6),
        ({"x": "method", "second": "shape", "col": "n", "mu": "0"}, 15),
        ({"kind": "Heatmap", "second": "n", "row": "shape"}, 42),
        ({"baseline": "z", "col": "n"}, 12),
        ({"kind": "Heatmap", "second": "n", "baseline": HOSTILE}, 12),
        ({"measure": "sign", "kind": "Heatmap", "category": "up"}, 6),
        ({"measure": "last", "second": "h"}, 9),
    ],
)
def test_each_view_shows_what_its_line_of_python_draws(view, folder, choices, count):
    reset(view)
    view.choose(**choices)
    results = load(folder)
    assert len(view.drawn()) == count
    assert view.drawn() == sorted(view.plot().estimates(results._source)["estimate"])
    assert eval(view.line, {"results": results, "plots": plots}).axes


def test_a_view_says_what_it_holds(view, summary):
    reset(view)
    assert view.page.locator(".xtick text").all_text_contents() == ["0", "0.25", "0.5"]
    view.choose(kind="Heatmap", second="n", col="method")
    own = summary.query("measure == 'rejected' and shape == 'flat'")["estimate"]
    written = view.page.locator(".heatmap-label text").all_text_contents()
    assert sorted(float(text[:-1]) for text in written) == pytest.approx(
        sorted(100 * own), abs=0.51
    )
    for method in range(3):
        assert ("Here method" in view.page.inner_text("#explorer-note")) == (method == 2)
        view.page.uncheck(f"input[name=method{method}]")
        view.wait()
    assert "Tick a method" in view.page.inner_text("#explorer-note")
    for method in range(3):
        view.page.check(f"input[name=method{method}]")


def test_a_difference_is_that_of_the_summary(view, summary):
    reset(view)
    view.choose(baseline="z")
    own = summary.query("measure == 'rejected' and n == 4 and shape == 'flat'")
    wide = own.pivot(index="mu", columns="method", values="estimate")
    differences = wide.drop(columns="z").sub(wide["z"], axis=0).to_numpy().ravel()
    assert view.drawn() == pytest.approx(sorted(differences))


def test_hovering_gives_the_estimate_its_error_and_the_failures(view, summary):
    reset(view)
    view.choose(measure=HOSTILE)
    view.page.locator("#explorer-chart").scroll_into_view_if_needed()
    point = view.page.locator(".scatterlayer .trace:has(.point)").nth(1).locator(".point").first
    point.hover(force=True)
    view.page.wait_for_selector(".hovertext")
    text = "\n".join(view.page.locator(".hovertext tspan.line").all_text_contents())
    own = summary.query("method == 'fragile' and mu == 0 and n == 4 and shape == 'flat'")
    row = own[own["measure"] == HOSTILE].iloc[0]
    shown = re.search(r"Estimate (\S+)\nMonte Carlo error (\S+)\n.*\n(\d+) failed", text).groups()
    assert row["failed"] > 0
    assert list(map(float, shown)) == pytest.approx([*row[["estimate", "mcse", "failed"]]], 1e-3)


def test_the_keyboard_works_every_control_and_reaches_the_values(view, summary):
    reset(view)
    keys, lines = view.page.keyboard, {view.line}
    view.page.focus("select[name=baseline]")
    for key in ("Tab", "ArrowDown", "Tab", "ArrowDown", "Tab", "Space", "Tab", "Tab", "Tab"):
        keys.press(key)
        view.wait()
        lines.add(view.line)
    assert len(lines) == 4
    assert view.plot().where == {"n": 16, "shape": HOSTILE, "method": ["fragile", HOSTILE]}
    keys.press("Enter")
    rows = [line.split("\t") for line in view.page.inner_text("#explorer table").splitlines()]
    own = summary.query("measure == 'rejected' and n == 16 and method != 'z'")
    own = own[own["shape"] == HOSTILE]
    assert [row[0] for row in rows[1:]] == own["method"].tolist()
    np.testing.assert_allclose(
        np.array(rows)[1:, 2:].astype(float), own[rows[0][2:]].to_numpy(), rtol=1e-3
    )
    view.page.check("input[name=method0]")


def test_labels_and_source_stay_text(view):
    reset(view)
    view.choose(measure=HOSTILE, second="none", col="shape")
    assert not view.page.locator("#explorer a, #explorer script").count()
    assert HOSTILE in view.page.text_content("#explorer fieldset")
    assert any(
        t.startswith(HOSTILE[:20]) for t in view.page.locator("svg text").all_text_contents()
    )
    assert "# </pre></script><script>window.ran = 1</script>" in view.page.inner_text("main")


def test_it_fits_a_phone(view):
    reset(view)
    view.choose(col="n")
    view.page.set_viewport_size({"width": 400, "height": 800})
    view.page.wait_for_function("document.querySelector('#explorer-chart svg').clientWidth < 400")
    assert view.page.evaluate("document.documentElement.scrollWidth") <= 400
    view.page.set_viewport_size({"width": 1280, "height": 720})


def test_on_paper_and_without_javascript_the_figures_remain(view, browser, folder):
    still = browser.new_page(offline=True, java_script_enabled=False)
    still.goto((folder / "report.html").as_uri())
    view.page.emulate_media(media="print")
    for page in (still, view.page):
        assert page.is_visible("figure img")
        assert not page.is_visible("#explorer")
    view.page.emulate_media(media="screen")
    still.close()


def test_no_line_joins_two_processes(browser, tmp_path):
    table = {"dgp": ["ar", "walk", "ar"], "n": [1, 2, 3], "lags": [4, 5, 6], "b": [7, 8, 9]}
    from_table(table, ["dgp", "n", "lags"], None, None, plots=[]).write(tmp_path)
    view = Explorer(browser, tmp_path / "report.html")
    assert view.drawn() == [7, 9]
    assert "lags changes too" in view.page.text_content("#explorer-note")
    view.window.close()


def test_it_shows_in_a_notebook(browser, tmp_path):
    results = from_table({"method": "t", "replicate": range(4), "b": [1, 2, 3, 6]}, plots=[])
    (tmp_path / "cell.html").write_text(results._repr_html_(), encoding="utf-8")
    view = Explorer(browser, tmp_path / "cell.html", frame=True)
    assert view.drawn() == [3]
    assert eval(view.line, {"results": results, "plots": plots}).axes
    view.window.close()


@pytest.mark.parametrize("release", ["format_1", "format_2"])
def test_results_of_earlier_releases_get_the_explorer(browser, tmp_path, release):
    stored = Path(__file__).parent.parent / "results" / release
    folder = shutil.copytree(stored / "results", tmp_path / "results")
    assert CliRunner().invoke(app, ["report", str(folder), "--jobs", "1"]).exit_code == 0
    view = Explorer(browser, folder / "report.html")
    then = pd.read_csv(stored / "summary.csv")["estimate"].to_numpy()
    assert view.drawn()
    assert all(np.isclose(value, then, rtol=1e-9).any() for value in view.drawn())
    view.window.close()


def test_past_its_limit_the_explorer_is_left_out_with_a_note(monkeypatch, tmp_path):
    monkeypatch.setattr(explorer, "MOST_ESTIMATES", 2)
    from_table({"n": [1, 2, 3], "b": [1, 2, 3]}, ["n"], None, None, plots=[]).write(tmp_path)
    page = html.unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "it takes up to 2 estimates, and this study has 3" in page
    assert len(page) < 100_000
