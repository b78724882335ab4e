"""In-memory copies of cluster objects, which watches keep current."""
