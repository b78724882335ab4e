"""The record of one run in status, and how each event changes it."""
