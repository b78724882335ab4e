"""Packages in OCI registries."""
