"""Formats results for a terminal or for another program."""
