"""Reads the credentials that `docker login` stores in its file or with a credential helper."""

import json
import os
import warnings
from dataclasses import dataclass, field
from pathlib import Path

from kudo_py.packages.sources.oci.address import RegistryError

_DOCKER_HUB = ("docker.io", "index.docker.io", "registry-1.docker.io")


@dataclass(frozen=True)
class RegistryLogin:
    user: str
    password: str = field(repr=False)
    identity_token: str = field(repr=False)
    """An OAuth refresh token, used instead of the user and the password."""


def config_file() -> Path:
    return Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker") / "config.json"


def login_for(host: str) -> RegistryLogin | None:
    from docker import auth, errors  # It is slow to load, and many registries never ask.

    path = config_file()
    try:
        # Left to read the file, the library takes a broken one for an empty one.
        settings = {"auths": {}} | json.loads(path.read_bytes().strip() or "{}")
        with warnings.catch_warnings(action="ignore"):  # It warns of a missing helper, then raises.
            config = auth.load_config(config_dict=settings)
            found = next(filter(None, map(config.resolve_authconfig, _names_of(host))), None)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, TypeError, KeyError, AttributeError, errors.DockerException) as e:
        raise RegistryError(
            f"the credentials in {path} cannot be read ({e.__cause__ or e}). Correct that file"
        ) from None
    if not found:
        return None
    known = {key.lower(): value for key, value in found.items()}
    return RegistryLogin(
        *(known.get(key) or "" for key in ("username", "password", "identitytoken"))
    )


def _names_of(host: str) -> list[str]:
    """Return the names under which a registry's login may be kept, the given one first."""
    aliases = _DOCKER_HUB if host.removesuffix(":443") in _DOCKER_HUB else ()
    return list(dict.fromkeys((host, *aliases)))
