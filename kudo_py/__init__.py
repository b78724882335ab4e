"""A universal Kubernetes operator. Its interface is the `kudo` command and the CRDs."""

__all__: list[str] = []
