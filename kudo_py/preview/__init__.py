"""Previews a change, by running the controller's tasks against a dry-run cluster."""
