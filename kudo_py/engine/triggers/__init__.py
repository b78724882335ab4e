"""Decides which run comes next. `decide` is the entry point."""
