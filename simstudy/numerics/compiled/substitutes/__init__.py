"""Compiled forms of library calls that Numba lacks, gets wrong, or makes slowly."""
