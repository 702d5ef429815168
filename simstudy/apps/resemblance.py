"""Whether simulated series look like the real one, feature by feature."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from simstudy.core.arrays import Floats

WRONG_SIGN = 0.01  # the share of values that may have a sign which the data never have
_MOST_SERIES, _FEWEST_SERIES, _POINTS = 400, 40, 2_000_000
# A feature differs if the real value lies outside those of all the simulated series, by a margin
# that would matter to a study: a factor for a size, and a difference for a share or correlation.
_FACTOR, _SHARE, _CORRELATION = 1.5, 0.03, 0.15


def simulated(process: Callable[..., Floats], n: int) -> Floats:
    """The same series at every call, and fewer if they are long."""
    count = int(np.clip(_POINTS // n, _FEWEST_SERIES, _MOST_SERIES))
    return process(np.random.default_rng(0).spawn(count), n=n)


def is_whole(y: Floats) -> bool:
    return not np.any(y % 1 > 0)


def wrong_sign(y: Floats, rows: Floats) -> float:
    """The share of the simulated values with a sign that the series never has."""
    if np.nanmin(y) >= 0:
        return float((rows < 0).mean())
    return float((rows > 0).mean()) if np.nanmax(y) <= 0 else 0.0


def lacks_zeros(y: Floats, rows: Floats) -> bool:
    shares = (np.vstack([y, rows]) == 0)[:, ~np.isnan(y)].mean(axis=1)
    return _outside(shares, _SHARE) or (shares[0] > _SHARE and not shares[1:].any())


def differences(y: Floats, rows: Floats, period: int, periods: tuple[float, ...]) -> Iterator[str]:
    """A clause for each feature in which the simulated `rows` clearly differ from `y`."""
    if (share := wrong_sign(y, rows)) >= WRONG_SIGN:
        sign = "negative" if np.nanmin(y) >= 0 else "positive"
        yield f"{share:.0%} of its values are {sign}, against none of yours"
    if lacks_zeros(y, rows):
        own = np.mean(y[~np.isnan(y)] == 0)
        yield f"{np.mean(rows == 0):.0%} of its values are zero, against {own:.0%} of yours"
    if is_whole(y) and not is_whole(rows):
        yield "its values are not whole numbers, as yours are"
    both = np.where(np.isnan(y), np.nan, np.vstack([y, rows])) / np.nanmax(np.abs(y))
    steps = np.diff(both)
    if np.isnan(steps[0]).all():
        return
    sizes = {"steps are": np.nanmean(np.abs(steps), axis=1), "range is": _range(both)}
    sizes |= {f"season of {each:g} points is": _wave(both, each) for each in periods}
    for feature, found in sizes.items():
        if _outside(np.log(np.maximum(found, 1e-12)), np.log(_FACTOR)):
            yield f"its {feature} {np.median(found[1:]) / found[0]:.2g} times as large as yours"
    for lag in sorted({1, period} if 2 * period < len(y) else {1}):
        if _outside(found := _autocorrelation(steps, lag), _CORRELATION):
            yield (
                f"its steps have an autocorrelation of {np.median(found[1:]):.2f} at lag {lag}, "
                f"against {found[0]:.2f} in yours"
            )


def _outside(values: Floats, margin: Any) -> bool:
    """Whether the first value is that far from all the others."""
    return bool(values[0] < values[1:].min() - margin or values[0] > values[1:].max() + margin)


def _centred(rows: Floats) -> Floats:
    return np.nan_to_num(rows - np.nanmean(rows, axis=1, keepdims=True))


def _range(rows: Floats) -> Floats:
    return np.nanmax(rows, axis=1) - np.nanmin(rows, axis=1)


def _wave(rows: Floats, period: float) -> Floats:
    """The size of the first few harmonics of a season."""
    angles = 2 * np.pi * np.outer(np.arange(rows.shape[1]), [1, 2, 3]) / period
    return np.linalg.norm(_centred(rows) @ np.hstack([np.cos(angles), np.sin(angles)]), axis=1)


def _autocorrelation(rows: Floats, lag: int) -> Floats:
    x = _centred(rows)
    return (x[:, lag:] * x[:, :-lag]).sum(axis=1) / np.maximum((x * x).sum(axis=1), 1e-300)
