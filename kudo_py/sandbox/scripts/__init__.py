"""Scripted commands: a CommandScript says how the simulated node answers the commands of pods."""
