"""`Study`, `Results`, and what can be done with them."""
