"""Which test finds cointegration most often, and do they keep their size in short samples?

The first of k series closes the share `speed` of its gap to the last at each step, and the rest are
random walks. At speed 0 nothing is cointegrated. Johansen's test is also shown with the textbook's
limiting distribution in place of that for the series' own length.
"""

from simstudy import Finding, Grid, Study, dgp, measures, methods, plots

TESTS = {
    "Engle-Granger": methods.EngleGranger(),
    "Phillips-Ouliaris": methods.PhillipsOuliaris(),
    "Johansen": methods.Johansen(),
}

study = Study(
    dgp=dgp.cointegrated,
    grid=Grid(speed=[0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4], k=[2, 4], n=[50, 100, 200]),
    methods=TESTS | {"Johansen, asymptotic": methods.Johansen(pvalues="asymptotic")},
    replicates=5000,
    seed=1,
    measures={"rejected": measures.Rate("reject")},
    plots=[
        plots.Curves(
            "rejected", x="speed", col="n", row="k", reference=0.05, limits=(0, 1),
            title="Cointegration is hard to find in short samples, and among more series",
        ),
        plots.Curves(
            "rejected", x="n", col="k", where={"speed": 0}, reference=0.05,
            title="The limiting distribution rejects too often",
        ),
    ],
    published=[
        Finding(
            "The size is 5%", "rejected", where={"speed": 0, "method": list(TESTS)},
            about=0.05, within=0.01, whatever=["n", "k"],
        ),
        Finding("Series cost power", "rejected", where={"speed": 0.2, "n": 200}, falls_with="k"),
    ],
)  # fmt: skip
