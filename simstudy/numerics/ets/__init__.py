"""The ETS equations, which both the process and the forecaster run."""
