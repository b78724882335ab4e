"""Keeps secret values out of status, events and logs, by sealing and redaction."""
