"""Finding the current context in one or more kubeconfig files."""

import functools
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.errors import KudoError

CHECK_ADVICE = "Check it with `kubectl config view`."

_PATH_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


@dataclass(frozen=True)
class User:
    name: str
    file: Path
    """The file that defines it."""
    settings: Json = field(repr=False)

    def __str__(self) -> str:
        return f'user "{self.name}" in {self.file}'


@dataclass(frozen=True)
class KubeContext:
    """A context with its cluster and user. Their paths are absolute, and empty fields left out."""

    name: str
    namespace: str
    cluster: Json = field(repr=False)
    user: User


def search_path(kubeconfig: str | None) -> str:
    return kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"


def find_context(kubeconfig: str | None, name: str = "") -> KubeContext | None:
    """Return the named or current context, or None to use the pod's own service account."""
    paths = search_path(kubeconfig)
    named = (Path(each).expanduser().absolute() for each in paths.split(os.pathsep) if each)
    files = {path: read(path) for path in named if path.exists() and not path.is_dir()}
    current = (file.get("current-context") for file in files.values())
    if name := name or next(filter(None, current), ""):
        return _context(files, name)
    if any(file.get("contexts") or file.get("clusters") for file in files.values()):
        raise KudoError(
            f"The kubeconfig {paths} has no current context. "
            "Choose one with `kubectl config use-context`."
        )
    is_mistyped = not files and (kubeconfig or os.environ.get("KUBECONFIG"))
    if "KUBERNETES_SERVICE_HOST" in os.environ and not is_mistyped:
        return None
    problem = f"The kubeconfig {paths} is empty" if files else f"There is no kubeconfig at {paths}"
    raise KudoError(
        f"{problem}. Name one with --kubeconfig or $KUBECONFIG, "
        "or start a local cluster with `kudo sandbox`."
    )


def read(path: Path) -> Json:
    """Return the content of one file, which may be empty."""
    data = path.read_bytes() if path.is_file() else _read_pipe(path)
    text = data.decode(json.detect_encoding(data))  # PowerShell's `>` writes UTF-16.
    content = kyaml.load(text, source=str(path), allow_duplicates=True) or {}
    if not isinstance(content, dict):
        raise KudoError(f"{path} is not a kubeconfig. {CHECK_ADVICE}")
    return content


def entry_in(content: Json, part: str, name: str | None) -> Json | None:
    """Return the settings of the cluster, user or context of that name in one file."""
    entries = content.get(f"{part}s") or ()
    return next((each.get(part) or {} for each in entries if each.get("name") == name), None)


def single_context(name: str, cluster: Json, user: Json) -> Json:
    """Return a kubeconfig that holds only this context."""
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }


@functools.cache
def _read_pipe(path: Path) -> bytes:
    """Read and cache a pipe, as in `--kubeconfig <(...)`, which can be read only once."""
    return path.read_bytes()


def _context(files: dict[Path, Json], name: str) -> KubeContext:
    _, context = _first(files, "context", name)
    _, cluster = _first(files, "cluster", context.get("cluster"))
    if not cluster.get("server"):
        raise KudoError(f'The cluster of context "{name}" has no server. {CHECK_ADVICE}')
    # The library sets up TLS only if the scheme is in lower case.
    cluster["server"] = re.sub("(?i)^https:", "https:", cluster["server"])
    user = User(context.get("user") or "", *_first(files, "user", context.get("user")))
    return KubeContext(name, context.get("namespace") or "default", cluster, user)


def _first(files: dict[Path, Json], part: str, name: str | None) -> tuple[Path, Json]:
    """Return the first entry of that name, and its file. A missing user is the anonymous one."""
    for path, content in files.items():
        if (entry := entry_in(content, part, name)) is not None:
            return path, _resolved(entry, path.parent)
    if part == "user":
        return next(iter(files)), {}
    raise KudoError(f'The kubeconfig has no {part} "{name}". {CHECK_ADVICE}')


def _resolved(entry: Json, folder: Path) -> Json:
    paths: Json = {key: str(folder / entry[key]) for key in _PATH_KEYS if entry.get(key)}
    if "/" in (plugin := entry.get("exec") or {}).get("command", ""):
        paths["exec"] = plugin | {"command": str(folder / plugin["command"])}
    return {key: value for key, value in entry.items() if value} | paths
