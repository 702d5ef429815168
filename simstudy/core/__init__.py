"""What every part shares: the grid, the protocol, options, errors, streams and calendars."""
