"""Helm charts in packages: importing one, reading it, and giving it values."""
