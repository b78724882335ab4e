"""Parses the parameter and input values that a user gives in flags and files."""
