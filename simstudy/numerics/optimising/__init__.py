"""Minima and roots of a user's function, without its derivatives."""
