"""Self-contained HTML reports, and the files that go with them."""
