"""What a study counts. Every estimate comes with its Monte Carlo error and a 95% interval."""

from simstudy.analysis.measures.base import Average, Measure
from simstudy.analysis.measures.custom import Custom
from simstudy.analysis.measures.estimators import (
    MSE,
    RMSE,
    Bias,
    Mean,
    Median,
    Quantile,
    RelativeBias,
)
from simstudy.analysis.measures.failures import Failed
from simstudy.analysis.measures.intervals import BiasEliminatedCoverage, Coverage, Width
from simstudy.analysis.measures.paired import Difference, Ratio
from simstudy.analysis.measures.power import SizeAdjustedPower
from simstudy.analysis.measures.rates import Rate, Share
from simstudy.analysis.measures.spreads import EmpiricalSE, ModelSE, RelativeSEError
from simstudy.analysis.measures.warp_speed import WarpSpeed

__all__ = [
    "MSE",
    "RMSE",
    "Average",
    "Bias",
    "BiasEliminatedCoverage",
    "Coverage",
    "Custom",
    "Difference",
    "EmpiricalSE",
    "Failed",
    "Mean",
    "Measure",
    "Median",
    "ModelSE",
    "Quantile",
    "Rate",
    "Ratio",
    "RelativeBias",
    "RelativeSEError",
    "Share",
    "SizeAdjustedPower",
    "WarpSpeed",
    "Width",
]
