"""A new simstudy recomputes the methods whose code changed, and no others."""

import os
import re
import shutil
import sys
from pathlib import Path

import simstudy
from simstudy.core import sources

KPSS = "simstudy.methods.hypothesis.unit_root.kpss"


def test_a_release_recomputes_only_what_it_can_change(project, monkeypatch):
    ours = project.folder / "copy" / "simstudy"
    shutil.copytree(simstudy.__path__[0], ours)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ours.parent), *sys.path]))
    project.write("""
        import simstudy
        named = {"own": len, "all": lambda y: len([simstudy])}
        named["kpss"] = lambda y: len(str(methods.KPSS))
        named["adf"] = lambda y: len(str(methods.ADF))
        study = Study(noise, Grid(n=3), named, replicates=2, plots=[])
    """)

    def edit(file, pattern, new):
        text, count = re.subn(pattern, new, (ours / file).read_text(encoding="utf-8"))
        assert count
        (ours / file).write_text(text, encoding="utf-8")

    def recomputed():
        return set(re.findall(r"For the method (\w+), the simstudy code", project.run()))

    project.run()
    edit("__init__.py", r'__version__ = ".*"', '__version__ = "9.9"')
    edit("runner/worker/guard.py", "draw from that", "use that")
    edit("runner/worker/calling.py", "it returned nothing", "it gave nothing")
    edit("core/errors.py", "Did you mean", "Perhaps")
    edit("core/code_cache.py", "compiling", "busy")
    edit("core/streams.py", "import copy", 'import copy  # a comment\n\n"""A docstring."""')
    edit("cli/studies.py", "Stopped", "Ended")
    assert "nothing to compute" in project.run()
    with (ours / "methods/hypothesis/tables/kpss.npz").open("ab") as table:
        table.write(b"\0")
    assert recomputed() == {"kpss", "all"}
    edit("core/streams.py", r"_counter = \[0, 0, 0, 0\]", "_counter = [0] * 4")
    assert recomputed() == {"own", "kpss", "adf", "all"}


def test_members_that_a_package_loads_lazily_are_followed():
    source = b"from simstudy import numerics, compiled\nimport simstudy.dgp\n"
    source += b"numerics.ols, simstudy.dgp.like"
    found = set(map(sources._module_behind, sources.outline(source).imports))
    members = (simstudy.numerics.ols, simstudy.compiled, simstudy.dgp.like)
    assert {member.__module__ for member in members} <= found


def test_every_table_is_named_by_a_module_and_so_counts_in_its_key():
    methods = Path(simstudy.__path__[0])
    text = "".join(file.read_text(encoding="utf-8") for file in methods.rglob("*.py"))
    tables = list(methods.rglob("*.npz"))
    assert tables
    assert [table.name for table in tables if f'"{table.stem}"' not in text] == []


def test_libraries_that_compute_nothing_are_in_no_key():
    assert "numba" in sources.libraries(KPSS)
    assert not {"filelock", "platformdirs", "cloudpickle"} & sources.libraries(KPSS)


def test_a_message_counts_for_machine_code_but_not_for_results():
    first, second = (sources.outline(b"raise ValueError(f'%b {x}', 1)" % w) for w in (b"a", b"b"))
    assert first.digest != second.digest
    assert first.without_messages == second.without_messages
    assert first.without_messages != sources.outline(b"raise ValueError('a', 2)").without_messages
