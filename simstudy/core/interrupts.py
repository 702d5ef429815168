"""Making sure that Ctrl-C stops the work, whenever it is pressed."""

import _thread
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SECONDS_TO_LEAVE_A_CALLBACK = 0.05


@contextmanager
def insisting_on_ctrl_c() -> Iterator[None]:
    """Python drops an exception that is raised in a callback, such as those of a fork, an import
    or a destructor. If it was Ctrl-C, press that again a moment later."""
    usual = sys.unraisablehook

    def dropped(unraisable: "sys.UnraisableHookArgs") -> None:
        if issubclass(unraisable.exc_type, KeyboardInterrupt):
            _thread.start_new_thread(_press_again, ())  # a `Thread` would wait here until it runs
        else:
            usual(unraisable)

    sys.unraisablehook = dropped
    try:
        yield
    finally:
        sys.unraisablehook = usual


def _press_again() -> None:
    time.sleep(_SECONDS_TO_LEAVE_A_CALLBACK)
    _thread.interrupt_main()
