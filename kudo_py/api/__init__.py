"""Models of the resources: the one source of the CRDs and of their reference pages."""
