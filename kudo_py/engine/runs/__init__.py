"""The record of runs in the status, and the pure functions that change it."""
