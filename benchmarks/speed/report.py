"""What the explorer adds to a report, and how quickly it changes its view."""

import importlib.util
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Figure
from simstudy import Results, from_table, plots
from simstudy.reporting.html import explorer

VIEWS = [
    ("kind", "Curves"),
    ("second", "method"),
    ("col", "b"),
    ("measure", "y"),
    ("baseline", "m0"),
    ("kind", "Heatmap"),
    ("second", "b"),
    ("baseline", "none"),
]


def results_over(methods: int, **axes: int) -> Results:
    levels = [*map(range, axes.values()), [f"m{i}" for i in range(methods)], range(2)]
    names = [*axes, "method", "replicate"]
    table = pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)
    table["x"], table["y"] = np.random.default_rng().normal(table["a"] / 50, 1, (2, len(table)))
    return from_table(table, list(axes), plots=[plots.Heatmap("x", "a", "b")])


def slowest_view(page: Path, chromium: str) -> float:
    """Seconds of the page's own processor time, so that other work on the machine is left out."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=chromium).new_page(offline=True)
        tab.set_default_timeout(300_000)
        session = tab.context.new_cdp_session(tab)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def spent() -> float:
            tab.wait_for_selector("#explorer[aria-busy=false]")
            tab.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            metrics = session.send("Performance.getMetrics")["metrics"]
            return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

        tab.goto(page.as_uri())
        totals = [spent()]
        for name, label in VIEWS:
            tab.select_option(f"select[name={name}]", label=label)
            totals.append(spent())
    return float(np.diff(totals).max())


def measure() -> Iterator[Figure]:
    results = results_over(3, a=11, b=11, c=4)  # as many estimates as trend_detection has
    start = time.process_time()
    results.describe()
    explorer.explorer(results._source, results.plots)
    added = time.process_time() - start
    yield Figure("Explorer and description, 2,904 estimates", added, at_most=0.5, form="{:.2f} s")
    if (chromium := shutil.which("chromium")) and importlib.util.find_spec("playwright"):
        with tempfile.TemporaryDirectory() as folder:
            page = results_over(4, a=200, b=100).write(folder)[-1]
            slowest, size = slowest_view(page, chromium), page.stat().st_size / 1e6
        detail = f"4 methods, 2 measures; the report has {size:.1f} MB"
        name = "Slowest change of view, 20,000 cells"
        yield Figure(name, slowest, at_most=1, form="{:.2f} s", detail=detail)
