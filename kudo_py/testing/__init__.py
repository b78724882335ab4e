"""Implements `kudo test`, which runs test cases in kuttl's format."""
