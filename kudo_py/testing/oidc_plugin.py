"""A credential plugin that lets a test's kubeconfig use the OIDC login in the user's own file.

A copy of the login would not do: refreshing it would spend the user's refresh token, and the new
one would be deleted with the copy.
"""

import json
import sys
from contextlib import chdir
from pathlib import Path

from kudo_py.api.base import Json
from kudo_py.errors import KudoError
from kudo_py.kube.kubeconfig import files
from kudo_py.kube.kubeconfig.files import User

_API_VERSION = "client.authentication.k8s.io/v1"


def with_oidc_plugin(user: User) -> Json:
    """Return the user's settings, with this plugin instead of the auth provider."""
    settings = dict(user.settings)
    provider = settings.pop("auth-provider", None)
    if not provider or settings.keys() & {"token", "tokenFile"}:
        return settings
    # kubectl does not run a plugin for a user with a certificate, and a pipe cannot be read again.
    if not user.file.is_file() or settings.keys() & {"client-key", "client-key-data"}:
        return settings | {"token": provider["config"]["id-token"]}
    plugin = {
        "apiVersion": _API_VERSION,
        "command": sys.executable,
        "args": ["-P", "-m", __name__, str(user.file), user.name, str(Path.cwd())],
        "interactiveMode": "Never",
    }
    return settings | {"exec": plugin}


def main(file: str, name: str, folder: str) -> None:
    from kudo_py.kube.kubeconfig import oidc  # It loads aiohttp.

    path = Path(file)
    try:
        user = User(name, path, files.entry_in(files.read(path), "user", name) or {})
        with chdir(folder):  # A relative idp-certificate-authority starts from there.
            login = oidc.log_in(user)
    except (KudoError, OSError) as error:
        sys.exit(f"Error: {error}")
    ends = login.expires and login.expires.isoformat()
    status = {"token": login.token, "expirationTimestamp": ends}
    print(json.dumps({"apiVersion": _API_VERSION, "kind": "ExecCredential", "status": status}))


if __name__ == "__main__":
    main(*sys.argv[1:])
