"""Every use of a private part of another library, with a module for each library.

Only Numba has an upper bound, so `tests/test_adapters.py` fails when a part moves.
"""
