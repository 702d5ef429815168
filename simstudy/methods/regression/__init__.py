"""Regression lines, autoregressions and autocorrelations."""
