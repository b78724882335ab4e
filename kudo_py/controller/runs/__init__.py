"""Carries out an Instance's current run."""
