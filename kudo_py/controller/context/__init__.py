"""What one reconcile is given, and how it writes the Instance's status."""
