import doctest

import pytest

from simstudy import dgp


@pytest.mark.parametrize("name", sorted({*dgp.__all__} - {"like"}))
def test_the_example_in_help_runs(name):
    """A process is an object, not a function, so doctest would not find its docstring."""
    test = doctest.DocTestParser().get_doctest(getattr(dgp, name).__doc__, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted and not failed
