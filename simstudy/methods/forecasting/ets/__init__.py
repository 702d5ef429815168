"""Exponential smoothing, of a given form or chosen automatically."""
