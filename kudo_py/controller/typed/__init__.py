"""The second, small loop: it keeps the CRDs of typed kinds, and an Instance for each object."""
