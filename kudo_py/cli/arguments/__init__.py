"""Turns flags, arguments and the files that they name into checked values."""
