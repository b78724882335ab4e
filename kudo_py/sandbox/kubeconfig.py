"""The kubeconfigs that a sandbox writes."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from kudo_py.errors import KudoError
from kudo_py.sandbox.certificates import KeyPair

_NAME = "kudo-sandbox"


def kubeconfig_text(server: str, authority: Path, user: KeyPair) -> str:
    """Return a kubeconfig that refers to its keys by path, so that a copy of it holds no secret."""
    cluster = {"server": server, "certificate-authority": str(authority)}
    identity = {"client-certificate": str(user.certificate), "client-key": str(user.key)}
    return yaml.safe_dump(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": _NAME,
            "clusters": [{"name": _NAME, "cluster": cluster}],
            "users": [{"name": _NAME, "user": identity}],
            "contexts": [{"name": _NAME, "context": {"cluster": _NAME, "user": _NAME}}],
        }
    )


def require_replaceable(path: Path) -> None:
    """Fail unless the path is a new file in an existing directory, or a sandbox's kubeconfig."""
    if path.is_symlink() or (path.exists() and _sandbox_server_in(path) is None):
        raise KudoError(
            f"{path} exists and is not a sandbox's kubeconfig, so it was left alone. "
            "Name a new file."
        )
    if not path.parent.is_dir():
        raise KudoError(f"There is no directory {path.parent} for the kubeconfig. Make it first.")


@contextmanager
def temporary_copy(kubeconfig: Path, destination: Path) -> Iterator[Path]:
    """Copy a kubeconfig for the length of the block. The copy stays if it now describes another."""
    server = _sandbox_server_in(kubeconfig)
    try:
        require_replaceable(destination)
        destination.touch(mode=0o600)
        destination.write_bytes(kubeconfig.read_bytes())
    except OSError as error:
        raise KudoError(
            f"Cannot write the kubeconfig {destination}: {error.strerror}. Name another file."
        ) from error
    try:
        yield destination
    finally:
        if _sandbox_server_in(destination) == server:
            destination.unlink()


def _sandbox_server_in(path: Path) -> str | None:
    """Return the server's URL if the file describes a sandbox and nothing else.

    The content decides, because `kubectl config set-context` would drop a marker comment.
    """
    with suppress(OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
        config = yaml.safe_load(path.read_bytes() if path.is_file() else b"")
        parts = ("clusters", "users", "contexts")
        if all([entry["name"] for entry in config[part]] == [_NAME] for part in parts):
            return str(config["clusters"][0]["cluster"]["server"])
    return None
