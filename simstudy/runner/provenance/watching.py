"""Noticing what the user's code takes from outside, and reporting it to an `Inputs`.

Python's audit events tell of files, listings, commands and native libraries. Environment variables,
existence tests and paths that go to Arrow or HDF5 raise none, so those functions are wrapped.
"""

import functools
import glob
import importlib.util
import os
import stat
import sys
import traceback
import urllib.parse
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any

from simstudy.core import code_cache
from simstudy.core.fingerprints import packages
from simstudy.runner.provenance import commands
from simstudy.runner.provenance.inputs import Inputs
from simstudy.runner.provenance.settings import WORKER_VARIABLES

_NEVER_DATA = ("/proc/", "/sys/", "/dev/fd/", "/dev/std")
_SYSTEM = ("/etc/", "/usr/", "/bin/", "/lib/", "/opt/homebrew/")
_NATIVE_FORMATS = (".parquet", ".feather", ".arrow", ".h5", ".hdf5", ".nc", ".db", ".sqlite")
_SHOW_SOURCE = {"linecache", "tokenize", "inspect"}  # they read the study file for a traceback
_LOOK_FOR_THEMSELVES = {*_SHOW_SOURCE, "importlib", "tempfile", "shutil", "subprocess", "glob"}
_TESTS = ("exists", "isfile", "isdir", "is_file", "is_dir", "resolve", "mkdir", "makedirs")
_TELLING_FUNCTIONS = {"glob": "glob", "rglob": "glob", "getmtime": "date"}
_TELLING_FUNCTIONS |= dict.fromkeys(_TESTS, "exists")
_ARROW = {
    "pyarrow": ("memory_map", "input_stream"),
    "pyarrow.parquet": ("read_table", "ParquetFile.__init__", "ParquetDataset.__init__"),
    "pyarrow.feather": ("read_table", "read_feather"),
    "pyarrow.csv": ("read_csv", "open_csv"),
    "pyarrow.json": ("read_json",),
    "pyarrow.ipc": ("open_file", "open_stream"),
    "pyarrow.dataset": ("dataset",),
}
_POLARS = [f"{v}_{form}" for v in ("read", "scan") for form in ("csv", "parquet", "ipc", "ndjson")]
_NATIVE_READERS: dict[str, Mapping[str, Collection[str]]] = {
    "pyarrow": _ARROW,
    "pandas": {"pyarrow.parquet": _ARROW["pyarrow.parquet"]},
    "h5py": {"h5py": ("File.__init__",)},
    "tables": {"tables": ("open_file",)},
    "polars": {"polars": _POLARS},
    "duckdb": {"duckdb": ("connect", "read_csv", "read_parquet")},
}

loaded_native_code = False
"""Whether a library of the user's is in this process, which would hide a rebuilt one."""

_inputs: Inputs | None = None
_folder = ""
_being_copied: list[Any] = []


@contextmanager
def reporting_to(inputs: Inputs | None) -> Iterator[None]:
    global _inputs, _folder
    if inputs:
        _install()
        _folder = os.getcwd()  # noqa: PTH109
    outer, _inputs = _inputs, inputs
    try:
        yield
    finally:
        _inputs = outer


def prepare(libraries: Collection[str]) -> None:
    """Watch the readers of these packages. It must come before any code takes them by name."""
    for library in _NATIVE_READERS.keys() & set(libraries):
        for module, names in _NATIVE_READERS[library].items():
            for name in names:
                with suppress(ImportError, AttributeError):
                    _wrap_reader(module, name)


def _report(handler: Callable[..., None], *arguments: Any) -> None:
    global _inputs
    inputs, _inputs = _inputs, None  # our own reading is no input
    try:
        # A call with bad arguments is about to fail by itself, with a better message.
        with suppress(OSError, ValueError, TypeError):
            handler(inputs, *arguments)
    finally:
        _inputs = inputs


@functools.cache
def _install() -> None:
    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if _inputs and event in _EVENTS:
            _report(_EVENTS[event], *arguments)

    sys.addaudithook(audit)
    _wrap(os, "stat", _stat)
    _wrap(os, "access", _tested)
    for name in ("exists", "isfile", "isdir") if sys.platform == "win32" else ():
        _wrap(os.path, name, _tested)
    _wrap(type(os.environ), "__getitem__", _variable_read)
    _wrap(type(os.environ), "__iter__", _environment_listed)


def _wrap(owner: Any, name: str, handler: Callable[..., None]) -> Any:
    original = getattr(owner, name)

    @functools.wraps(original)
    def watched(*arguments: Any, **named: Any) -> Any:
        if _inputs:
            _report(handler, *arguments, *named.values())
        return original(*arguments, **named)

    setattr(owner, name, watched)
    for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if original in abilities:
            abilities.add(watched)
    return original


@functools.cache
def _wrap_reader(module: str, name: str) -> None:
    owner, (holder, _, name) = importlib.import_module(module), name.rpartition(".")
    owner = getattr(owner, holder) if holder else owner
    original = _wrap(owner, name, _handed_over)
    # A pickle names it by the module that defines it.
    if getattr(home := sys.modules.get(original.__module__), name, None) is original:
        setattr(home, name, getattr(owner, name))


def _callers() -> tuple[bool, set[str]]:
    """Whether the user's own code is behind this, and through which modules of Python's own."""
    frame: FrameType | None = sys._getframe(1)
    through: set[str] = set()
    while frame:
        module = frame.f_globals.get("__name__") or ""
        if module != __name__:
            if (top := module.partition(".")[0]) not in sys.stdlib_module_names:
                return not packages.is_library(frame.f_globals), through
            through |= {top.replace("_frozen_importlib_external", "importlib")}
            through.add(_TELLING_FUNCTIONS.get(frame.f_code.co_name, top))
        frame = frame.f_back
    return False, through


def _library_is_loading() -> bool:
    """What it reads then, such as its cache of fonts, is no data."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    module = next((frame for frame in frames if frame.f_code.co_name == "<module>"), None)
    spec = module and module.f_globals.get("__spec__")
    return bool(
        module and getattr(spec, "_initializing", False) and packages.is_library(module.f_globals)
    )


def _path(given: Any) -> str:
    """Relative to where the run is, even if the code has moved elsewhere."""
    path = os.path.normpath(os.fsdecode(given))
    return path if os.getcwd() == _folder else os.path.abspath(path)  # noqa: PTH100, PTH109


def _may_be_data(path: str, *, by_user: bool = False) -> bool:
    if path.startswith(_NEVER_DATA if by_user else (*_NEVER_DATA, *_SYSTEM)):
        return False
    caches = code_cache.folder(), code_cache.chosen()
    if any(map(Path(path).is_relative_to, caches)) or packages.is_installed(path):
        return False
    # Windows does not call a pattern absent: it refuses it as a name.
    with suppress(OSError if glob.has_magic(path) else FileNotFoundError):
        mode = Path(path).stat().st_mode
        return stat.S_ISREG(mode) or stat.S_ISDIR(mode)
    return True


def _opened(inputs: Inputs, given: Any, mode: Any, flags: int) -> None:
    path, (by_user, through) = _path(given), _callers()
    if flags & (os.O_WRONLY | os.O_APPEND | os.O_TRUNC | os.O_CREAT):
        inputs.wrote(path, appending=bool(flags & os.O_APPEND))
    elif "importlib" in through and path.endswith((".py", ".pyc")):
        source = importlib.util.source_from_cache(path) if "__pycache__" in path else path
        if _may_be_data(source, by_user=True):
            inputs.read(source, "code")
    elif through & _SHOW_SOURCE or Path(path).is_dir():
        return
    elif _may_be_data(path, by_user=by_user) and (by_user or not _library_is_loading()):
        inputs.read(path)


def _looked(kind: str, inputs: Inputs, given: Any = ".", *_: Any) -> None:
    path, (by_user, through) = _path(given or "."), _callers()
    if through & _LOOK_FOR_THEMSELVES:
        return
    if by_user and _may_be_data(path, by_user=True):
        inputs.looked(kind, path)
    elif path.endswith(_NATIVE_FORMATS):  # a library looks at it, and then native code opens it
        _handed_over(inputs, path)


_tested = functools.partial(_looked, "exists")
_listed = functools.partial(_looked, "listing")


def _stat(inputs: Inputs, given: Any, *_: Any) -> None:
    through = _callers()[1]
    kind = "exists" if "exists" in through else "date" if "date" in through else "size"
    _looked("exists" if Path(given).is_dir() else kind, inputs, given)


def _matched(inputs: Inputs, pattern: Any, folder: Any = None) -> None:
    path = _path(Path(glob.escape(folder or ""), pattern))
    if _callers()[0] and _may_be_data(path, by_user=True):
        inputs.looked("pattern", path)


def _handed_over(inputs: Inputs, *arguments: Any) -> None:
    first = next((a for a in arguments if isinstance(a, str | os.PathLike | list)), [])
    for given in first if isinstance(first, list) else [first]:
        if _may_be_data(path := _path(given)):
            inputs.handed(path)
            if glob.has_magic(path):
                inputs.looked("pattern", path)
                _handed_over(inputs, glob.glob(path, recursive=True))  # noqa: PTH207


def _connected(inputs: Inputs, database: Any) -> None:
    if (name := os.fsdecode(database)).startswith("file:"):
        from urllib.request import url2pathname  # slow to load

        name = url2pathname(urllib.parse.urlparse(name).path)
    if name not in ("", ":memory:"):
        _handed_over(inputs, [name, f"{name}-wal"])


def _loaded(inputs: Inputs, library: Any) -> None:
    global loaded_native_code
    if library and Path(path := _path(library)).is_file() and _may_be_data(path):
        loaded_native_code = True
        inputs.read(path)


def _ran(inputs: Inputs, command: Any, folder: Any = None) -> None:
    files, variables = commands.named_by(command, folder)
    for name in variables:
        inputs.looked("variable", name)
    for path in map(_path, files):
        with suppress(OSError, ValueError):  # a word that no file could be called
            if _may_be_data(path):
                inputs.handed(path)


def _variable_read(inputs: Inputs, environment: Any, name: Any) -> None:
    # A copy of them all, as for a child process, depends only on those that are named.
    if _being_copied and _being_copied.pop() == name:
        return
    _being_copied.clear()
    by_user, through = _callers()
    name = os.fsdecode(name)
    if by_user and not through & _LOOK_FOR_THEMSELVES and name not in WORKER_VARIABLES:
        inputs.looked("variable", name)


def _environment_listed(inputs: Inputs, environment: Any) -> None:
    _being_copied[:] = list(environment)[::-1]
    for name in inputs.variables if _callers()[0] else ():
        inputs.looked("variable", name)


def _made_folder(inputs: Inputs, given: Any, *_: Any) -> None:
    if not Path(path := _path(given)).exists():
        inputs.made(path)


def _removed(inputs: Inputs, given: Any, folder: int) -> None:
    if folder == -1:  # or else the name starts from some open folder, as when a tree is removed
        inputs.made(_path(given))


def _renamed(inputs: Inputs, old: Any, new: Any, *_: Any) -> None:
    inputs.made(_path(old))
    inputs.wrote(_path(new))


_EVENTS: dict[str, Callable[..., None]] = {
    "open": _opened,
    "os.listdir": _listed,
    "os.scandir": _listed,
    "glob.glob/2": lambda inputs, pattern, _, folder, __: _matched(inputs, pattern, folder),
    "pathlib.Path.glob": lambda inputs, folder, pattern: _matched(inputs, pattern, str(folder)),
    "pathlib.Path.rglob": lambda inputs, folder, p: _matched(inputs, f"**/{p}", str(folder)),
    "os.rename": _renamed,
    "os.remove": _removed,
    "os.mkdir": _made_folder,
    "os.putenv": lambda inputs, name, _: inputs.made(os.fsdecode(name)),
    "tempfile.mkdtemp": lambda inputs, path: inputs.made_scratch(_path(path)),
    "sqlite3.connect": _connected,
    "ctypes.dlopen": _loaded,
    "import": lambda inputs, _, file, *__: _loaded(inputs, file),
    "subprocess.Popen": lambda inputs, _, command, folder, __: _ran(inputs, command, folder),
    "os.posix_spawn": lambda inputs, _, command, __: _ran(inputs, command),
    "os.system": _ran,
}
