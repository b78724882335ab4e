"""What a change would do, found by running the controller's tasks against a dry-run cluster."""
