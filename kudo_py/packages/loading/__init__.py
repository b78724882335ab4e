"""Parses and checks one folder's operator.yaml, params.yaml and templates."""
