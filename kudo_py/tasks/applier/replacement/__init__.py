"""Makes the changes that the API server does not make in place. `replacing` is the entry point."""
