"""The kubeconfigs that a sandbox writes."""

from pathlib import Path

import yaml

from kudo_py.sandbox.certificates import KeyPair

_NAME = "kudo-sandbox"
_HEADER = "# Written by `kudo sandbox`, which may replace or delete this file.\n"


def kubeconfig_text(server: str, authority: Path, user: KeyPair) -> str:
    """Refers to its keys by path, so a copy of it holds no secret."""
    cluster = {"server": server, "certificate-authority": str(authority)}
    identity = {"client-certificate": str(user.certificate), "client-key": str(user.key)}
    return _HEADER + yaml.safe_dump(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": _NAME,
            "clusters": [{"name": _NAME, "cluster": cluster}],
            "users": [{"name": _NAME, "user": identity}],
            "contexts": [{"name": _NAME, "context": {"cluster": _NAME, "user": _NAME}}],
        }
    )
