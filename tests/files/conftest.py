import pytest


@pytest.fixture
def save(tmp_path):
    def save(lines):
        (tmp_path / "data.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / "data.csv"

    return save
