"""Ending a worker, and whatever it started, when the worker or its run ends in any way.

It is a process of its own, since native code that hangs can stop every thread of the worker. It
runs as a script, and imports nothing of simstudy.
"""

import ctypes
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil

_POLL_SECONDS = 0.2
# From winnt.h: JobObjectExtendedLimitInformation, and JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE.
_EXTENDED_LIMITS, _KILL_ON_CLOSE = 9, 0x2000


def start(run: int) -> None:
    """Watch this process, which works for the process `run`."""
    if sys.platform == "win32":
        _start_a_job()
    else:
        os.setsid()  # its descendants keep this group, even when their own parents have ended
    command = [sys.executable, "-P", __file__, str(os.getpid()), str(run)]
    subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def _start_a_job() -> None:
    """Windows' nearest thing to a session: the descendants miss Ctrl-C, and end with this process.

    It alone holds the job's handle, which closes when it ends.
    """
    windows, handle = ctypes.WinDLL("kernel32"), ctypes.c_void_p  # type: ignore[attr-defined]
    windows.SetConsoleCtrlHandler(None, True)
    windows.CreateJobObjectW.restype = windows.GetCurrentProcess.restype = handle
    job = handle(windows.CreateJobObjectW(None, None))
    limits = (ctypes.c_uint32 * 36)()  # the structure has 144 bytes, with its flags at byte 16
    limits[4] = _KILL_ON_CLOSE
    windows.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
    windows.AssignProcessToJobObject(job, handle(windows.GetCurrentProcess()))


def end(worker: psutil.Process) -> None:
    """Kill a worker and its descendants."""
    family = [worker]
    with suppress(psutil.Error):
        family += worker.children(recursive=True)
    for member in family:
        if member.pid != os.getpid():
            with suppress(psutil.Error):
                member.kill()
    if sys.platform != "win32" and (worker.is_running() or not psutil.pid_exists(worker.pid)):
        with suppress(OSError):
            os.killpg(worker.pid, signal.SIGKILL)


def _watch(worker_id: int, run_id: int) -> None:
    with suppress(psutil.Error):
        worker = psutil.Process(worker_id)
        with suppress(psutil.Error):
            watched = (worker, psutil.Process(run_id))
            while all(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in watched):
                time.sleep(_POLL_SECONDS)
        end(worker)


if __name__ == "__main__":
    _watch(*map(int, sys.argv[1:]))
