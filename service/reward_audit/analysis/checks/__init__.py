"""The checks: one function each, and one row each in `table`."""
