"""Where the cluster is and who we are, from a kubeconfig or from inside a pod."""

import os
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from kudo_py.errors import KudoError

_POD_NAMESPACE_FILE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
# Token files are rotated in place and say nothing of when.
_REREAD_AFTER = timedelta(minutes=5)
_MARGIN = timedelta(seconds=10)

Headers = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Credentials:
    server: str
    namespace: str
    tls: ssl.SSLContext
    proxy: str | None
    expires: datetime
    authorization: Headers = field(repr=False)
    impersonation: Headers
    """From the kubeconfig's `as`, `as-groups` and the like."""

    @property
    def expired(self) -> bool:
        return datetime.now(UTC) >= self.expires

    def headers(self, more: Mapping[str, str]) -> Headers:
        """A request that names whom it acts as gets nothing of the kubeconfig's choice."""
        impersonation = () if "Impersonate-User" in more else self.impersonation
        return (*self.authorization, *impersonation, *more.items())


def load_credentials(kubeconfig: str | None) -> Credentials:
    """Blocks, since a kubeconfig may name a program to run for its token."""
    # Importing this takes half a second, which commands that need no cluster must not pay.
    from kubernetes import client, config

    named = kubeconfig or os.environ.get("KUBECONFIG")
    paths = named or "~/.kube/config"
    found = any(Path(path).expanduser().is_file() for path in paths.split(os.pathsep))
    settings = client.Configuration()
    settings.proxy = None  # Or it takes the environment's, even for hosts that are exempt.
    try:
        if found:
            namespace, expiry, impersonation = _read_kubeconfig(paths, settings)
        elif not named and "KUBERNETES_SERVICE_HOST" in os.environ:
            config.load_incluster_config(settings, try_refresh_token=False)
            namespace, expiry, impersonation = _POD_NAMESPACE_FILE.read_text().strip(), None, ()
        else:
            raise KudoError(
                f"There is no kubeconfig at {paths}. Name one with --kubeconfig or $KUBECONFIG, "
                "or start a local cluster with `kudo sandbox`."
            )
        tls = _tls_context(settings)
    except KudoError:
        raise
    except Exception as error:  # The loader raises whatever a malformed file trips it on.
        raise KudoError(
            f"Cannot use the kubeconfig {paths}: {error}. Check it with `kubectl config view`."
        ) from error
    token = settings.api_key.get("BearerToken")
    now = datetime.now(UTC)
    return Credentials(
        server=settings.host,
        namespace=namespace,
        tls=tls,
        proxy=settings.proxy or _environment_proxy(settings.host),
        expires=max(expiry - _MARGIN, now + timedelta(seconds=1))
        if expiry
        else now + _REREAD_AFTER,
        authorization=(("Authorization", token.strip()),) if token else (),
        impersonation=impersonation,
    )


def _read_kubeconfig(paths: str, settings: Any) -> tuple[str, datetime | None, Headers]:
    from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger

    merged = KubeConfigMerger(paths)
    # Of several files, kubectl takes the first one's context, and this library the last one's.
    contexts = (merged.config_files[path].get("current-context") for path in merged.paths)
    loader = KubeConfigLoader(
        merged.config, active_context=next(filter(None, contexts), None), config_base_path=None
    )
    loader.load_and_set(settings)
    context = loader.current_context["context"]
    user = merged.config["users"].get_with_name(context.get("user"), safe=True)
    # The loader only logs a plugin's failure, and would go on as the anonymous user.
    if user and user["user"].safe_get("exec") and not (settings.api_key or settings.cert_file):
        raise KudoError(
            f'The credential plugin of user "{context["user"]}" in {paths} failed. Log in again.'
        )
    impersonation = _impersonation(user["user"].value) if user else ()
    return context.get("namespace") or "default", getattr(loader, "expiry", None), impersonation


def _impersonation(user: Mapping[str, Any]) -> Headers:
    """The loader ignores these fields, and would act with more rights than kubectl does."""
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


def _environment_proxy(server: str) -> str | None:
    """As for kubectl, loopback and the hosts in $NO_PROXY are reached directly."""
    from urllib.request import getproxies_environment

    from kubernetes.client.rest import should_bypass_proxies

    proxies = getproxies_environment()
    exempt = f"localhost,127.0.0.0/8,::1,{proxies.get('no', '')}"
    return None if should_bypass_proxies(server, exempt) else proxies.get(urlsplit(server).scheme)


class _NamedServerContext(ssl.SSLContext):
    """Honours `tls-server-name` for every user of the context, kopf included."""

    server_name: str | None = None

    def wrap_bio(self, *args: Any, **options: Any) -> ssl.SSLObject:
        if self.server_name:
            options["server_hostname"] = self.server_name
        return super().wrap_bio(*args, **options)


def _tls_context(settings: Any) -> ssl.SSLContext:
    context = _NamedServerContext(ssl.PROTOCOL_TLS_CLIENT)
    context.server_name = settings.tls_server_name
    if not settings.verify_ssl:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif settings.ssl_ca_cert:
        context.load_verify_locations(settings.ssl_ca_cert)
    else:
        context.load_default_certs()
    if settings.cert_file:
        context.load_cert_chain(settings.cert_file, settings.key_file)
    return context
