"""Computing a replicate in a fork of this process, which has all that the study's file has set.

Workers are sent every setting that is known. This shows when a library has another.
"""

import os
import signal
import sys
import warnings
from contextlib import suppress
from multiprocessing import Pipe

from simstudy.runner.planning.design import Design
from simstudy.runner.tasks import Span
from simstudy.runner.worker import applying, single
from simstudy.runner.worker.notes import Notes

CAN_FORK = sys.platform == "linux"  # macOS has fork, but its system libraries do not survive it


def computed_here(design: Design, span: Span, seconds: float) -> bytes | None:
    """The part file of one fit; None if it fails or takes too long, as a fork may make it."""
    (method,) = span.keys
    reader, writer = Pipe(duplex=False)
    with warnings.catch_warnings(action="ignore"):  # of threads, whose locks the timeout allows for
        child = os.fork()
    if not child:
        try:
            os.setsid()
            for stream in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            sys.stdout = sys.stderr = os.fdopen(1, "w")
            entries, failures = single.compute(design, method, span.cell, span.start)
            if not failures:
                part = applying.encode(method, [(span, range(1))], [0], entries, Notes(), {})
                writer.send_bytes(part)
        finally:
            os._exit(0)
    writer.close()
    try:
        return reader.recv_bytes() if reader.poll(seconds) else None
    except EOFError:
        return None
    finally:
        reader.close()
        for end in (os.killpg, os.kill):
            with suppress(ProcessLookupError):
                end(child, signal.SIGKILL)
        os.waitpid(child, 0)
