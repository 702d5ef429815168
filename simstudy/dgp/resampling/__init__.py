"""Schemes that draw new data like those observed, for `methods.Bootstrap`."""
