"""Forecasting with a regressor on a series' own past values."""
