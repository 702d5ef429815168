import importlib
import os
import sys
import textwrap
import threading
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from simstudy import compiled, methods
from simstudy.core.errors import StudyError
from simstudy.core.fingerprints import releases
from simstudy.core.fingerprints.fingerprint import Fingerprint, digest
from simstudy.core.fingerprints.home import Home
from simstudy.numerics.compiled.snapshots import digest_of
from simstudy.runner.provenance.inputs import Inputs
from tests.runner.helpers import rows

SOURCE = """
import functools, re
from dataclasses import dataclass
import numpy as np, pandas as pd
from simstudy import methods

WEIGHTS = np.array([1.0, 2.0])
TABLE = pd.DataFrame({"a": [10, 20]})
NAMES = {"x", "y", "z"}
PATTERN = re.compile("p+")
UNUSED = 111

@functools.cache
def helper(k=3):
    return helper(k - 1) if k else 17

@dataclass
class Scale:
    factor: float = 0.5
    @property
    def twice(self):
        return 2 * self.factor

def closure(shift):
    return lambda y: y + shift
shifted = closure(40)

def method(y):
    # a comment
    total = sum(w * helper() for w in WEIGHTS) + Scale().twice + TABLE.a.sum()
    return methods.KPSS(lags=6)(shifted(y)), total, NAMES, PATTERN
"""


def fingerprint(old="", new=""):
    assert old in SOURCE
    members = {"__name__": "__main__"}
    exec(textwrap.dedent(SOURCE.replace(old, new)), members)
    return Fingerprint(members["method"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2.0]", "2.5]"),
        ("20]", "21]"),
        ('"z"', '"w"'),
        ("p+", "p*"),
        ("k=3", "k=4"),
        ("17", "17.0"),
        ("0.5", "0.6"),
        ("2 * self", "3 * self"),
        ("(40)", "(41)"),
        ("lags=6", "lags=7"),
        ("w * helper", "w + helper"),
        ("KPSS", "ADF"),
    ],
)
def test_an_edit_to_anything_that_a_method_uses_changes_its_fingerprint(old, new):
    assert fingerprint(old, new).digest != fingerprint().digest


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# a comment", "# another\n\n    # and more"),
        ("# a comment", '"""A docstring."""'),
        ("111", "112"),
        ("total, NAMES", "\\\n        total, NAMES"),
        ('"x", "y"', '"y", "x"'),
    ],
)
def test_comments_layout_and_unused_names_do_not(old, new):
    assert fingerprint(old, new).digest == fingerprint().digest


def test_a_built_in_counts_by_its_options_its_own_source_and_its_libraries():
    kpss = Fingerprint(methods.KPSS())
    assert kpss.digest != Fingerprint(methods.KPSS(level=0.1)).digest
    assert {"numpy", "numba", "simstudy.methods.hypothesis.unit_root.kpss"} <= kpss.versions.keys()
    assert not any("ets" in name for name in kpss.versions)


def test_a_new_version_of_a_package_that_it_uses_changes_it(monkeypatch):
    before, real = fingerprint().digest, releases.version
    monkeypatch.setattr(releases, "version", lambda name: "9" if name == "arch" else real(name))
    assert fingerprint().digest == before
    monkeypatch.setattr(releases, "version", lambda name: "9" if name == "pandas" else real(name))
    assert fingerprint().digest != before


def test_an_object_that_cannot_travel_is_named():
    numbers = (number for number in range(9))
    with pytest.raises(StudyError, match=r"'m' uses an object that cannot be sent.*generator"):
        rows(methods={"m": lambda y: next(numbers)})


def test_a_global_that_only_shares_the_name_of_an_argument_does_not_count():
    members = {"__name__": "__main__"}
    exec("def process(rng, n):\n    return lambda: rng.normal(size=n)", members)
    before = Fingerprint(members["process"]).digest
    members |= {"n": 5, "rng": threading.Lock()}
    assert Fingerprint(members["process"]).digest == before


def test_an_extension_built_in_the_project_counts_by_its_bytes(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    versions = set()
    for build in (b"one", b"two"):
        (tmp_path / f"own_kernel{EXTENSION_SUFFIXES[-1]}").write_bytes(build)
        versions.add(releases.version.__wrapped__("own_kernel"))
    assert len(versions) == 2


def test_a_package_reinstalled_from_its_folder_counts_by_its_files(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (about := tmp_path / "mine-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (about / "direct_url.json").write_text('{"dir_info": {}}')
    versions = set()
    for contents in "ab":
        (about / "RECORD").write_text(f"mine/fit.py,sha256={contents},1\n")
        versions.add(releases.version.__wrapped__("mine"))
    assert len(versions) == 2


def test_looking_at_a_dated_table_changes_nothing_but_its_dates_count():
    def table(start):
        return pd.DataFrame({"y": [1.0, 2.0]}, pd.date_range(start, periods=2))

    shown = table("2000")
    repr(shown), shown.index.year, shown.resample("2D").mean()
    assert Fingerprint(shown).digest == Fingerprint(table("2000")).digest
    assert Fingerprint(shown).digest != Fingerprint(table("2001")).digest


MINE = """
from numba.extending import register_jitable
K = 1

@register_jitable
def helper(x):
    return x + 10

def own(x):
    return K * x
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs the package `mine`, always as version 1.0, and forgets what a new process would."""
    site = tmp_path / "site-packages"
    (about := site / "mine-1.0.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(releases, "version", releases.version.__wrapped__)

    def installed(source, tag="py3-none-any"):
        (about / "WHEEL").write_text(f"Tag: {tag}\n")
        (site / "mine.py").write_text(source)
        sys.modules.pop("mine", None)
        importlib.invalidate_caches()
        members = {"__name__": "__main__", "mine": importlib.import_module("mine")}
        exec("def method(x): return mine.K * mine.helper(x)", members)
        return members["method"]

    yield installed
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("edit", [("K = 1", "K = 2"), ("+ 10", "+ 20")])
@pytest.mark.parametrize("key", [digest_of, lambda function: Fingerprint(function).digest])
def test_an_own_package_that_is_installed_again_under_its_version_counts(install, key, edit):
    assert key(install(MINE)) == key(install(MINE)) != key(install(MINE.replace(*edit)))


def test_machine_code_is_keyed_by_what_an_installed_module_holds_now(install):
    tag = "cp311-cp311-win_amd64"  # so that its files do not count
    edited = MINE.replace("+ 10", "+ 20")
    after = digest_of(install(edited, tag))
    method = install(MINE, tag)
    assert digest_of(method) != after
    mine = sys.modules["mine"]
    before = {digest_of(method), digest_of(mine.own)}
    assert before == {digest_of(method), digest_of(mine.own)}
    mine.K = 3
    assert not before & {digest_of(method), digest_of(mine.own)}


def test_what_cannot_be_read_is_never_compiled():
    numbers = (number for number in range(9))
    function = compiled(lambda: next(numbers))
    assert [function(), function()] == [0, 1]


@pytest.mark.parametrize("line", ["from . import helper", "from ..tools.fit import helper"])
def test_a_relative_import_that_never_runs_is_no_error(line):
    members = {"__name__": "__main__"}
    exec(f"def method(y):\n    if y is None:\n        {line}\n    return 1.0", members)
    assert digest_of(members["method"]) == digest_of(members["method"])
    assert (rows(methods={"m": members["method"]})["value"] == 1).all()


@pytest.mark.parametrize(
    "wrap", [np.array, pd.Series, lambda x: x[:2].tolist(), lambda x: x[1], lambda x: x * 1j]
)
def test_taken_roughly_it_ignores_the_last_bits_and_nothing_more(wrap):
    values = np.array([1e6, 0.3, 1e-17, np.nan, np.inf])
    rounded, edited = values * [1, 1 + 4e-16, -3, -1, 1], values * [1, 1 + 1e-6, 1, 1, 1]
    with np.errstate(invalid="ignore"):
        found = [Fingerprint(wrap(x), roughly=True).digest for x in (values, rounded, edited)]
        assert Fingerprint(wrap(values)).digest != Fingerprint(wrap(rounded)).digest
    assert found[0] == found[1] != found[2]


def test_paths_are_spelt_alike_on_every_system(tmp_path):
    home, file = Home.of(tmp_path / "studies"), tmp_path / "data" / "x.csv"
    for text in (str(file), file.as_posix(), f"{tmp_path}/data{os.sep}x.csv"):
        assert home.portable(f"a\\b '{text}' \\c") == "a\\b '<study>/../data/x.csv' \\c"
    assert home.local("<study>/../data/x.csv") == str(file)
    inputs = Inputs(home)
    for path in (file, Path("data", "x.csv")):
        inputs.looked("exists", str(path))
    assert [*inputs.settled()] == ["exists:<study>/../data/x.csv", "exists:data/x.csv"]
    as_on_linux = digest(digest(digest(("PosixPath", "'<study>/../data/x.csv'")), [], []), [])
    assert Fingerprint(file, home).without_versions == as_on_linux
