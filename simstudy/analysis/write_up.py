"""A study in one paragraph, in the order that Morris, White and Crowther (2019) recommend."""

import ast
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.indexed import ABSENT, Indexed
from simstudy.analysis.levels import in_a_row, is_number, shortened, text
from simstudy.analysis.measures.base import Measure
from simstudy.analysis.measures.intervals import OfIntervals
from simstudy.analysis.measures.paired import Paired
from simstudy.analysis.omissions import keeps_all
from simstudy.analysis.source import Source
from simstudy.core.labels import as_text
from simstudy.core.phrases import counted, joined
from simstudy.store.manifest import Manifest

_MOST_LISTED = 8
"""An axis with more values is given by its ends."""
_IN_WORDS = {
    "Bias": "the bias of {}",
    "BiasEliminatedCoverage": "the bias-eliminated coverage of intervals from {}",
    "Coverage": "the coverage of intervals from {}",
    "Custom": "a function of {}",
    "Difference": "the difference of {}",
    "EmpiricalSE": "the empirical standard error of {}",
    "Failed": "the rate of failure",
    "Mean": "the mean of {}",
    "Median": "the median of {}",
    "ModelSE": "the root mean square of the standard error {}",
    "MSE": "the mean squared error of {}",
    "Quantile": "quantiles of {}",
    "Rate": "the rate of {}",
    "Ratio": "the ratio of {}",
    "RelativeBias": "the relative bias of {}",
    "RelativeSEError": "the relative error in the standard error of {}",
    "RMSE": "the root mean squared error of {}",
    "Share": "the share of each value of {}",
    "SizeAdjustedPower": "the size-adjusted power of {}",
    "WarpSpeed": "the warp-speed rejection rate of {}",
    "Width": "the mean width of intervals from {}",
}
_OPTIONS_IN_WORDS = {
    "upper": "to {}",
    "se": "and its standard error {}",
    "q": "at {}",
    "equals": "equal to {}",
    "above": "above {}",
    "below": "below {}",
    "outside": "outside {}",
    "function": "given by {}",
    "truth": "for the true value {}",
    "level": "at the level {}",
    "df": "with degrees of freedom {}",
    "null": "under the null {}",
    "baseline": "to that of {}",
    "where": "in the replicates with {}",
    "common": "in the replicates that all methods completed",
}


def paragraph(source: Source) -> str:
    manifest = source.stored.manifest
    sentences = [
        _aims(manifest),
        _processes(manifest),
        _grid(source),
        _methods(manifest),
        *_replicates(manifest),
        *_measures(source),
        *_failures(source),
        *(
            f"The method {name} is declared unrepeatable: it may vary on the same data."
            for name in manifest.unrepeatable
        ),
        source.unfinished,
        *_reproducing(manifest),
    ]
    return as_text(" ".join(filter(None, sentences)))


def _aims(manifest: Manifest) -> str:
    question = _first_paragraph(manifest.question)
    if not question:
        return f"We ran the simulation study {manifest.name}."
    verb = "to answer this question" if question.endswith("?") else "with this aim"
    return f"We ran a simulation study {verb}: {question}{'' if question[-1] in '.?!' else '.'}"


def _first_paragraph(docstring: str) -> str:
    return " ".join(re.split(r"\n\s*\n", docstring.strip())[0].replace("`", "").split())


def _explained(name: str, description: str, manifest: Manifest, *more: str) -> str:
    """The name, with the start of the user's docstring or a built-in's options in brackets."""
    function, _, options = description.removesuffix(")").partition("(")
    if function in manifest.listings:
        if function not in (name, "<lambda>") and function.isidentifier():
            description = f"the function {description}"
        with suppress(SyntaxError, TypeError, IndexError):  # a lambda or comment has no docstring
            definition: Any = ast.parse(manifest.listings[function]).body[0]
            if docstring := _first_paragraph(ast.get_docstring(definition) or ""):
                description, more = docstring.removesuffix("."), (options, *more)
    description = description.replace("<lambda>", manifest.listings.get(name, "a function"))
    details = "; ".join(
        part for part in (description, *more) if part not in ("", name, f"dgp.{name}")
    )
    return f"{name} ({details})" if details else name


def _processes(manifest: Manifest) -> str:
    if not manifest.fingerprints:
        return "The replicates were computed elsewhere, and imported as a table."
    named = []
    for name, description in manifest.processes.items():
        given = {n for cell in manifest.cells if cell.get("dgp", name) == name for n in cell}
        fixed = {n: v for n, v in manifest.defaults[name].items() if n not in given}
        defaults = ", ".join(f"{n} = {text(v)}" for n, v in fixed.items() if v not in (None, ()))
        named.append(_explained(name, description, manifest, defaults))
    return f"Data were generated by the process{'es' * (len(named) > 1)} {joined(named)}."


def _grid(source: Source) -> str:
    cells = source.cells
    varying = [name for name, levels in cells.levels.items() if len(levels) > 1]
    fixed = [
        f"{name} = {text(levels[0])}{_scope(cells, name, ' ({})')}"
        for name, levels in cells.levels.items()
        if name not in (*varying, "dgp")
    ]
    held = f", with {joined(fixed)}" if fixed else ""
    if not varying:
        count = "was one scenario" if len(cells) == 1 else f"were {len(cells):,} scenarios"
        return f"There {count}{held}."
    axes = [
        "the process"
        if n == "dgp"
        else f"{n} ({_values(cells.levels[n])}{_scope(cells, n, '; {}')})"
        for n in varying
    ]
    complete = not any(ABSENT in cells.used(name) for name in cells.levels)
    crossed = len(varying) > 1 and len(cells) == math.prod(len(cells.used(n)) for n in varying)
    design = "a full factorial design of " * (crossed and complete)
    return f"We varied {joined(axes)} in {design}{counted(len(cells), 'scenario')}{held}."


def _scope(cells: Indexed, name: str, form: str) -> str:
    """Which cells have the parameter, unless all do."""
    has = cells.code(name) != ABSENT
    if has.all():
        return ""
    if "dgp" in cells.levels:
        processes = cells.texts("dgp")
        if not set(processes[has]) & set(processes[~has]):
            return form.format(f"for {joined(list(dict.fromkeys(processes[has])))} only")
    return form.format(f"in {counted(int(has.sum()), 'scenario')} only")


def _values(levels: list[Any]) -> str:
    short = shortened(levels)
    shown = [short.get(level, text(level)) for level in levels]
    if len(levels) > _MOST_LISTED and all(map(is_number, levels)):
        return f"{len(levels):,} values from {shown[0]} to {shown[-1]}"
    if len(levels) > 3 * _MOST_LISTED:
        return f"{len(levels):,} values, such as {shown[0]}"
    return in_a_row(shown)


def _methods(manifest: Manifest) -> str:
    named = [
        _explained(name, description if manifest.fingerprints else "", manifest)
        for name, description in manifest.methods.items()
    ]
    if len(named) == 1:
        return f"The data sets were analysed with {named[0]}."
    return f"The same data sets were analysed with {len(named)} methods: {joined(named)}."


def _replicates(manifest: Manifest) -> Iterator[str]:
    def span(counts: list[int]) -> str:
        fewest, most = min(counts), max(counts)
        return f"{fewest:,} to " * (fewest < most) + counted(most, "replicate")

    shared = ", and all used common random numbers" * manifest.common_random_numbers
    yield f"Each scenario had {span(manifest.replicates)}{shared}."
    for method in manifest.methods:
        counts = [count for count in manifest.replicates_of(method) if count]
        if counts and manifest.replicates_of(method) != manifest.replicates:
            yield f"The method {method} had {span(counts)} in {counted(len(counts), 'scenario')}."


def _measures(source: Source) -> Iterator[str]:
    if not source.made:
        return
    listed, errors = [], []
    for name in source.made:
        parts = [_in_words(source.measure(name)), *_exceptions(source, name)]
        listed.append(f"{name} ({'; '.join(parts)})")
        mcse = source.compact["mcse"][source.compact["measure"] == name]
        if mcse.notna().any():
            errors.append(f"{float(f'{mcse.max():.2g}'):g} for {name}")
    yield f"Performance was measured by {joined(listed)}."
    if errors:
        largest = "largest " * (len(source.compact) > len(source.made))
        yield f"The {largest}Monte Carlo standard error was {joined(errors)}."


def _exceptions(source: Source, name: str) -> Iterator[str]:
    """The methods that a measure passes over, and those that its condition does."""
    compact, methods = source.compact, source.stored.manifest.methods
    found = set(compact["method"][compact["measure"] == name].unique())
    measured = [method for method in methods if method in found]
    if others := [m for m in methods if m not in (*found, *source.measure(name).baselines)]:
        few = len(others) < len(measured)
        yield f"not for {joined(others)}" if few else f"only for {joined(measured)}"
    if whole := [method for method in measured if keeps_all(source.omissions, method, name)]:
        yield f"in all replicates for {joined(whole)}"


def _in_words(measure: Measure) -> str:
    """A measure of the user's own class, or with an option that has no words, is given as code."""
    kind, given = measure.subclass or type(measure).__name__, measure.options_given
    if kind not in _IN_WORDS or given.keys() - {*_OPTIONS_IN_WORDS, "methods"}:
        return str(measure)
    subject = " or ".join(measure.output_names)
    if isinstance(measure, Paired):
        subject = _in_words(measure.paired)
    head, phrases = _IN_WORDS[kind], dict(_OPTIONS_IN_WORDS)
    if kind == "Difference":
        phrases["baseline"] = "from that of {}"
    if isinstance(measure, OfIntervals) and measure.se:
        law = "normal" if measure.df is None else "t"
        head = head.replace("intervals", f"{100 * measure.level:g}% {law} intervals")
        del phrases["level"]
    words = [head.format(subject)]
    for option, phrase in phrases.items():
        if option in given:
            words.append(phrase.format(_plain(getattr(measure, option), given[option])))
    return " ".join(words)


def _plain(value: Any, code: str) -> str:
    """A name without its quotes, and a lambda without its arguments."""
    return value if isinstance(value, str) else re.sub(r"^lambda[^:]*: ", "", code)


def _failures(source: Source) -> Iterator[str]:
    manifest, estimates = source.stored.manifest, source.estimates
    failed, clauses = _failure_counts(source), []
    for method, counts in zip(manifest.methods, failed, strict=True):
        if counts.any():
            asked = np.array(manifest.replicates_of(method))
            shares = _percent(counts.sum() / asked.sum())
            if len(asked) > 1:
                shares += f", and up to {_percent(max(counts / asked.clip(1)))} in one scenario"
            clauses.append(
                f"{method} failed in {counts.sum():,} of {asked.sum():,} replicates ({shares})"
            )
    if clauses:
        yield f"The method {joined(clauses)}. Failed replicates were left out, and not redrawn."
    elif manifest.fingerprints:
        yield "No method failed in any replicate."
    else:  # its maker may have dropped the failed rows
        yield "The table records no failure."
    methods = pd.Index(manifest.methods).get_indexer(estimates.texts("method"))
    others = estimates["failed"] - failed[methods, estimates["cell"]]
    if (others > 0).any():
        measures = joined(pd.unique(estimates.texts("measure")[others > 0]).tolist())
        most = max(others / (estimates["failed"] + estimates["replicates"]).clip(1))
        yield (
            f"Up to {_percent(most)} of a scenario's replicates were left out of {measures} "
            "because they gave no value or did not meet the measure's condition."
        )


def _failure_counts(source: Source) -> np.ndarray:
    """A row for each method, and a column for each cell."""
    stored = source.stored
    counts = np.zeros((len(stored.manifest.methods), len(stored.manifest.cells)), dtype=int)
    if any(r.store.footers[part].failed for r in stored.readers.values() for part in r.parts):
        for block in stored.blocks(expected=()):
            for own, method in zip(counts, stored.manifest.methods, strict=True):
                rows = block.methods[method]
                own += np.bincount(rows.cell[rows.failed], minlength=len(own))
    return counts


def _percent(share: float) -> str:
    """Two digits, unless they would round a share below 1 up to 100%."""
    return f"{100 * share:.2f}%" if 0.995 <= share < 1 else f"{float(f'{100 * share:.2g}'):g}%"


def _reproducing(manifest: Manifest) -> Iterator[str]:
    if manifest.versions:
        versions = sorted(manifest.versions.items(), key=lambda pair: pair[0] == "python")
        used = [f"{'Python' if name == 'python' else name} {number}" for name, number in versions]
        yield f"The seed was {manifest.seed}, and the software was {joined(used)}."
