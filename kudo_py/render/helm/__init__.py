"""Helm charts, which the real `helm` renders as the child of a worker."""

CHART = "(the Helm chart)"
"""What it goes by among the templates, and so in errors."""
