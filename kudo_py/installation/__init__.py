"""Installs kudo-py itself in a cluster, from the manifests in deploy/."""
