"""Pulls packages from OCI registries, and pushes them there."""
