"""Hypothesis tests on one series."""
