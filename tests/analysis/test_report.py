import shutil
from dataclasses import replace

import pandas as pd
import pytest

from simstudy import Grid, Published, load, measures, plots
from simstudy.api.results import Results
from simstudy.store.stored import StoredRun
from tests.analysis.z_study import AWKWARD, fragile, run, z_test

CURVES = plots.Curves("bias", "mu", where={"n": 16})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report") / "results"
    run(
        folder,
        grid=Grid(mu=[-10, -2, 0, 9, 10], n=[4, 16], shape=["\N{GREEK SMALL LETTER MU}"]),
        methods={"z": z_test, AWKWARD: fragile},
        measures={AWKWARD: measures.Mean("mean")},
        plots=[plots.Heatmap(AWKWARD, "mu", "n")],
        published=Published(
            {"value": [0]}, AWKWARD, source=AWKWARD, replicates=9, where={"mu": 0, "n": 4}
        ),
        question=f"Is {AWKWARD} text?",
    )
    return folder


@pytest.fixture(scope="module")
def page(folder):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no chromium on the PATH.")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        page = browser.new_page(offline=True)
        page.events = []
        page.on("request", lambda request: page.events.append(request.url[:5]))
        page.on("pageerror", page.events.append)
        alone = shutil.copy(folder / "report.html", folder.parent / "alone.html")
        page.goto(alone.as_uri())
        yield page
        browser.close()


def test_the_report_opens_alone_and_offline_with_its_figures(page):
    assert [event for event in page.events if event != "data:"] == ["file:"]
    assert (
        page.eval_on_selector_all("img", "all => all.map(i => i.naturalWidth > 500)") == [True] * 2
    )


def test_names_stay_text_in_the_browser(page):
    assert page.inner_text("h1") == f"Is {AWKWARD} text?"
    assert page.evaluate("window.ran") is None
    assert AWKWARD in page.inner_text("#failures ~ .scroll")


def test_tables_sort_by_number(page):
    table = page.locator("#estimates ~ .scroll").first
    heading = table.get_by_role("button").nth(2)
    for reverse in (False, True):
        heading.click()
        values = [
            float(text.split()[0]) for text in table.locator("td:nth-child(3)").all_inner_texts()
        ]
        assert len(values) == 10
        assert values == sorted(values, reverse=reverse)


@pytest.mark.parametrize(("media", "width"), [("screen", 390), ("print", 680)])
def test_nothing_runs_off_a_phone_or_a_sheet_of_paper(page, media, width):
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_names_do_not_become_paths_or_formulas(folder):
    [png, pdf] = sorted((folder / "figures").iterdir(), reverse=True)
    assert png.read_bytes().startswith(b"\x89PNG")
    assert pdf.read_bytes().startswith(b"%PDF")
    assert png.stem.replace("-", "").isalnum()
    written, summary = pd.read_csv(folder / "summary.csv"), load(folder).summary()
    assert set(written["measure"]) == {f"'{AWKWARD}"}
    texts = ["method", "measure"]
    pd.testing.assert_frame_equal(written.drop(columns=texts), summary.drop(columns=texts))


def test_the_report_is_rebuilt_the_same_from_stored_results(folder, tmp_path):
    for path in load(folder).write(tmp_path):
        if path.name != "report.html":  # it shows timings, which end after it is first written
            assert path.read_bytes() == (folder / path.relative_to(tmp_path)).read_bytes()
    assert "Is =1+1" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_only_our_outdated_figures_are_removed(tmp_path):
    run(tmp_path, plots=[CURVES])
    figures = tmp_path / "figures"
    shutil.copy(figures / "1-curves-bias.png", figures / "1-curves-bias-kept.png")
    run(tmp_path)
    assert [path.name for path in figures.iterdir()] == ["1-curves-bias-kept.png"]


def test_a_figure_that_needs_a_method_which_was_left_out_is_skipped(tmp_path):
    both = plots.Heatmap("bias", "mu", "n", difference=("z", "fragile"))
    results = run(tmp_path, only="z", plots=[both, CURVES])
    assert results.notes == [
        "Skipped figure 1, Heatmap of bias. It needs estimates for both z and fragile."
    ]
    assert results.notes[0] in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert load(tmp_path).notes == results.notes


def test_without_a_stored_summary_what_needs_no_code_is_recomputed(tmp_path):
    whole = run(tmp_path).summary()
    stored = StoredRun.open(tmp_path)
    results = Results(StoredRun(replace(stored.manifest, stamp="another"), tmp_path))
    expected = whole.query("measure != 'covered'").reset_index(drop=True)
    pd.testing.assert_frame_equal(results.summary(), expected)
    assert "'covered'. It needs a function from the study file" in results.notes[0]


def test_results_show_themselves_in_a_notebook(folder):
    shown = load(folder)._repr_html_()
    assert shown.count("<img") == 1
    assert "<table" in shown
