"""How a method that keeps work on disk learns what that work depends on."""

from contextvars import ContextVar

METHOD_KEY: ContextVar[str] = ContextVar("METHOD_KEY", default="")
"""In a run, a digest of the method being called: its code, constants, inputs and versions."""
