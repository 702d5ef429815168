"""Calling the user's code so that one replicate's trouble stays with that replicate."""

import math
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from simstudy.core.binding import bind_method, bind_process
from simstudy.core.errors import StudyError
from simstudy.runner.provenance import global_random
from simstudy.runner.provenance.inputs import Inputs
from simstudy.runner.provenance.shipping import Parcel
from simstudy.runner.worker.calling import Callee
from simstudy.runner.worker.notes import Notes
from simstudy.runner.worker.probes import USE_RNG, Prober

Call = Callable[[Any], Any]

_SECONDS_A_CALL = 0.4
_MOST_ROWS, _MOST_VALUES = 4096, 2_000_000


class Guard:
    """A callee in a worker, with what is known of its speed, its files and its random numbers."""

    def __init__(self, name: str, parcel: Parcel, *, is_process: bool, probe: bool) -> None:
        function, self._own_generators = parcel.unpack()
        self.callee = Callee(name, (bind_process if is_process else bind_method)(function))
        self.title = f"{'process' if is_process else 'method'} {name!r}"
        self.inputs = Inputs(watch=parcel.has_user_code)
        self.shares_state = parcel.shares_state
        self._prefix = "the process failed: " if is_process else ""
        self.prober = Prober(self.title, self.callee, parcel, thorough=probe)
        self._seconds_a_value = math.inf

    def run(
        self, call: Call, rows: Sequence[int], width: int, deadline: float, notes: Notes
    ) -> tuple[list[tuple[Any, Any]], int]:
        """Call on `rows` of about `width` numbers each: on one at least, and until the deadline.

        `call` takes a row, or for a batched function several. Gives what each successful call took
        and gave, and how many rows were dealt with.
        """
        own = global_random.state_of(self._own_generators)
        global_random.disturbed()
        attempt = _Attempt(call, self._prefix, notes.log)
        with self.inputs:
            # A first call by itself saves redoing many, should it draw from a global generator.
            if not self.callee.batched:
                attempt.each(rows[:1], deadline)
                if not (disturbed := self._draws_globally()) and time.perf_counter() < deadline:
                    attempt.each(rows[1:], deadline)
            else:
                for some in self._batches(rows, width, deadline):
                    attempt.together(some)
                    if disturbed := self._draws_globally():
                        break
        if global_random.state_of(self._own_generators) != own:
            raise StudyError(
                f"The {self.title} draws from a random generator that was made outside it, so "
                f"every worker would repeat the same numbers. {USE_RNG}"
            )
        if disturbed or self._draws_globally():
            self.callee.seed_globals = True
            return self.run(call, rows, width, deadline, notes)
        notes.update(attempt.notes)
        return attempt.results, attempt.count

    def _draws_globally(self) -> bool:
        return not self.callee.seed_globals and global_random.disturbed()

    def _batches(self, rows: Sequence[int], width: int, deadline: float) -> Iterator[Sequence[int]]:
        done, now = 0, time.perf_counter()
        while done < len(rows) and (not done or now < deadline):
            in_time = _SECONDS_A_CALL / self._seconds_a_value / width or 16
            size = 1 if self.callee.seed_globals else min(in_time, _MOST_ROWS, _MOST_VALUES / width)
            yield (some := rows[done : done + max(1, int(size))])
            began, now = now, time.perf_counter()
            self._seconds_a_value = max(now - began, 1e-7) / (len(some) * width)
            done += len(some)


class _Attempt:
    """Calls, with each exception or warning traced to its replicate."""

    def __init__(self, call: Call, prefix: str, log: list[warnings.WarningMessage]) -> None:
        self.call, self.prefix, self.log = call, prefix, log
        self.results: list[tuple[Any, Any]] = []
        self.notes = Notes()
        self.count = 0

    def each(self, rows: Sequence[int], deadline: float) -> None:
        for row in rows:
            self._alone(row, row)
            if time.perf_counter() > deadline:
                break

    def together(self, rows: Sequence[int]) -> None:
        if len(rows) == 1:
            return self._alone(rows, rows[0])
        with suppress(Exception, SystemExit):
            result = self.call(rows)
            if not self.log:
                self.count += len(rows)
                return self.results.append((rows, result))
        self.log.clear()
        step = math.ceil(len(rows) / 16)
        for first in range(0, len(rows), step):
            self.together(rows[first : first + step])

    def _alone(self, argument: Any, row: int) -> None:
        try:
            self.results.append((argument, self.call(argument)))
        except (Exception, SystemExit) as error:
            self.notes.fail(row, error, self.prefix)
        self.count += 1
        if self.log:
            said = dict.fromkeys(f"{w.category.__name__}: {w.message}" for w in self.log)
            self.notes.warnings[row] = "; ".join(said)
            self.log.clear()
