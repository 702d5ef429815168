"""The simulations behind finite-sample p-values, a module for each family of tests.

A module's `simulate()` yields pairs of a `Null` and an array of statistics drawn under it.
`designs` holds what those of the unit-root tests share.
"""
