"""Reads and checks the parts of an OperatorVersion, with one module for each part."""
