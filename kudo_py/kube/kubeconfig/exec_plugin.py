"""Running a kubeconfig's credential plugin (`exec`)."""

import json
import os
import subprocess
import threading
from base64 import b64encode
from datetime import UTC, datetime
from pathlib import Path

from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.errors import KudoError
from kudo_py.kube.kubeconfig.files import CHECK_ADVICE, KubeContext, User
from kudo_py.kube.kubeconfig.login import Login

_CLUSTER_FIELDS = (
    "server",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "certificate-authority-data",
    "proxy-url",
    "disable-compression",
)
_CLUSTER_EXTENSION = "client.authentication.k8s.io/exec"

# A command may connect several times, and must not ask for a password each time.
_logins: dict[str, Login] = {}
_running = threading.Lock()


def log_in(context: KubeContext, *, refused: bool) -> Login:
    """Return the plugin's cached login, or a new one if that has expired or was `refused`."""
    key = json.dumps([context.user.settings["exec"], context.cluster], sort_keys=True)
    with _running:
        if refused or key not in _logins or _logins[key].expired:
            _logins.pop(key, None)
            _logins[key] = _run(context)
        return _logins[key]


def _run(context: KubeContext) -> Login:
    """Run the plugin. It shares our standard error, so that the user sees its prompt."""
    user, plugin = context.user, context.user.settings["exec"]
    if not (plugin.get("command") and plugin.get("apiVersion")):
        raise _failure(user, f"needs a command and an apiVersion. {CHECK_ADVICE}")
    interactive = _is_interactive(user)
    spec: Json = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = _cluster_info(context.cluster)
    request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    variables = {each["name"]: each.get("value") or "" for each in plugin.get("env") or ()}
    try:
        ended = subprocess.run(
            [plugin["command"], *(plugin.get("args") or ())],
            env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": json.dumps(request)},
            stdin=None if interactive else subprocess.DEVNULL,  # Piped input is meant for us.
            stdout=subprocess.PIPE,
            check=False,
        )
    except OSError as error:
        hint = plugin.get("installHint") or "Install it, or correct the command."
        problem = f"cannot be run: {plugin['command']}: {error.strerror}. {hint.strip()}"
        raise _failure(user, problem) from error
    if ended.returncode:
        raise _failure(user, f"failed with exit status {ended.returncode}. Log in again.")
    try:
        return _parse(ended.stdout, plugin["apiVersion"])
    except (ValueError, LookupError, TypeError, AttributeError, KudoError):
        # The answer is not shown, since it may hold a secret.
        raise _failure(
            user,
            f"did not print an ExecCredential of {plugin['apiVersion']} with a token, or with a "
            "certificate and its key. Check its apiVersion, and log in again.",
        ) from None


def _is_interactive(user: User) -> bool:
    mode = user.settings["exec"].get("interactiveMode")
    if mode == "Always" and not os.isatty(0):
        raise _failure(
            user,
            "has `interactiveMode: Always`, and standard input is not a terminal. "
            "Run the command in a terminal, with nothing piped into it.",
        )
    return mode != "Never" and os.isatty(0)


def _cluster_info(cluster: Json) -> Json:
    info = {key: cluster[key] for key in _CLUSTER_FIELDS if key in cluster}
    if path := cluster.get("certificate-authority"):
        info.setdefault("certificate-authority-data", b64encode(Path(path).read_bytes()).decode())
    extensions = {each["name"]: each.get("extension") for each in cluster.get("extensions", ())}
    return info | {"config": extensions.get(_CLUSTER_EXTENSION)}


def _parse(output: bytes, api_version: str) -> Login:
    answer = kyaml.load(output.decode(), source="", allow_duplicates=True)
    status = answer["status"]
    ends = status.get("expirationTimestamp")
    login = Login(
        token=status.get("token") or "",
        expires=datetime.fromisoformat(ends).astimezone(UTC) if ends else None,
        certificate=status.get("clientCertificateData") or "",
        key=status.get("clientKeyData") or "",
    )
    is_complete = (login.token or login.key) and bool(login.certificate) == bool(login.key)
    if answer["apiVersion"] != api_version or not is_complete:
        raise ValueError("not a usable ExecCredential")
    return login


def _failure(user: User, problem: str) -> KudoError:
    return KudoError(f"The credential plugin of {user} {problem}")
