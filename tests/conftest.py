import os

import pytest
from hypothesis import settings

from simstudy.store import memory
from tests.projects import Project

os.environ.setdefault("MPLBACKEND", "Agg")
settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(autouse=True)
def forget_runs_kept_in_memory(monkeypatch):
    """Otherwise a test could compare a run with a copy of itself, left by another test."""
    monkeypatch.setattr(memory, "_parts", {})
    monkeypatch.setattr(memory, "_manifests", {})
