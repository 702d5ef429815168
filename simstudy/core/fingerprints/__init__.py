"""The one digest of user code, which keys both stored results and machine code."""
