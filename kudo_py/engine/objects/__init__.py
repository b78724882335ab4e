"""Facts about Kubernetes objects: their health, owners, metadata and references."""
