"""Runs the commands of probes, outside the reconcile workers, and keeps their results."""
