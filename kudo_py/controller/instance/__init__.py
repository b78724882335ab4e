"""The Instance reconciler. `reconcile` lists its stages."""
