"""Decides which run comes next. Start at `decide`, which lists the sources of runs in order."""
