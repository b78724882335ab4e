"""Parses and validates the value of one parameter or input."""
