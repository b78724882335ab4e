"""Helm's rules for a chart's objects: hooks, lookups and random values."""
