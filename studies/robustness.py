"""Where does each built-in test lose its size?

Every process obeys the null hypothesis of the tests that it is given to, so a 5% test should reject
5% of its series. The tests have their default options. Some were never meant for autocorrelated
noise or a changing variance, and the figures show what it costs to use them there all the same. A
cell is blank where the process breaks that test's own, narrower null.
"""

from simstudy import Grid, Study, dgp, measures, methods, plots

TESTS = {
    "unit root": {
        "ADF": methods.ADF(),
        "DF-GLS": methods.DFGLS(),
        "Ng-Perron": methods.NgPerron(),
        "Point optimal": methods.PointOptimal(),
        "Phillips-Perron": methods.PhillipsPerron(),
        "Zivot-Andrews": methods.ZivotAndrews(),
        "Variance ratio": methods.VarianceRatio(),
        "SADF": methods.SADF(),
        "GSADF": methods.GSADF(),
    },
    "stationary": {
        "KPSS": methods.KPSS(),
        "Sup-Wald": methods.SupWald(),
        "Sup-Wald, HAC": methods.SupWald(errors="hac"),
        "CUSUM": methods.CUSUM(),
        "Ljung-Box": methods.LjungBox(),
    },
    "no trend": {
        "TrendTest": methods.TrendTest(),
        "Drift test": methods.DriftTest(),
        "Mann-Kendall": methods.MannKendall(),
        "Hamed-Rao": methods.MannKendall(correction="hamed-rao"),
        "Prewhitened": methods.MannKendall(correction="prewhiten"),
        "Vogelsang": methods.Vogelsang(),
        "HLT": methods.HarveyLeybourneTaylor(),
    },
}
BATTERIES = {null: dgp.battery(null) for null in TESTS}
# Some tests have a narrower null than their battery's, and are spared the processes that break it.
SHOCKS = ["t3", "skewed", "GARCH", "suddenly larger", "suddenly smaller", "growing"]
STABLE = [name for name in BATTERIES["stationary"] if name != "switching level"]
NARROWER = {
    "Variance ratio": ["walk", *(f"{each} steps" for each in SHOCKS), "walk with a level shift"],
    "Ljung-Box": ["white noise", *(f"{each} noise" for each in SHOCKS), "noise with outliers",
                  "counts"],
    **dict.fromkeys(["Sup-Wald", "Sup-Wald, HAC", "CUSUM"], STABLE),
}  # fmt: skip


def obeys_null_of(test, null):
    names = NARROWER.get(test, list(BATTERIES[null]))
    return lambda dgp: dgp in names


study = Study(
    # A name that is in two batteries stands for the same process in both.
    dgp={name: process for battery in BATTERIES.values() for name, process in battery.items()},
    grid=Grid(n=[50, 100, 400]),
    methods={name: test for tests in TESTS.values() for name, test in tests.items()},
    where={name: obeys_null_of(name, null) for null in TESTS for name in TESTS[null]},
    replicates=2000,
    seed=1,
    measures={"size": measures.Rate("reject")},
    plots=[
        plots.Heatmap(
            "size", x="method", y="dgp", col="n", where={"method": list(tests)},
            centre=0.05, limits=(0, 0.3), annotate=True,
            labels={"dgp": "process", "method": "test"},
            title=f"How often a 5% test rejects a true null: {null}",
        )
        for null, tests in TESTS.items()
    ],
)  # fmt: skip
