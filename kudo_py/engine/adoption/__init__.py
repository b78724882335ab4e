"""Decisions about taking a Helm release, or some of its objects, over from Helm."""
