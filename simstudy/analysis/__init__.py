"""Measures, summaries and comparisons, all made from stored replicates."""
