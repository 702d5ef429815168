"""Every use of a private part of NumPy, pandas, scikit-learn or cloudpickle, a module for each.

None of these libraries has an upper bound, so `tests/test_adapters.py` fails when a part moves.
"""
