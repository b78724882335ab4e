"""Behaviour that exists only for packages and Instances that were made for KUDO."""
