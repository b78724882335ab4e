"""Finds KUDO in a cluster, predicts what migrating from it would do, and stops it."""
