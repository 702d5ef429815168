"""Forecasters, all with the same verbs: fit, forecast and simulate."""
