"""The loop that keeps every Instance at its spec: watches, a queue, and `reconcile`."""
