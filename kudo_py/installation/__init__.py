"""Putting kudo-py itself into a cluster, from the manifests in deploy/."""
