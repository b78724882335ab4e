"""Decisions of single task kinds."""
