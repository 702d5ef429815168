"""Drawing with matplotlib. No figure is known to pyplot, and no setting outlives a call."""
