"""Seasonal ARIMA models, with given orders or chosen automatically."""
