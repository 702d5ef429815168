import pytest

from simstudy.core import code_cache
from simstudy.numerics.compiled import verdicts

pytest.register_assert_rewrite("tests.compiled.plain")


@pytest.fixture
def no_verdicts(tmp_path, monkeypatch):
    """For a test that makes a function differ, which would otherwise be remembered."""
    monkeypatch.setattr(code_cache, "folder", lambda: tmp_path)
    monkeypatch.setattr(verdicts, "_differences", {})
