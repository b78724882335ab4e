"""Reads, writes, previews and waits for resources in a cluster, for more than one command."""
