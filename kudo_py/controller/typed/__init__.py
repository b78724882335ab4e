"""The typed controller: it keeps a CRD for each typed kind, and an Instance for each object."""
