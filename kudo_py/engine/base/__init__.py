"""Small helpers that the whole engine uses: JSON, times, size limits and outcomes."""
