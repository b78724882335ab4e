"""What a probe asks, where it asks it, and what its output means."""
