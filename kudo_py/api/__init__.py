"""Defines the custom resources as models, from which the CRDs and their reference are generated."""
