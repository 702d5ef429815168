"""Progress: a bar on a terminal, and plain lines anywhere else."""

import sys
import time
from datetime import timedelta
from typing import Any

from simstudy.core.terminal import printable


class Progress:
    """Counts fits: calls of one method on one replicate. A quiet one shows nothing."""

    def __init__(self, title: str = "", *, quiet: bool = False, unit: str = "fits") -> None:
        self._title, self._quiet, self._unit = title, quiet, unit
        self._done = self._total = 0
        self._began = self._last_line = time.monotonic()
        self._bar: Any = None

    def say(self, message: str) -> None:
        if not self._quiet:
            print(printable(message), file=sys.stderr, flush=True)

    def expect(self, work: int) -> None:
        """Say how much work is now left."""
        self._total = self._done + work

    def also_expect(self, work: int) -> None:
        self._total += work

    def advance(self, work: int) -> None:
        self._done += work
        now = time.monotonic()
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=self._done, total=self._total)
        elif now - self._last_line > max(3, (now - self._began) / 5):
            self._last_line = now
            self._line()

    def show_bar(self) -> None:
        """Called once the first replicates are in, so that word of compiling stands above it."""
        if self._quiet or self._bar or not sys.stderr.isatty():
            return
        from rich import progress as rich
        from rich.console import Console

        columns = (
            rich.TextColumn("{task.description}", markup=False),
            *(rich.BarColumn(), rich.TaskProgressColumn(), rich.MofNCompleteColumn()),
            rich.TimeRemainingColumn(elapsed_when_finished=True),
        )
        self._bar = rich.Progress(*columns, console=Console(stderr=True), refresh_per_second=4)
        self._bar.add_task(printable(self._title), total=self._total, completed=self._done)
        self._bar.start()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None
        elif self._done:
            self._line()

    def _line(self) -> None:
        elapsed = timedelta(seconds=round(time.monotonic() - self._began))
        share = self._done / max(self._total, self._done, 1)
        done = f"{self._done:,} of {self._total:,} {self._unit}"
        self.say(f"{self._title}: {done} ({share:.0%}) in {elapsed}")
