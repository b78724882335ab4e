"""Collects the objects, events and logs of one Instance, with their secret values redacted."""
