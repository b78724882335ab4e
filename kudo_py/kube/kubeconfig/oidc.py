"""The login of `auth-provider: oidc`, which is kept in the kubeconfig itself.

An issuer may accept each refresh token only once. So the token is spent only when its successor
can be saved, and by one process at a time.
"""

import asyncio
import json
from base64 import urlsafe_b64decode
from contextlib import ExitStack, suppress
from datetime import UTC, datetime

from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.errors import KudoError
from kudo_py.kube.kubeconfig import files, oidc_issuer, writing
from kudo_py.kube.kubeconfig.files import User
from kudo_py.kube.kubeconfig.login import Login


def log_in(user: User) -> Login:
    """Return the user's ID token, refreshed first if it has expired."""
    if login := _unexpired(user.settings["auth-provider"].get("config") or {}):
        return login
    if not user.file.is_file():
        raise _unsavable(user, "it is not a regular file")
    with writing.exclusive(user.file):
        config = _config_in(files.read(user.file), user)  # Another process may have refreshed it.
        return _unexpired(config) or _refresh(user, config)


def _refresh(user: User, config: Json) -> Login:
    for key in ("refresh-token", "idp-issuer-url", "client-id"):
        if not config.get(key):
            raise KudoError(f"The OIDC login of {user} has expired and has no {key}. Log in again.")
    _require_writable(user)
    tokens = asyncio.run(oidc_issuer.refresh(config, f"the OIDC login of {user}"))
    _save(user, tokens)  # Even without an ID token, since the old refresh token is spent.
    if "id-token" not in tokens:
        raise KudoError(
            f"The OIDC issuer of {user} sent no ID token. Log in again, with the scope `openid`."
        )
    return Login(tokens["id-token"], _expiry(tokens["id-token"]))


def _require_writable(user: User) -> None:
    """Write the file as it is, which is the one sure way to know that it can be written."""
    try:
        with writing.kubectl_lock(user.file):
            writing.replace_content(user.file, user.file.read_bytes())
    except FileExistsError as error:
        advice = "Delete the lock if no kubectl is running."
        raise _unsavable(user, f"it is locked by {error.filename}", advice) from error
    except OSError as error:
        raise _unsavable(user, f"{error.filename or user.file}: {error.strerror}") from error


def _save(user: User, tokens: dict[str, str]) -> None:
    try:
        with ExitStack() as held:
            with suppress(FileExistsError):  # By now, giving up would log the user out.
                held.enter_context(writing.kubectl_lock(user.file))
            content = files.read(user.file)
            _config_in(content, user).update(tokens)
            writing.replace_content(user.file, kyaml.dump(content).encode())
    except OSError as error:
        raise KudoError(
            f"Cannot save the new OIDC tokens of {user}: {error.strerror}. "
            "Make the file writable, and log in again."
        ) from error


def _config_in(content: Json, user: User) -> Json:
    settings = files.entry_in(content, "user", user.name) or {}
    config: Json = (settings.get("auth-provider") or {}).get("config") or {}
    return config


def _unexpired(config: Json) -> Login | None:
    token = config.get("id-token") or ""
    login = Login(token, _expiry(token))
    return login if login.expires and not login.expired else None


def _expiry(token: str) -> datetime | None:
    """Return when a JWT expires. Checking its signature is the API server's job."""
    with suppress(ValueError, LookupError, TypeError, OverflowError):
        claims = json.loads(urlsafe_b64decode(token.split(".")[1] + "=="))
        return datetime.fromtimestamp(float(claims["exp"]), UTC)
    return None


def _unsavable(
    user: User, reason: str, advice: str = "Use a kubeconfig that you may write."
) -> KudoError:
    return KudoError(
        f"The OIDC login of {user} has expired, and new tokens could not be saved there: {reason}. "
        f"The refresh token was not used. {advice}"
    )
