import csv
import io

import numpy as np
import pytest

from simstudy import Grid, SimstudyError, from_table, measures
from simstudy.analysis.wording import decimals, rounded
from tests.analysis.z_study import AWKWARD, run, z_test


@pytest.mark.parametrize(
    ("estimate", "error", "text"),
    [
        (0.52345, 0.0158, "0.52"),
        (0.05123, 0.0022, "0.051"),
        (0.99, 0.00995, "0.99"),
        (12345.6, 230, "12300"),
        (-0.0004, 0.01, "0.00"),
        (1.234e-9, 2e-11, "1.23e-09"),
        (0.25, 0, "0.25"),
        (120, np.nan, "120"),
        (12345, 0, "12345"),
        (1e13 + 0.31, 0.03, "10000000000000.31"),
        (1.234e90, 2e88, "1.23e+90"),
        (1e-95, 2e-90, "0"),
    ],
)
def test_an_estimate_is_rounded_at_its_errors_first_digit(estimate, error, text):
    assert rounded(estimate, decimals(estimate, error)) == text


def test_every_estimate_is_in_its_place(results):
    frame = results.table("bias", rows="n", columns="mu", digits=3, errors=False).to_frame()
    assert list(frame.columns) == ["method", "n", "mu = 0", "mu = 0.25", "mu = 0.5"]
    for row in results.summary().query("measure == 'bias'").itertuples():
        line = frame[(frame["method"] == row.method) & (frame["n"] == str(row.n))]
        text = line[f"mu = {row.mu:g}"].item()
        assert float(text.rstrip("\N{DAGGER}")) == pytest.approx(row.estimate, abs=0.0005)
        assert text.endswith("\N{DAGGER}") == (row.failed > 0)


@pytest.mark.parametrize("common", [False, True])
def test_an_average_over_cells_has_the_error_that_their_dependence_allows(common):
    results = run(grid=Grid(mu=range(4), n=4), methods={"z": z_test}, common_random_numbers=common)
    [[entry]] = results.table("bias", over="mu", digits=5).entries
    of_one_cell = 0.5 / np.sqrt(200)
    assert float(entry.mcse) == pytest.approx(of_one_cell / (1 if common else 2), rel=0.12)


def test_latex_groups_its_columns(results):
    table = results.table("rejected", rows="mu", columns=["method", "n"], percent=True)
    lines = table.to_latex().splitlines()
    assert lines[0] == r"\begin{tabular}{lrrrrrr}"
    assert lines[2] == r" & \multicolumn{3}{c}{z} & \multicolumn{3}{c}{fragile} \\"
    assert lines[3] == r"\cmidrule(lr){2-4}\cmidrule(lr){5-7}"
    assert all(line.count("&") == 6 for line in lines[6:9])


def test_names_stay_text(tmp_path):
    results = run(
        grid=Grid(mu=-1, n=4, shape=[AWKWARD, "[a]"]),
        methods={AWKWARD: z_test, "z": z_test},
        measures={"mean": measures.Mean("mean")},
    )
    table = results.table()
    assert r"\$a\_b\$ \& 5\% \textbar{} ../up\textbackslash{}down" in table.to_latex()
    assert "\n{[}a{]} & $-$" in table.to_latex()
    assert r"&gt; \$a_b\$ &amp; 5% \| ../up\\down" in table.to_markdown()
    assert "<img" not in table.to_markdown() + table._repr_html_()
    header, first, _ = csv.reader(io.StringIO(table.to_csv(tmp_path / "table.csv")))
    assert header[1] == first[0] == f"'{AWKWARD}"
    assert float(first[1]) == pytest.approx(-1, abs=0.2)
    assert (tmp_path / "table.csv").read_bytes().decode() == table.to_csv()


def test_a_misspelt_dimension_is_refused(results):
    with pytest.raises(SimstudyError, match="Did you mean 'mu'"):
        results.table("bias", rows="muu")


def test_an_average_of_rates_from_single_replicates_has_an_error():
    results = run(grid=Grid(mu=0.3, n=range(10, 60)), methods={"z": z_test}, replicates=1)
    [[entry]] = results.table("rejected", over="n", digits=5).entries
    assert float(entry.mcse) == pytest.approx(np.sqrt(entry.number * (1 - entry.number) / 50), 1e-3)


def test_an_average_of_powers_allows_for_their_one_critical_value():
    power = measures.SizeAdjustedPower("mean", null={"mu": 0}, tail="upper")
    results = run(grid=Grid(mu=[0, 0.5, 0.6], n=4), methods={"z": z_test}, measures={"it": power})
    [[entry]] = results.table(where={"mu": [0.5, 0.6]}, over="mu", digits=5).entries
    assert float(entry.mcse) == pytest.approx(results.summary()["mcse"][1:].mean(), 1e-3)


def test_averages_over_different_values_say_so():
    results = run(grid=Grid(mu=0, n=[4, 8]) + Grid(mu=1, n=4), replicates=5)
    assert "not over the same values" in results.table("bias", over="n").note
    assert "Averaged over n." in results.table("bias", over="n", where={"mu": 0}).note


def test_latex_gets_no_character_that_would_stop_it_or_change():
    name = '\N{GREEK SMALL LETTER XI}\N{GREEK CAPITAL LETTER LAMDA}\N{SUBSCRIPT ZERO} a--b "c"'
    latex = run(methods={name: z_test, "z": z_test}, replicates=2).table("bias").to_latex()
    assert r"$\xi$$\Lambda$$_0$ a-{}-b \texttt{\char34}c" in latex


def test_a_csv_table_counts_what_was_left_out(results):
    where = {"mu": 0, "n": 4}
    [row] = csv.DictReader(io.StringIO(results.table("bias", where=where).to_csv()))
    failed = results.summary().query("measure == 'bias' and mu == 0 and n == 4")["failed"]
    assert [int(row["z failed"]), int(row["fragile failed"])] == failed.tolist()


def test_a_place_without_an_estimate_is_blank_in_csv_and_measures_are_never_averaged():
    table = {"n": [1, 1, 1, 2], "method": list("aabb"), "replicate": [0, 1, 0, 0]}
    results = from_table(table | {"x": [4, np.nan, 2, 3]}, ["n"])
    assert results.table("x").to_csv().splitlines()[2] == "2,,,,3,,0"
    with pytest.raises(SimstudyError, match="cannot average over measures"):
        results.table(over="measure")
