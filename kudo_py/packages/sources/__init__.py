"""Finds and fetches packages: bundled, in repositories, in registries or in a cluster."""
