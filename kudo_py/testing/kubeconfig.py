"""Makes the kubeconfig for tests. It is a copy, so that their changes never reach the user's."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from kudo_py.kube.credentials import load_credentials
from kudo_py.kube.kubeconfig.files import find_context, single_context
from kudo_py.testing.oidc_plugin import with_oidc_plugin

NAME = "kudo-test.kubeconfig"

_IN_A_POD = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def current_context(kubeconfig: str | None) -> str:
    """Return a kubeconfig of only the current context, with no namespace and absolute paths."""
    server = load_credentials(kubeconfig).server  # It explains whatever is wrong with the files.
    if context := find_context(kubeconfig):
        name, cluster, user = context.name, context.cluster, with_oidc_plugin(context.user)
    else:
        name = "in-cluster"
        cluster = {"server": server, "certificate-authority": str(_IN_A_POD / "ca.crt")}
        user = {"tokenFile": str(_IN_A_POD / "token")}
    return yaml.safe_dump(single_context(name, cluster, user))


@contextmanager
def link_in_current_folder(kubeconfig: Path) -> Iterator[Path]:
    """Link the kubeconfig as ./kubeconfig, where tests expect it, if that name is available.

    It is a link so that no credential is stored in a folder that may be committed.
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
