"""What was done to an object's spec, by whom and when, with no audit log."""
