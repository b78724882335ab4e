"""Parses one package's operator.yaml, params.yaml and templates."""
