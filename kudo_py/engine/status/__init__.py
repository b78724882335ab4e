"""Derives what users see of an Instance: conditions and events."""
