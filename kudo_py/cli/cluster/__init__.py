"""Reads, writes and waits for resources in a cluster, for several commands."""
