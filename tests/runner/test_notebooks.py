"""A study in a real kernel, whose globals hold far more than the user put there."""

import textwrap

import nbclient
import nbformat

CELLS = [
    """
    import dataclasses
    import numpy as np
    from simstudy import Grid, Study

    LARGE, K = np.zeros(1_000_000), 2
    np.STUDY_K = 5

    @dataclasses.dataclass
    class Draw:
        def total(self): return K + np.STUDY_K

    given = {"a": lambda d: d.total() * isinstance(d, Draw), "b": lambda d: globals()["K"]}
    study = Study(lambda: Draw(), methods=given, replicates=2, plots=[])
    def values(): print(study.run(jobs=1).replicates()["value"].tolist())
    values()
    """,
    "import scipy.stats; values()",
    "K = 3; values()",
]


def test_a_notebooks_code_runs_resumes_and_is_never_stale():
    cells = [nbformat.v4.new_code_cell(textwrap.dedent(cell)) for cell in CELLS]
    nbclient.NotebookClient(nbformat.v4.new_notebook(cells=cells)).execute()
    first, again, edited = ("".join(out.text for out in cell.outputs) for cell in cells)
    assert "[7, 2, 7, 2]" in first
    assert "For the method a" not in again and "For the process" not in again
    assert "[8, 3, 8, 3]" in edited
