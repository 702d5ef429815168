"""A user's code means in a worker what it means in a plain loop."""

import importlib
import json
import subprocess
import sys
import textwrap
import types
import warnings

import numba
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from pandas.testing import assert_frame_equal

from simstudy import Grid, batched
from simstudy.core.errors import StudyError
from tests.runner.helpers import fresh, make, rows


def notebook(code, monkeypatch):
    module = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", module)
    exec("import functools, numpy as np\n" + textwrap.dedent(code), vars(module))
    return module


def values(table, method):
    assert table["failure"].dropna().tolist() == []
    return table.loc[table["method"] == method, "value"].tolist()


# Each piece defines get{i}(x) and put{i}(x), which reach one variable in some way.
PIECES = [
    """
    V{i} = {k}
    def get{i}(x): return V{i} * x
    def put{i}(x):
        global V{i}
        V{i} = x
    """,
    """
    def make{i}(v):
        def get(x): return v + x
        def put(x):
            nonlocal v
            v = x
        return get, put
    get{i}, put{i} = make{i}({k})
    """,
    """
    class Base{i}:
        v = {k}
        def __call__(self, x): return self.v - x
    class Child{i}(Base{i}):
        def __call__(self, x): return super().__call__(x) / 2
    get{i} = Child{i}()
    def put{i}(x): Base{i}.v = x
    """,
    """
    TABLE{i} = dict(v={k})
    ALIAS{i} = TABLE{i}
    get{i} = functools.partial(lambda table, x: table["v"] + 2 * x, ALIAS{i})
    def put{i}(x): TABLE{i}["v"] = x
    """,
    """
    V{i} = {k}
    @dataclasses.dataclass
    class Reader{i}:
        x: float
        @functools.cached_property
        def value(self): return self.x * V{i}
    def get{i}(x): return Reader{i}(x).value
    def put{i}(x): setattr(sys.modules[__name__], "V{i}", x)
    """,
    """
    KINDS{i} = []
    class Plugin{i}:
        def __init_subclass__(cls): KINDS{i}.append(cls)
    class One{i}(Plugin{i}): v = {k}
    def get{i}(x): return sum(kind.v for kind in KINDS{i}) + x
    def put{i}(x): One{i}.v = x
    """,
    """
    def scaled{i}(function):
        @functools.wraps(function)
        def wrapper(x): return wrapper.v * function(x)
        wrapper.v = {k}
        return wrapper
    @scaled{i}
    def get{i}(x): return x + 1
    def put{i}(x): get{i}.v = x
    """,
    """
    V{i} = np.array([{k}.0])
    def get{i}(x): return globals()["V" + str({i})][0] * x
    def put{i}(x): V{i}[0] = x
    """,
]
LOOP = """
import json, runpy, sys
import numpy as np
sys.path.insert(0, ".")
found = {}
for name, data in json.load(sys.stdin).items():
    for module in [module for module in sys.modules if module.startswith("generated")]:
        del sys.modules[module]
    method = getattr(__import__("generated_study"), name)
    found[name] = [float(method(np.array(y), h)) for y, h in data]
print(json.dumps(found))
"""


def generate(folder, rng, methods=30):
    """Modules of pieces. A method sets some variables, reads others, and so would see a leak."""
    header = "import dataclasses, functools, sys\nimport numpy as np\n"
    modules, calls = {f"generated_{m}": header for m in range(4)}, []
    for i in range(16):
        home = f"generated_{rng.integers(4)}"
        piece = PIECES[i % len(PIECES)].format(i=i, k=rng.integers(2, 9))
        modules[home] += textwrap.dedent(piece)
        calls.append(home)
    study = header + "".join(f"import {module}\n" for module in modules)
    for i in rng.choice(16, 4, replace=False):  # the state that the study file leaves
        study += f"{calls[i]}.put{i}({rng.integers(10, 20)})\n"
    for m in range(methods):
        study += f"def method{m}(y, h):\n    total = 0\n"
        used = rng.choice(16, 4, replace=False)
        for i in used[: rng.integers(3)]:
            study += f"    {calls[i]}.put{i}(h + y[1])\n"
        for i in used:
            inside = rng.random() < 0.3
            study += f"    from {calls[i]} import get{i}\n" if inside else ""
            study += f"    total += {'' if inside else calls[i] + '.'}get{i}(y[0])\n"
        study += "    return total\n"
    for name, text in (modules | {"generated_study": study}).items():
        (folder / f"{name}.py").write_text(text)
    return [f"method{m}" for m in range(methods)]


def test_generated_programs_give_the_same_in_a_loop_on_workers_and_on_dask(tmp_path, monkeypatch):
    names = generate(tmp_path, np.random.default_rng(2027))
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        program = importlib.import_module("generated_study")
    for name in [name for name in sys.modules if name.startswith("generated")]:
        monkeypatch.setitem(sys.modules, name, sys.modules.pop(name))
    chosen = {name: getattr(program, name) for name in names}
    study = make(grid=Grid(n=2, h=[1, 5, 25]), methods=chosen, replicates=3)
    data = [(study.sample(r, h=h).tolist(), h) for h in (1, 5, 25) for r in range(3)]
    asked = json.dumps(dict.fromkeys(names, data))
    loop = subprocess.check_output(
        [sys.executable, "-c", LOOP], input=asked, cwd=tmp_path, text=True
    )
    for file in tmp_path.glob("*.py"):
        file.unlink()
    one = fresh(study).replicates()
    assert {name: values(one, name) for name in names} == json.loads(loop)
    assert_frame_equal(fresh(study, jobs=2).replicates(), one, check_exact=True)
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with Client(host="127.0.0.1", **options) as client:
        assert_frame_equal(fresh(study, scheduler=client).replicates(), one, check_exact=True)


def test_settings_and_options_that_are_set_on_a_module_reach_the_workers(project):
    project.write("BANDWIDTH = 1\ndef estimate(y): return BANDWIDTH", "studies/kernel.py", "")
    project.write("""
        import decimal, warnings
        import kernel
        class Mine(UserWarning): pass
        np.seterr(divide="raise")
        warnings.simplefilter("error", Mine)
        warnings.filterwarnings("ignore", "noise")
        os.environ["STUDY_K"] = "7"
        decimal.getcontext().prec = 2

        def smooth(y, h):
            kernel.BANDWIDTH = h
            warnings.warn("noise")
            return kernel.estimate(y)
        def divide(y): return y[0] / 0
        def warn(y): warnings.warn("careful", Mine)
        def setter(y):
            os.environ["STUDY_K"] = "8"
            return 0
        def remover(y):
            os.environ.pop("PATH", None)
            return 0
        def keeper(y): return int("PATH" in os.environ)
        def getter(y): return int(os.environ["STUDY_K"]) + float(decimal.Decimal(1) / 3)
        given = [smooth, divide, warn, setter, getter, remover, keeper]
        study = Study(noise, Grid(n=3, h=[1, 5, 25]), given, replicates=1, plots=[])
    """)
    project.run()
    table = project.replicates().set_index("method")
    assert table.loc["smooth", "value"].tolist() == [1, 5, 25]
    assert "warning" not in table
    assert table.loc["divide", "failure"].str.startswith("FloatingPointError").all()
    assert set(table.loc["warn", "failure"]) == {"Mine: careful"}
    assert set(table.loc["getter", "value"]) == {7.33}
    assert set(table.loc["keeper", "value"]) == {1}


def test_a_class_reads_the_globals_of_its_own_method(monkeypatch):
    code = """
        LAGS = 1
        class Model:
            def lags(self): return LAGS
        def a(y):
            global LAGS
            LAGS = 25
            return Model().lags()
        def b(y): return Model().lags()
    """
    cells = notebook(code, monkeypatch)
    table = rows(methods=[cells.a, cells.b])
    assert (set(values(table, "a")), set(values(table, "b"))) == ({25}, {1})


def test_a_method_shares_classes_and_globals_with_its_process(monkeypatch):
    code = """
        import enum
        from simstudy import Sample
        class Kind(enum.Enum): WALK = 1
        class Panel:
            kind = Kind.WALK
        LAST = {}
        def process(rng):
            LAST["draw"] = draw = rng.normal()
            if draw > 1: raise ValueError("high")
            return Sample((draw, Panel()), {"draw": draw})
        def same(data):
            ours = isinstance(data[1], Panel) and data[1].kind is Kind.WALK
            return ours and LAST["draw"] == data[0]
    """
    cells = notebook(code, monkeypatch)
    table = rows(dgp=cells.process, grid=None, methods={"same": cells.same, "shared": len})
    same, shared = (part.reset_index() for _, part in table.groupby("method"))
    assert set(same["value"].dropna()) == {1}
    assert set(same["failure"].dropna()) == {"the process failed: ValueError: high"}
    assert_frame_equal(same[["truth.draw", "failure"]], shared[["truth.draw", "failure"]])


def test_what_works_in_a_replay_works_in_a_run(monkeypatch):
    code = """
        import abc, contextvars, ctypes, ctypes.util, enum, pickle, threading, typing
        import numba, pandas as pd, patsy, scipy.special
        from numba.experimental import jitclass
        from numba.extending import register_jitable
        K, LOCK, NAME = 3, threading.RLock(), "K"

        @register_jitable
        def twice(x): return 2 * x
        @jitclass([("x", numba.float64)])
        class Box:
            def __init__(self, x): self.x = x
        @numba.njit
        def kernel(x): return twice(Box(x).x) + K
        @numba.vectorize(["f8(f8)"])
        def plus(x): return x + K

        class Shape(abc.ABC):
            __slots__ = ("x",)
            @abc.abstractmethod
            def size(self): ...
        class Square(Shape):
            def size(self): return K
        class Pair(typing.NamedTuple):
            a: int
            b: int = 2
        class Stored:
            def size(self): return K + 1
        PICKLED = pickle.dumps(Stored())
        cos = ctypes.CDLL(ctypes.util.find_library("m") or "ucrtbase").cos
        cos.argtypes, cos.restype = [ctypes.c_double], ctypes.c_double

        class Planet(enum.Enum):
            EARTH = (5, 6)
            def __init__(self, mass, radius): self.mass = mass
        class Side(str, enum.Enum):
            UP = "up"
        BUFFER = np.zeros(4)
        TAIL = BUFFER[2:]
        def typed(x: list[int]): pass

        T, P = typing.TypeVar("T", bound=int), typing.ParamSpec("P")
        Count, SCALE = typing.NewType("Count", int), contextvars.ContextVar("SCALE", default=1)
        SCALE.set(7)
        @typing.runtime_checkable
        class Sized(typing.Protocol[T]):
            def size(self) -> T: ...
        class Holder(typing.Generic[T, P]):
            def size(self) -> T: return Count(4)

        def generics(y): return Holder().size() + isinstance(Holder(), Sized) + SCALE.get()
        def enums(y): return Planet.EARTH.mass + (Side.UP == "up") + (Side("up") is Side.UP)
        def views(y):
            BUFFER[:] = y[0]
            return TAIL[0]
        def hints(y): return len(typing.get_type_hints(typed))
        def formula(y): return patsy.dmatrices("y ~ I(t * K)", {"y": y, "t": y})[1][0, 1]
        def built_formula(y): return patsy.dmatrices(f"y ~ I(y * {NAME})", {"y": y})[1][0, 1]
        def jitted(y): return kernel(y[0]) + plus(y)[0]
        def classes(y): return Square().size() + Pair(1).b + pickle.loads(PICKLED).size()
        def native(y):
            with LOCK: return cos(y[0]) + scipy.special.gamma(K)
    """
    cells = notebook(code, monkeypatch)
    names = [
        "formula",
        "built_formula",
        "jitted",
        "classes",
        "native",
        "enums",
        "views",
        "hints",
        "generics",
    ]
    study = make(
        methods={name: getattr(cells, name) for name in names}, grid=Grid(n=3), replicates=2
    )
    table = fresh(study).replicates()
    for name in names:
        assert values(table, name) == [study.replay(name, r)["value"] for r in range(2)]


def test_a_batched_kernel_gets_a_batch():
    kernel = batched(numba.njit(lambda y: y[:, 0] * 0 + y.ndim))
    assert set(values(rows(methods={"m": kernel}), "m")) == {2}


def test_a_global_that_stayed_behind_is_a_refusal_and_not_a_failure(monkeypatch):
    code = "LINES = (k for k in 'ab')\ndef method(y): return bool(globals()['LINES'])"
    with pytest.raises(StudyError, match=r"global LINES, which was not sent.*generator"):
        rows(methods=[notebook(code, monkeypatch).method])


def test_a_setting_that_decides_failures_is_part_of_the_key(capsys):
    study = make(methods={"m": lambda y: 1 / np.maximum(y[0], 0)})
    assert study.run(jobs=1).replicates()["failure"].isna().all()
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        assert study.run(jobs=1).replicates()["failure"].notna().any()
    assert "the warning filters changed" in capsys.readouterr().err


def test_a_library_that_the_study_patches_is_patched_for_each_method_alone(project):
    project.write("""
        import pandas as pd
        np.STUDY_K = 3
        pd.Series.doubled = lambda series: 2 * series.iloc[0]
        @pd.api.extensions.register_series_accessor("own")
        class Own:
            def __init__(self, series): self.first = series.iloc[0]
        def accessor(y): return pd.Series([9]).own.first
        def setter(y):
            np.STUDY_K = 4
            pd.set_option("compute.use_numexpr", False)
            return np.STUDY_K
        def remover(y):
            os.environ.pop("PATH", None)
            return 0
        def keeper(y): return int("PATH" in os.environ)
        def getter(y):
            return pd.Series([np.STUDY_K]).doubled() + pd.get_option("compute.use_numexpr")
        study = Study(noise, Grid(n=3), [setter, getter, accessor], replicates=2, plots=[])
    """)
    project.run()
    assert project.replicates()["value"].tolist() == [4, 7, 9] * 2


def test_options_of_pandas_reach_the_workers():
    with pd.option_context("compute.use_numexpr", False):
        table = rows(methods={"m": lambda y: pd.get_option("compute.use_numexpr")})
    assert set(values(table, "m")) == {False}
