"""Helm charts, which the real `helm` renders as the child of a worker."""

CHART = "(the Helm chart)"
"""The chart's name among the templates, and so in errors."""
