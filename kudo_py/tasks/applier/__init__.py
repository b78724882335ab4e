"""Writes rendered objects to the cluster, and deletes them, without harming data or others."""
