"""Calling the user's code so that one replicate's trouble stays with that replicate."""

import math
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from simstudy.core.binding import bind_method, bind_process
from simstudy.core.code_cache import clock
from simstudy.core.errors import StudyError
from simstudy.core.fingerprints import global_random
from simstudy.core.grid import Cell
from simstudy.runner.tasks import Job
from simstudy.runner.worker.calling import Callee
from simstudy.runner.worker.copies import Copy
from simstudy.runner.worker.fixed_seeds import Repeats
from simstudy.runner.worker.laws import Postponed
from simstudy.runner.worker.notes import Notes

Call = Callable[[Any], Any]

USE_RNG = "Take `rng` as an argument and draw from that, or seed your own generator from it."

_PROCESS_FAILED = "the process failed: "
_MISSING_NAME = re.compile(r"(?:NameError: name|module '.*' has no attribute|KeyError:) '(\w+)'")
_SECONDS_A_CALL = 0.4
_MOST_ROWS, _MOST_VALUES = 4096, 2_000_000


class ProcessError(Exception):
    """Its cause is what a process raised, in a call that goes on to apply a method."""


class Guard:
    """A process or method in a worker, with what is known of its speed and its random numbers.

    One that works `alone` is for an audit: it never makes a batch of two replicates.
    """

    def __init__(self, job: Job, role: str, name: str, *, alone: bool = False) -> None:
        is_process = role == "process"
        shipment = (job.processes if is_process else job.methods)[name]
        self.title, self.is_users = f"{role} {name!r}", shipment.is_users
        self.copy = Copy(self.title, shipment, job.home, watch=not alone)
        self.callee = Callee(
            name, (bind_process if is_process else bind_method)(self.copy.function)
        )
        self.callee.built_in = not self.is_users
        self.processes = {n: Callee(n, bind_process(f)) for n, f in self.copy.processes.items()}
        """A method's own copies of processes."""
        self.repeats = Repeats()
        self._prefix = _PROCESS_FAILED if is_process else ""
        self._seconds_a_value = math.inf
        self._log: list[warnings.WarningMessage] = []
        if alone:
            self._seed_globals()
        else:
            self.callee.try_batches()

    @contextmanager
    def active(self) -> Iterator[None]:
        with self.copy.active() as self._log:
            yield

    def note_data(self, cell: Cell, data: Any) -> None:
        if self.is_users:
            self.repeats.note(self.callee.bindings[0].key(cell), cell, data)

    def run(
        self,
        call: Call,
        rows: Sequence[int],
        width: int,
        deadline: float,
        notes: Notes,
        *,
        batched: bool = False,
    ) -> tuple[list[tuple[Any, Any]], int]:
        """Call on `rows` of about `width` numbers each: on one at least, and until the deadline.

        `call` takes a row, or several if it or the function is `batched`. Gives what each
        successful call took and gave, and how many rows were dealt with before one was postponed.
        """
        own = global_random.state_of(self.copy.generators)
        global_random.disturbed()
        attempt = _Attempt(call, self._prefix, self._log)
        disturbed = False
        with suppress(Postponed):
            # A first call by itself saves redoing many, should it draw from a global generator.
            if not (batched or self.callee.batched):
                attempt.each(rows[:1], deadline)
                if not (disturbed := self._draws_globally()) and clock() < deadline:
                    attempt.each(rows[1:], deadline)
            else:
                for some in self._batches(rows, width, deadline):
                    attempt.together(some)
                    if disturbed := self._draws_globally():
                        break
        if global_random.state_of(self.copy.generators) != own:
            raise StudyError(
                f"The {self.title} draws from a random generator that was made outside it, so "
                f"every worker would repeat the same numbers. {USE_RNG}"
            )
        if disturbed or self._draws_globally():
            self._seed_globals()
            return self.run(call, rows, width, deadline, notes, batched=batched)
        self._require_globals(attempt.notes)
        notes.update(attempt.notes)
        return attempt.results, attempt.count

    def _seed_globals(self) -> None:
        for callee in (self.callee, *self.processes.values()):
            callee.seed_globals = True

    def _require_globals(self, notes: Notes) -> None:
        """A failure for want of a global that was not sent is ours, and must not be stored."""
        left_out = self.copy.shipment.left_out
        for cause in set(notes.failures.values()) if left_out else ():
            for name in left_out.keys() & _MISSING_NAME.findall(cause):
                raise StudyError(
                    f"The {self.title} looks up the global {name}, which was not sent to the "
                    f"workers ({left_out[name]}). Name it in the function, or make it there."
                )

    def _draws_globally(self) -> bool:
        return not self.callee.seed_globals and global_random.disturbed()

    def _batches(self, rows: Sequence[int], width: int, deadline: float) -> Iterator[Sequence[int]]:
        done, now = 0, clock()
        while done < len(rows) and (not done or now < deadline):
            in_time = _SECONDS_A_CALL / self._seconds_a_value / width or 16
            size = 1 if self.callee.seed_globals else min(in_time, _MOST_ROWS, _MOST_VALUES / width)
            yield (some := rows[done : done + max(1, int(size))])
            began, now = now, clock()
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
            if clock() > deadline:
                break

    def together(self, rows: Sequence[int]) -> None:
        if len(rows) == 1:
            return self._alone(rows, rows[0])
        with suppress(Exception, SystemExit, Postponed):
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
        except ProcessError as error:
            self.notes.fail(row, error.__cause__ or error, _PROCESS_FAILED)
        except (Exception, SystemExit) as error:
            self.notes.fail(row, error, self.prefix)
        self.count += 1
        if self.log:
            said = dict.fromkeys(f"{w.category.__name__}: {w.message}" for w in self.log)
            self.notes.warnings[row] = "; ".join(said)
            self.log.clear()
