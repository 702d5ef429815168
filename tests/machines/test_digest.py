"""The built-ins give here what they gave on the machine that wrote the digest."""

import inspect
import re

import numpy as np
import pytest

from simstudy import dgp, evaluation, methods, resampling
from tests.machines import digest
from tests.machines.cases import CASES

STORED = digest.stored()
COMPUTE_NOTHING = {"Process", "process", "Innovations", "as_innovations", "collection"}


@pytest.mark.parametrize("case", CASES)
def test_outputs_agree_with_the_digest(case):
    lines = digest.differences(digest.digest_of(case), STORED.get(case, {}))
    advice = "If a change of the code was meant to move these, run `make digest`."
    assert not lines, "\n".join([case, *lines, advice])


def test_every_built_in_has_a_case():
    wanted = {*dgp.__all__, *resampling.__all__} - COMPUTE_NOTHING
    for face in (methods, evaluation):
        for name, kind in ((name, getattr(face, name)) for name in face.__all__):
            if inspect.isclass(kind) and issubclass(kind, methods.Method | methods.Transform):
                wanted |= set() if inspect.isabstract(kind) else {name}
    lacking = wanted - set(re.findall(r"\w+", " ".join(CASES)))
    assert not lacking, f"Add {sorted(lacking)} to tests/machines/cases.py, and run `make digest`."


def test_the_last_bit_counts_except_in_a_pvalue(monkeypatch):
    def moved(name, change):
        outputs = CASES[case]()
        outputs[name] = change(outputs[name])
        with monkeypatch.context() as patch:
            patch.setitem(CASES, case, lambda: outputs)
            return [line.split(":")[0] for line in digest.differences(digest.digest_of(case), own)]

    def last_bit_of_one(values):
        return np.append(values[:-1], np.nextafter(values[-1], np.inf))

    case = "DriftTest() on walks"
    own = digest.digest_of(case)
    assert moved("statistic", last_bit_of_one) == ["statistic"]
    assert moved("pvalue", last_bit_of_one) == []
    assert moved("pvalue", lambda values: values + 1e-9) == ["pvalue"]
    assert moved("reject", np.logical_not) == ["reject"]
