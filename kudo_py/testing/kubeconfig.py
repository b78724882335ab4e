"""The kubeconfig that tests get. It is a copy, so nothing that they do to it reaches the user's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from kudo_py.api.base import Json
from kudo_py.errors import KudoError
from kudo_py.kube.credentials import load_credentials

NAME = "kudo-test.kubeconfig"

_IN_A_POD = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_PATH_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


def current_context(kubeconfig: str | None) -> str:
    """A kubeconfig of that context alone, without its namespace, that works from any folder."""
    server = load_credentials(kubeconfig).server  # It explains whatever is wrong with the files.
    named = kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
    paths = (Path(each).expanduser().absolute() for each in named.split(os.pathsep))
    files = {path: yaml.safe_load(path.read_bytes()) or {} for path in paths if path.is_file()}
    if files:
        name = next(filter(None, (file.get("current-context") for file in files.values())))
        context = _entry(files, "context", name)
        cluster, user = (_entry(files, part, context.get(part)) for part in ("cluster", "user"))
    else:
        name = "in-cluster"
        cluster = {"server": server, "certificate-authority": str(_IN_A_POD / "ca.crt")}
        user = {"tokenFile": str(_IN_A_POD / "token")}
    return yaml.safe_dump(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        }
    )


@contextmanager
def linked_here(kubeconfig: Path) -> Iterator[Path]:
    """As ./kubeconfig, where tests expect it, unless that name is taken or cannot be written.

    A link, so that no credential is ever stored in a folder that may be committed.
    """
    link = Path("kubeconfig").absolute()
    with suppress(OSError):
        if link.readlink().name == NAME and not link.exists():  # Left by a run that was killed.
            link.unlink()
    try:
        link.symlink_to(kubeconfig)
    except OSError:
        link = kubeconfig
    try:
        yield link
    finally:
        with suppress(OSError):
            if link.readlink() == kubeconfig:
                link.unlink()


def _entry(files: dict[Path, Json], part: str, name: str | None) -> Json:
    """The first of that name, as for kubectl."""
    for path, file in files.items():
        for entry in file.get(f"{part}s") or ():
            if entry.get("name") == name:
                return _with_whole_paths(entry.get(part) or {}, path.parent)
    if part == "user":
        return {}
    raise KudoError(f'The kubeconfig has no {part} "{name}". Check it with `kubectl config view`.')


def _with_whole_paths(entry: Json, folder: Path) -> Json:
    paths: Json = {key: str(folder / entry[key]) for key in _PATH_KEYS if entry.get(key)}
    if "/" in (plugin := entry.get("exec") or {}).get("command", ""):
        paths["exec"] = plugin | {"command": str(folder / plugin["command"])}
    return entry | paths
