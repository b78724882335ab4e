"""The task kinds, and the code that renders and applies their objects."""
