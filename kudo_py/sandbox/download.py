"""The Kubernetes programs and Helm, fetched from conda-forge once and kept in the user's cache."""

import asyncio
import platform
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kudo_py.errors import KudoError
from kudo_py.render.helm.program import HELM_VERSION, cache_folder, fetched_prefix

KUBERNETES_VERSION = "1.34"
PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")

Say = Callable[[str], None]

_CHANNEL = "conda-forge"
_SYSTEMS = ("Linux", "Darwin")


@dataclass(frozen=True)
class _Bundle:
    title: str
    packages: tuple[str, ...]
    programs: tuple[str, ...]
    otherwise: str
    """The advice to give where the channel does not have it."""


_KUBERNETES = _Bundle(
    f"Kubernetes {KUBERNETES_VERSION}",
    (
        f"kubernetes-server={KUBERNETES_VERSION}",
        f"kubernetes-client={KUBERNETES_VERSION}",
        "etcd>=3.4.16,<4",
    ),
    PROGRAMS,
    "Run `kudo controller` against another cluster.",
)
_HELM = _Bundle(
    f"Helm {HELM_VERSION}",
    (f"kubernetes-helm={HELM_VERSION}",),
    ("helm",),
    "Install Helm yourself, on PATH.",
)


def silent(line: str) -> None:
    """Discard a progress line."""


def binaries(say: Say = silent) -> Path:
    """Return the directory that holds `PROGRAMS`. Only the first call uses the network."""
    if platform.system() not in _SYSTEMS:
        raise KudoError(
            f"The sandbox cannot run on {platform.system()}, for which Kubernetes has no control "
            "plane. Use Linux (WSL will do), or run `kudo controller` against another cluster."
        )
    prefix = cache_folder() / f"kubernetes-{KUBERNETES_VERSION}-{platform.machine()}"
    return _ensure_downloaded(_KUBERNETES, prefix, say)


def helm_program(say: Say = silent) -> str:
    """Return the path of `helm`: the one on PATH, or else one that is downloaded once."""
    return shutil.which("helm") or str(_ensure_downloaded(_HELM, fetched_prefix(), say) / "helm")


def _ensure_downloaded(bundle: _Bundle, prefix: Path, say: Say) -> Path:
    if not _is_complete(bundle, prefix):
        say(f"Downloading {bundle.title} from {_CHANNEL} to {prefix} (only once)")
        try:
            with _lock(prefix):
                if not _is_complete(bundle, prefix):
                    _download(bundle, prefix)
        except OSError as error:
            raise KudoError(
                f"Cannot keep {bundle.title} in {prefix}: {error.strerror or error}. "
                "Set XDG_CACHE_HOME to a directory that you can write to, with 1 GB free."
            ) from error
    return prefix / "bin"


def _is_complete(bundle: _Bundle, prefix: Path) -> bool:
    return all((prefix / "bin" / program).is_file() for program in bundle.programs)


@contextmanager
def _lock(prefix: Path) -> Iterator[None]:
    """Hold a lock on the prefix. The kernel drops it when its holder dies, so it is never stale."""
    import fcntl  # Absent on Windows, which must get as far as our own error.

    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_name(f"{prefix.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _download(bundle: _Bundle, prefix: Path) -> None:
    """Download a bundle. It appears in one rename, so an interrupted download is never used."""
    scratch = prefix.with_name(f"{prefix.name}.partial")
    for leftover in (scratch, prefix):
        shutil.rmtree(leftover, ignore_errors=True)
    try:
        staged = asyncio.run(_install(bundle, scratch))
        # The rest is half of the size, and has no business on a user's PATH.
        for program in (staged / "bin").iterdir():
            if program.name not in bundle.programs:
                program.unlink()
        staged.rename(prefix)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


async def _install(bundle: _Bundle, scratch: Path) -> Path:
    import rattler
    from rattler.exceptions import (
        FetchRepoDataError,
        GatewayError,
        InstallerError,
        IoError,
        SolverError,
    )

    staged = scratch / "prefix"
    try:
        records = await rattler.solve(
            [_CHANNEL],
            bundle.packages,
            gateway=rattler.Gateway(cache_dir=scratch / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, staged, cache_dir=scratch / "packages", show_progress=False)
    except SolverError as error:
        raise KudoError(
            f"{_CHANNEL} has no {bundle.title} for {platform.system()} on {platform.machine()}. "
            f"{bundle.otherwise}\n{error}"
        ) from error
    except (FetchRepoDataError, GatewayError, InstallerError, IoError) as error:
        raise KudoError(
            f"Cannot download {bundle.title} from {_CHANNEL}. That needs the network once: "
            "check the connection, any proxy and the free space on the disk."
            f"\n{error}"
        ) from error
    return staged
