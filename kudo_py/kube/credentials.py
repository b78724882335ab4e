"""Where the cluster is and who we are, from a kubeconfig or from inside a pod."""

import ssl
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote

from kudo_py.api.base import Json
from kudo_py.errors import KudoError
from kudo_py.kube.kubeconfig import exec_plugin, files
from kudo_py.kube.kubeconfig.login import EXPIRY_MARGIN, Login
from kudo_py.kube.proxies import proxy_for
from kudo_py.kube.tls import client_context

_POD_NAMESPACE_FILE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
# Token files are rotated in place and say nothing of when.
_REREAD_AFTER = timedelta(minutes=5)
_TOKEN_KEYS = {"token", "tokenFile"}
_FIXED_LOGIN_KEYS = {*_TOKEN_KEYS, "username", "client-certificate", "client-certificate-data"}

Headers = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Credentials:
    context: str
    """The name of the kubeconfig's context. Empty inside a pod."""
    server: str
    namespace: str
    tls: ssl.SSLContext
    proxy: str | None = field(repr=False)
    expires: datetime
    authorization: Headers = field(repr=False)
    impersonation: Headers
    """The headers for the kubeconfig's `as`, `as-groups` and the like."""

    @property
    def expired(self) -> bool:
        return datetime.now(UTC) >= self.expires

    def headers(self, more: Mapping[str, str]) -> Headers:
        """Return a request's headers. Its own impersonation replaces all of the kubeconfig's."""
        impersonation = () if "Impersonate-User" in more else self.impersonation
        return (*self.authorization, *impersonation, *more.items())


def load_credentials(kubeconfig: str | None, renewed: Credentials | None = None) -> Credentials:
    """Read the credentials. It blocks, since it may run a plugin or ask an issuer.

    A renewal stays with its context, so that `kubectl config use-context` moves no running command
    to another cluster. If `renewed` has not expired, the server has refused it.
    """
    # Importing this takes half a second, which commands that need no cluster must not pay.
    from kubernetes import client, config
    from kubernetes.config.kube_config import KubeConfigLoader

    settings = client.Configuration()
    try:
        if context := files.find_context(kubeconfig, renewed.context if renewed else ""):
            proxy = proxy_for(context.cluster["server"], context.cluster.get("proxy-url"))
            login = _log_in(context, refused=renewed is not None and not renewed.expired)
            user = _with_login(context.user.settings, login)
            loader = KubeConfigLoader(files.single_context(context.name, context.cluster, user))
            loader.load_and_set(settings)
            namespace, expiry = context.namespace, login.expires
            impersonation = _impersonation(user)
        else:
            config.load_incluster_config(settings, try_refresh_token=False)
            proxy = proxy_for(settings.host)
            namespace, expiry, impersonation = _POD_NAMESPACE_FILE.read_text().strip(), None, ()
        tls = _tls_context(settings)
    except KudoError:
        raise
    except Exception as error:  # The loader raises whatever a malformed file trips it on.
        raise KudoError(
            f"Cannot use the kubeconfig {files.search_path(kubeconfig)}: {error}. "
            f"{files.CHECK_ADVICE}"
        ) from error
    token = settings.api_key.get("BearerToken")
    now = datetime.now(UTC)
    return Credentials(
        context=context.name if context else "",
        server=settings.host,
        namespace=namespace,
        tls=tls,
        proxy=proxy,
        expires=max(expiry - EXPIRY_MARGIN, now + timedelta(seconds=1))
        if expiry
        else now + _REREAD_AFTER,
        authorization=(("Authorization", token.strip()),) if token else (),
        impersonation=impersonation,
    )


def _log_in(context: files.KubeContext, refused: bool) -> Login:
    """Ask the user's plugin or issuer, unless a fixed login comes first, as it does for kubectl."""
    user = context.user
    if "exec" in user.settings and not user.settings.keys() & _FIXED_LOGIN_KEYS:
        return exec_plugin.log_in(context, refused=refused)
    if "auth-provider" not in user.settings or user.settings.keys() & _TOKEN_KEYS:
        return Login()
    if (provider := user.settings["auth-provider"].get("name")) != "oidc":
        raise KudoError(
            f'The auth-provider "{provider}" of {user} is not supported, nor is it by kubectl. '
            "Use a credential plugin, such as gke-gcloud-auth-plugin or kubelogin."
        )
    from kudo_py.kube.kubeconfig import oidc  # It loads aiohttp.

    return oidc.log_in(user)


def _with_login(user: Json, login: Login) -> Json:
    """Return the user with the login as fixed values, so the library runs and refreshes nothing."""
    fixed = {
        "token": login.token,
        "client-certificate-data": b64encode(login.certificate.encode()).decode(),
        "client-key-data": b64encode(login.key.encode()).decode(),
    }
    others = {key: value for key, value in user.items() if key not in ("exec", "auth-provider")}
    return others | {key: value for key, value in fixed.items() if value}


def _impersonation(user: Mapping[str, Any]) -> Headers:
    """Return the impersonation headers.

    The loader ignores these fields, and would act with more rights than kubectl does.
    """
    headers = (
        ("Impersonate-User", user.get("as")),
        ("Impersonate-Uid", user.get("as-uid")),
        *(("Impersonate-Group", group) for group in user.get("as-groups") or ()),
        *(
            (f"Impersonate-Extra-{quote(key, safe='')}", value)
            for key, values in (user.get("as-user-extra") or {}).items()
            for value in values
        ),
    )
    return tuple((name, str(value)) for name, value in headers if value)


def _tls_context(settings: Any) -> ssl.SSLContext:
    context = client_context(
        authority_file=settings.ssl_ca_cert,
        server_name=settings.tls_server_name,
        verify=settings.verify_ssl,
    )
    if settings.cert_file:
        context.load_cert_chain(settings.cert_file, settings.key_file)
    return context
