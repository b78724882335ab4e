"""Decisions about changes that the API server does not make in place."""
