"""A failure here means that a library has moved a private part: mend it in core/adapters/."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn

import simstudy
from simstudy.core.adapters import for_cloudpickle, for_loky, for_numpy, for_pandas, for_sklearn


def test_lokys_limit_on_growth_is_the_one_that_its_workers_read(monkeypatch):
    executor = for_loky.process_executor
    monkeypatch.setattr(executor, "_MAX_MEMORY_LEAK_SIZE", 5)
    for_loky.allow_growth(2)
    assert executor._MAX_MEMORY_LEAK_SIZE == 7
    assert "_MAX_MEMORY_LEAK_SIZE" in executor._process_worker.__code__.co_names


def test_numpys_global_generator_is_the_one_behind_its_functions():
    for_numpy.GLOBAL_GENERATOR.seed(3)
    assert np.random.normal() == np.random.RandomState(3).normal()  # noqa: NPY002


def test_numpy_takes_its_entropy_from_where_it_is_told_and_only_meanwhile():
    with for_numpy.entropy_from(lambda bits: 7):
        assert np.random.default_rng().random() == np.random.default_rng(7).random()
    assert np.random.default_rng().random() != np.random.default_rng(7).random()


def test_numpys_seeds_can_be_shifted_or_else_are_noted():
    usual = np.random.default_rng(4).random()
    with for_numpy.shifted_seeds() as legacy_seeds:
        assert np.random.default_rng(4).random() != usual
        np.random.RandomState(11)
    assert legacy_seeds == [11]
    assert np.random.default_rng(4).random() == usual


def test_a_pointer_type_of_numpys_can_be_made_again():
    kind = np.ctypeslib.ndpointer(np.float32, ndim=2, shape=(2, 3), flags="C")
    assert np.ctypeslib.ndpointer(*for_numpy.pointer_arguments(kind)) is kind
    assert for_numpy.pointer_arguments(ctypes.c_double) is None


def test_the_default_options_of_pandas_and_scikit_learn_stay_as_options_are_set():
    with pd.option_context("compute.use_numba", True), sklearn.config_context(assume_finite=True):
        assert for_pandas.default_options(pd)["compute.use_numba"] is False
        assert for_sklearn.default_options(sklearn)["assume_finite"] is False
    assert for_sklearn.default_options(sklearn).keys() == sklearn.get_config().keys()


def test_pandas_lists_a_registered_accessor(monkeypatch):
    monkeypatch.setattr(pd.Series, "own", None, raising=False)
    with pytest.warns(UserWarning, match="overriding"):
        pd.api.extensions.register_series_accessor("own")(lambda series: 1)
    assert {"own", "dt"} <= for_pandas.accessor_names(pd.Series)
    for_pandas.accessor_names(pd.Series).remove("own")


def test_pandas_keeps_what_it_works_out_in_the_caches_that_we_know():
    index = pd.Index([3, 1, 2])
    assert index.is_unique
    assert any("is_unique" in getattr(index, name, ()) for name in for_pandas.CACHES)


def test_cloudpickle_takes_a_class_apart_as_we_expect():
    class Own(dict):
        k = 3

    make, arguments, state, _, _, fill = for_cloudpickle.class_recipe(Own)
    assert arguments[:3] == (type, "Own", (dict,))
    assert len(arguments) == 6
    assert state[0]["k"] == 3
    fill(copy := make(*arguments), state)
    assert copy.k == 3
    assert len({Own, copy, make(*arguments)}) == 3


def test_no_other_module_names_a_private_part_of_these_libraries():
    private = re.compile(
        r"(?<![\w.\"])(np|numpy|pd|pandas|sklearn|cloudpickle)(\.\w+)*(\.| import )_[a-z]"
    )
    files = (f for f in Path(simstudy.__path__[0]).rglob("*.py") if f.parent.name != "adapters")
    assert [file.name for file in files if private.search(file.read_text("utf-8"))] == []


def test_numpys_spare_normal_and_global_state_are_found():
    assert for_numpy.spare_offset()
    for_numpy.GLOBAL_GENERATOR.normal()
    kept = [(at, ctypes.string_at(at, size)) for at, size in for_numpy.global_state_places()]
    first = for_numpy.GLOBAL_GENERATOR.normal(size=1000)
    for at, contents in kept:
        ctypes.memmove(at, contents, len(contents))
    assert (for_numpy.GLOBAL_GENERATOR.normal(size=1000) == first).all()


def test_only_its_adapter_imports_numbas_private_modules():
    files = Path(simstudy.__file__).parent.rglob("*.py")
    private = re.compile(r"(from|import) numba\.(core|np|cpython)")
    assert [f.name for f in files if private.search(f.read_text("utf-8"))] == ["for_numba.py"]
