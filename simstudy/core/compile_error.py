"""The refusal of `@compiled`, where the runner can know it without loading the compiler."""

from simstudy.core.errors import StudyError


class CompileError(StudyError):
    """A `@compiled` function holds something that cannot be compiled. It stops a run."""
