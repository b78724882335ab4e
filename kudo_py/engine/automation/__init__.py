"""Decides, from what the probes find, when checks fail and triggers fire."""
