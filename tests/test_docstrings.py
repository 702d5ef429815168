"""Every public name explains itself to `help`, with an example that runs."""

import doctest
import inspect

import pytest

from scripts import reference

NAMES = {f"{module}.{name}": value for module, name, value in reference.public_names()}


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    value = NAMES[name]
    assert ">>>" in value.__doc__
    for documented in (value, *(member for _, member in reference.members(value))):
        text = inspect.cleandoc(documented.__doc__)
        example = doctest.DocTestParser().get_doctest(text, {"__name__": "__main__"}, name, None, 0)
        runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
        assert runner.run(example).failed == 0
