"""`simstudy replay --pdb`. Compiled functions run as the Python that they were written in."""

import bdb
import pdb
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

from simstudy.core.errors import StudyError
from simstudy.core.fingerprints import packages
from simstudy.core.terminal import printable
from simstudy.numerics.compiled.verdicts import as_python
from simstudy.runner.worker.notes import users_traceback


def debug(replay: Callable[..., Any]) -> Any:
    """Open the debugger where the replay fails; if it does not, where the user's method starts.

    `replay` takes a context to enter around its call of the method.
    """
    raised: list[BaseException] = []

    def note_errors(frame: FrameType, event: str, detail: Any) -> Any:
        if event == "exception":
            raised.append(detail[1])
        return None if packages.is_library(frame.f_globals) else note_errors

    def stop_at_first_call(frame: FrameType, event: str, detail: Any) -> Any:
        if packages.is_library(frame.f_globals) or frame.f_code.co_filename == "<string>":
            return None
        debugger = pdb.Pdb()
        debugger.set_trace(frame)
        return debugger.trace_dispatch

    with as_python():
        try:
            outputs = replay(_tracing(note_errors))
        except Exception as error:
            # A batched method catches the error of a row, and only reports it.
            cause = raised[-1] if raised and isinstance(error, StudyError) else error
            if not isinstance(cause, StudyError):
                print(printable(users_traceback(cause)), file=sys.stderr)
                pdb.post_mortem(cause.__traceback__)
            raise
        with suppress(bdb.BdbQuit):
            replay(_tracing(stop_at_first_call))
        return outputs


@contextmanager
def _tracing(trace: Any) -> Iterator[None]:
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(None)
