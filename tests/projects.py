"""Throwaway projects, driven through the command line as a user would."""

import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import simstudy

HEADER = """\
import os, time
from pathlib import Path
import numpy as np
from simstudy import Grid, Study, dgp, methods

def log(name):
    with open("calls.log", "a") as file:
        file.write(name + "\\n")

def noise(rng, n, mu=0.0):
    return rng.normal(mu, 1, n)
"""


WINDOWS = sys.platform == "win32"
_PRESS_CTRL_C = """
import ctypes, sys
windows = ctypes.windll.kernel32
windows.FreeConsole()
assert windows.AttachConsole(int(sys.argv[1]))
windows.SetConsoleCtrlHandler(None, True)
assert windows.GenerateConsoleCtrlEvent(0, 0)
"""
OWN_CONSOLE = {"creationflags": subprocess.CREATE_NO_WINDOW} if WINDOWS else {}
"""The options for starting a process that `press_ctrl_c` is to stop."""


def press_ctrl_c(process):
    """Windows sends it to every process on the console, workers too."""
    if WINDOWS:
        subprocess.run([sys.executable, "-c", _PRESS_CTRL_C, str(process.pid)], check=True)
    else:
        process.send_signal(signal.SIGINT)


class Project:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.results = self.folder / "results" / "demo"

    def write(self, body, name="studies/demo.py", header=HEADER):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(header + textwrap.dedent(body), encoding="utf-8")

    def start(self, *words, **options):
        command = [sys.executable, "-m", "simstudy", *map(str, words)]
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE) | {"stderr": subprocess.STDOUT}
        return subprocess.Popen(command, cwd=self.folder, text=True, **pipes | options)

    def command(self, *words, fails=False, typed=""):
        process = self.start(*words)
        output = process.communicate(typed, timeout=600)[0]
        assert (process.returncode != 0) == fails, output
        return output

    def run(self, *words, **options):
        return self.command("run", "demo", "--jobs", 1, *words, **options)

    def replicates(self):
        return simstudy.load(self.results).replicates()
