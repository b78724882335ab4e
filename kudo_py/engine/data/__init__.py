"""Decisions about what outlives an Instance: volumes, retained values and checkpoints."""
