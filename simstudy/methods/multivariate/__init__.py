"""Methods for several series."""
