"""The private parts of loky, as joblib ships it."""

from joblib.externals.loky import process_executor


def allow_growth(size: int) -> None:
    """loky replaces a worker that has grown by 300 MB since its first call. Add to that limit."""
    process_executor._MAX_MEMORY_LEAK_SIZE += size
