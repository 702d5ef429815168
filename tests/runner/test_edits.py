"""Two tables of edits, each made all at once to one study that has a method for every row."""

import re
import sqlite3
import sys
import tempfile
import textwrap
from contextlib import closing
from pathlib import Path

import h5py
import pandas as pd

import simstudy
from simstudy import methods
from simstudy.core import sources
from simstudy.core.fingerprints import releases
from simstudy.core.fingerprints.fingerprint import Fingerprint
from tests.projects import WINDOWS

PRELUDE = """\
import ctypes, dataclasses, enum, functools, glob, importlib, json, os, pickle, sqlite3
import subprocess, sys
from pathlib import Path
import numpy as np, pandas as pd
HERE = Path(__file__).parent
"""
STUDY = """
    import importlib
    names = {names}
    found = {{name: importlib.import_module("case_" + name).method for name in names}}
    study = Study(noise, Grid(n=[3, 4]), found, replicates=2, plots=[], measures={{}})
"""
PYTHON = "{sys.executable} -S"
SHARED_MEMORY = "/dev/shm" if sys.platform == "linux" else None


def table(path, value):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("create table if not exists t (k)")
        database.execute("delete from t")
        database.execute("insert into t values (?)", [value])


def parquet(path, value):
    pd.DataFrame({"k": [value]}).to_parquet(path)


def hdf5(path, value):
    with h5py.File(path, "w") as file:
        file["k"] = value


def files(path, value):
    path.mkdir(exist_ok=True)
    for number in range(value):
        (path / f"{number}.dat").touch()


def second_time(path, value):
    if value == 2:
        path.write_text("2")


def returning(expression, top="", **beside):
    """A case. Each `§` is 1 before the edit and 2 after it, as must be what the method returns."""
    code = f"{textwrap.dedent(top)}\ndef method(y):\n    return {expression}\n"
    return code, {name.replace("__", "."): contents for name, contents in beside.items()}


def runs(command, **beside):
    return returning(f"int(subprocess.check_output({command}))", **beside)


STALE = {
    "literal": returning("§"),
    "constant": returning("K", "K = §"),
    "list": returning("K[0]", "K = [§]"),
    "dict": returning("K['a']['b']", "K = {'a': {'b': §}}"),
    "set": returning("min(K)", "K = {§, 9}"),
    "array": returning("K[500]", "K = np.zeros(2000); K[500] = §"),
    "record": returning("K['b'][0]", "K = np.array([(0, §)], [('a', 'i1'), ('b', 'f8')])"),
    "frame": returning("K.k[0]", "K = pd.DataFrame({'k': [§]})"),
    "index": returning("K.index[0]", "K = pd.Series([0], [§])"),
    "helper": returning("f()", "def g(): return §\ndef f(): return g()"),
    "default": returning("f()", "def f(k=§): return k"),
    "keyword_default": returning("f()", "def f(*, k=§): return k"),
    "closure": returning("f()", "f = (lambda k: lambda: k)(§)"),
    "decorator": returning("f()", "def d(f): return lambda: f() + §\n@d\ndef f(): return 0"),
    "partial": returning("f()", "f = functools.partial(abs, §)"),
    "function_attribute": returning("f.k", "def f(): pass\nf.k = §"),
    "cached": returning("f()", "@functools.cache\ndef f(): return §"),
    "dispatch": returning(
        "f(0)", "@functools.singledispatch\ndef f(x): pass\nf.register(int, lambda x: §)"
    ),
    "class_attribute": returning("B.k", "class A: k = §\nclass B(A): pass"),
    "property": returning("A().k", "class A:\n    @property\n    def k(self): return §"),
    "cached_property": returning(
        "A().k", "class A:\n    @functools.cached_property\n    def k(self): return §"
    ),
    "metaclass": returning("A.k", "class M(type): k = §\nclass A(metaclass=M): pass"),
    "subclass": returning("A.__subclasses__()[0].k", "class A: pass\nclass B(A): k = §"),
    "instance": returning("a.k", "class A: pass\na = A(); a.k = §"),
    "dataclass": returning("A().k", "@dataclasses.dataclass\nclass A:\n    k: int = §"),
    "enum": returning("A.K.value", "class A(enum.Enum): K = §"),
    "globals": returning("globals()['K' + 'K']", "KK = §"),
    "eval": returning("eval('K + 0')", "K = §"),
    "query": returning("pd.DataFrame({'a': [1, 2]}).query('a == @K').a.item()", "K = §"),
    "module": returning("other1.K", "import other1", other1__py="K = §"),
    "getattr": returning("getattr(other2, 'K')", "import other2", other2__py="K = §"),
    "import_module": returning("importlib.import_module('other3').K", other3__py="K = §"),
    "import_module_too": returning("importlib.import_module('other3').K"),
    "built_name": returning("__import__('other' + str(len('four'))).K", other4__py="K = §"),
    "built_name_too": returning("__import__('other' + str(len('four'))).K"),
    "read_at_the_top": returning("K", "K = int((HERE / 'a.txt').read_text())", a__txt="§"),
    "text": returning("int((HERE / 'b.txt').read_text())", b__txt="§"),
    "relative": returning("np.loadtxt('studies/c.txt')", c__txt="§"),
    "cached_read": returning(
        "f()", "@functools.cache\ndef f(): return np.loadtxt(HERE / 'd.txt')", d__txt="§"
    ),
    "parquet": returning("pd.read_parquet(HERE / 'e.pq').k[0]", e__pq=parquet),
    "arrow": returning(
        "read_table(HERE / 'f.pq')['k'][0].as_py()",
        "from pyarrow.parquet import read_table",
        f__pq=parquet,
    ),
    "sqlite": returning(
        "sqlite3.connect(HERE / 'g.x').execute('select k from t').fetchone()[0]", g__x=table
    ),
    "sqlite_uri": returning(
        "sqlite3.connect(URI, uri=True).execute('select k from t').fetchone()[0]",
        "URI = (HERE / 'g g.x').as_uri()",
        **{"g g.x": table},
    ),
    "open_connection": returning(
        "DB.execute('select k from t').fetchone()[0]",
        "DB = sqlite3.connect(HERE / 'h.x')",
        h__x=table,
    ),
    "hdf5": returning("h5py.File(HERE / 'i.x')['k'][()]", "import h5py", i__x=hdf5),
    "variable": returning("int(os.environ['STUDY_K'])"),
    "getenv": returning("int(os.getenv('STUDY_' + 'K'))"),
    "new_variable": returning("1 + ('STUDY_2' in os.environ)"),
    "glob": returning("len(glob.glob(f'{HERE}/j/*.dat'))", j=files),
    "path_glob": returning("len(list((HERE / 'k').glob('*.dat')))", k=files),
    "listdir": returning("len(os.listdir(HERE / 'l'))", l=files),
    "walk": returning("len(next(os.walk(HERE / 'm'))[2])", m=files),
    "exists": returning("1 + os.path.exists(HERE / 'n.txt')", n__txt=second_time),
    "is_file": returning("1 + (HERE / 'o.txt').is_file()", o__txt=second_time),
    "made_if_absent": returning(
        "f(HERE / 'p.txt')",
        """
        def f(path):
            if not path.exists():
                path.write_text("1")
            return int(path.read_text())
        """,
        p__txt=second_time,
    ),
    "system": returning(f"os.system(f'{PYTHON} studies/q.py') % 255", q__py="raise SystemExit(§)"),
    "quoted": runs(f"f'{PYTHON} \"studies/r r.py\"', shell=True", **{"r r.py": "print(§)"}),
    "imported_by_script": runs(
        "[sys.executable, '-SB', HERE / 's.py']", s__py="import t; print(t.K)", t__py="K = §"
    ),
    "named_in_command": runs("['cat', HERE / 'u.txt']", u__txt="§"),
    "named_in_script": runs("['sh', 'studies/v.sh']", v__sh="cat studies/w.txt", w__txt="§"),
    "other_folder": runs("'cd studies && sh x.sh', shell=True", x__sh="echo §"),
    "patched_library": returning("np.STUDY_K", "np.STUDY_K = §"),
    "variable_in_command": runs("'echo $STUDY_K', shell=True"),
    "copied_environment": returning("int(os.environ.copy()['STUDY_K'])"),
    "size": returning("os.path.getsize(HERE / 'y.txt')", y__txt=lambda p, k: p.write_text("." * k)),
    "copied_to_scratch": returning(
        "f()",
        """
        import shutil, tempfile
        def f():
            with tempfile.TemporaryDirectory() as folder:
                return np.loadtxt(shutil.copy("z.txt", folder))
        """,
        **{"../z.txt": "§"},
    ),
    "shared_memory": returning("np.loadtxt(os.environ['STUDY_MEMORY'] + '/k.txt')"),
    "beside_the_cache": returning("np.loadtxt(os.environ['SIMSTUDY_CACHE_DIR'] + '2/k.txt')"),
    "unseen": runs("['printenv', 'STUDY_K']"),
}
if WINDOWS:
    STALE |= {
        "named_in_command": runs(r"r'type studies\u.txt', shell=True", u__txt="§"),
        "named_in_script": runs(r"[r'studies\v.bat']", v__bat=r"@type studies\w", w="§"),
        "other_folder": runs("'cd /d studies && x.bat', shell=True", x__bat="@echo §"),
        "variable_in_command": runs("'echo %STUDY_K%', shell=True"),
        "unseen": returning("int(subprocess.check_output('set STUDY_K', shell=True)[8:])"),
    }

CHANGING_NOTHING = {
    "comment": ("K = 1  # a", "K = 1  # b"),
    "blank_lines": ("K = 1\ndef", "K = 1\n\n\n\ndef"),
    "docstring": ("y):\n", 'y):\n    """New."""\n'),
    "class_docstring": ("class A:\n", 'class A:\n    """New."""\n'),
    "inner_docstring": ("class Inner:\n", 'class Inner:\n        """New."""\n'),
    "wrapped_call": ("max(a, b, K)", "max(\n        a,\n        b,\n        K,\n    )"),
    "joined_lines": ("a = y[0]\n    b = a", "a = y[0]; b = a"),
    "one_line_if": ("if a > 0:\n        b = 0", "if a > 0: b = 0"),
    "quotes": ('"value"', "'value'"),
    "brackets": ("b = a", "b = (a)"),
    "annotation": ("def method(y):", "def method(y: np.ndarray) -> dict:"),
    "number_spelling": ("K = 1", "K = 0x1"),
    "unused_constant": ("UNUSED = 5", "UNUSED = 6"),
    "unused_function": ("UNUSED = 5", "def unused(): return 1"),
    "unused_import": ("UNUSED = 5", "import fractions"),
    "unused_generator": ("UNUSED = 5", "UNUSED = (k for k in 'ab')"),
    "set_order": ('{"a", "b", "c"}', '{"b", "c", "a"}'),
}
STEADY = """\
K = 1  # a
K = 1
def helper(): return {"a", "b", "c"}
UNUSED = 5
class A:
    k = 2
def method(y):
    class Inner:
        k = 3
    a = y[0]
    b = a
    if a > 0:
        b = 0
    return {"value": max(a, b, K) + A.k + Inner.k + len(helper())}
"""
HELD = {
    "arima": returning(
        "FIT.params[0]",
        """
        from statsmodels.tsa.arima.model import ARIMA
        FIT = ARIMA(np.sin(np.arange(30.0) ** 2), order=(1, 0, 0)).fit()
        """,
    ),
    "pydantic": returning(
        "Options(k='4').k + OPTIONS.k",
        "import pydantic\nclass Options(pydantic.BaseModel):\n    k: int = 3\nOPTIONS = Options()",
    ),
    "objects": returning("len(K)", "class A: pass\nK = {A(), A(), object()}"),
    "lock": returning("K.locked()", "import threading\nK = threading.Lock()"),
    "logger": returning("K.name == 'a'", "import logging\nK = logging.getLogger('a')"),
    "clock": returning("START > 0", "import time\nSTART = time.time()"),
    "order_of_a_set": returning("len(K)", "K = list(set('abcdefghijklmnop'))"),
    "data_beside": returning("np.loadtxt(Path(__file__).parent / 'a.txt')", a__txt="1"),
    "data_path": returning("np.loadtxt(DATA)", "DATA = HERE.parent / 'studies/b.txt'", b__txt="1"),
    "rewritten_alike": returning("np.loadtxt('studies/c.txt')", c__txt="1"),
    "log": returning("print(1, file=open('log.txt', 'a')) or 1"),
    "scratch": returning("np.savetxt('scratch.txt', y) or np.loadtxt('scratch.txt')[0]"),
    "command_output": returning("os.system('echo 1 > out.txt') + np.loadtxt('out.txt')"),
    "whole_environment": returning("len({**os.environ}) > 0"),
}


def write(project, cases, value=1):
    for name, (code, beside) in cases.items():
        project.write(code.replace("§", str(value)), f"studies/case_{name}.py", PRELUDE)
        for file, contents in beside.items():
            path = project.folder / "studies" / file
            if callable(contents):
                contents(path, value)
            else:
                path.write_text(contents.replace("§", str(value)))
    project.write(STUDY.format(names=list(cases)))


def test_no_edit_leaves_a_stale_number(project, monkeypatch, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache") / "code"
    monkeypatch.setenv("SIMSTUDY_CACHE_DIR", str(cache))
    with tempfile.TemporaryDirectory(dir=SHARED_MEMORY) as memory:
        monkeypatch.setenv("STUDY_MEMORY", memory)
        for value in (1, 2):
            write(project, STALE, value)
            monkeypatch.setenv("STUDY_K", str(value))
            monkeypatch.setenv(f"STUDY_{value}", "set")
            for folder in (Path(memory), Path(f"{cache}2")):
                folder.mkdir(exist_ok=True)
                (folder / "k.txt").write_text(str(value))
            output, found = project.run(), project.replicates()
            assert found.loc[found["value"] != value, ["method", "failure"]].values.tolist() == []
    causes = dict(re.findall(r"For the method (\w+), (.*)", output))
    assert causes.keys() == STALE.keys() and len(STALE) >= 40
    assert [name for name, cause in causes.items() if "unseen" in cause] == ["unseen"]
    assert causes["variable"] == "the environment variable STUDY_K changed."


def test_no_edit_that_changes_nothing_recomputes_anything(project, monkeypatch):
    def cases(edited):
        assert all(old in STEADY for old, _ in CHANGING_NOTHING.values())
        texts = {
            n: STEADY.replace(*edit) if edited else STEADY for n, edit in CHANGING_NOTHING.items()
        }
        return {name: (text, {}) for name, text in texts.items()}

    held = {name: HELD[name] for name in HELD if name not in ("clock", "order_of_a_set")}
    project.folder /= "first"
    write(project, cases(edited=False) | held)
    project.run()
    project.folder = project.folder.rename(project.folder.with_name("renamed"))
    write(project, cases(edited=True) | held)
    monkeypatch.setenv("UNRELATED", "1")
    output = project.run()
    assert "nothing to compute" in output, output
    assert simstudy.load(project.folder / "results/demo").replicates()["failure"].isna().all()


def test_a_constant_that_differs_at_every_load_counts_only_if_results_do(project):
    noisy = returning("K", "K = np.random.default_rng().random()")
    write(project, {name: HELD[name] for name in ("clock", "order_of_a_set")} | {"noisy": noisy})
    project.run()
    before, output = project.replicates(), project.run()
    assert re.findall(r"For the method (\w+)", output) == ["noisy"]
    assert "4 fits to compute" in output
    assert (
        (before["value"] != project.replicates()["value"]) == (before["method"] == "noisy")
    ).all()


def test_a_built_ins_key_covers_the_modules_that_it_imports(monkeypatch):
    before, outline = Fingerprint(methods.KPSS()).digest, sources._outline
    for owner, name in ((sources, "digest"), (sources, "digest_with_data"), (releases, "version")):
        monkeypatch.setattr(owner, name, getattr(owner, name).__wrapped__)
    for module, counts in (("options", True), ("locate", False)):

        def edited(path, module=module):
            return (
                outline(path)._replace(without_messages="")
                if path and path.stem == module
                else outline(path)
            )

        monkeypatch.setattr(sources, "_outline", edited)
        assert (Fingerprint(methods.KPSS()).digest != before) == counts
