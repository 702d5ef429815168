import shutil
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import simstudy

STORED = Path(__file__).parent / "format_1"


def as_text(frame):
    return frame.to_csv(index=False, float_format="%.12g", lineterminator="\n")


@pytest.fixture
def results(tmp_path):
    return simstudy.load(shutil.copytree(STORED / "results", tmp_path / "results"))


def test_results_in_format_1_open_whole(results):
    for table in ("replicates", "summary", "failures", "comparison", "verdicts"):
        expected = (STORED / f"{table}.csv").read_text(encoding="utf-8")
        assert as_text(getattr(results, table)()) == expected
    assert results.summary()["shape"].unique().tolist() == [(0.5, 0.2), "flat", None]


def test_their_report_can_be_written_again(results):
    written = [path.name for path in results.write()]
    assert written[0] == "summary.csv"
    assert sum(name.endswith(".png") for name in written) == 2
    assert results.notes == []
    assert len(pd.read_csv(results.folder / "summary.csv")) == len(results.summary())


def test_their_built_in_measures_can_be_computed_again(results):
    stored = results.summary().query("measure != 'range'").reset_index(drop=True)
    (results.folder / "replicates" / "summary.parquet").unlink()
    assert_frame_equal(simstudy.load(results.folder).summary(), stored)


def test_results_in_format_2_open_whole_and_can_be_analysed_again(tmp_path):
    stored = STORED.with_name("format_2")
    folder = shutil.copytree(stored / "results", tmp_path / "results")
    for _ in ("with the stored summary", "without it"):
        results = simstudy.load(folder)
        for table in ("replicates", "summary", "failures", "verdicts"):
            expected = (stored / f"{table}.csv").read_text(encoding="utf-8")
            assert as_text(getattr(results, table)()) == expected
        (folder / "replicates" / "summary.parquet").unlink(missing_ok=True)


def test_results_in_format_3_open_whole():
    stored = STORED.with_name("format_3")
    results = simstudy.load(stored / "results")
    for table in ("replicates", "summary", "failures"):
        expected = (stored / f"{table}.csv").read_text(encoding="utf-8")
        assert as_text(getattr(results, table)()) == expected
    assert results.manifest.unrepeatable == ["hurried"]
