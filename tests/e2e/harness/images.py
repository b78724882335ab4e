"""The stage that has the network: fetches the tools, and builds the images for the nodes."""

import os
import ssl
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.e2e.harness import cache, roots, stand_ins, store, tools
from tests.e2e.harness.stand_ins import StandIn
from tests.support.paths import REPOSITORY

CONTROLLER = "kudo-py:e2e"
BUNDLE = "greeter-bundle:1.0.0"


def main(directory: Path) -> None:
    with cache.exclusively(), ThreadPoolExecutor(len(roots.NEEDED) + 1) as pool:
        node_programs = pool.submit(tools.fetch_conda_forge)
        tools.fetch_debian()
        tools.activate()
        roots.discard_outdated()
        made = {root: pool.submit(roots.make_archive, root) for root in roots.NEEDED}
        for base in (stand_ins.BASE, stand_ins.BUSYBOX):
            made[base.root].result()
            _load(base)
        print("Building the images")
        _build(CONTROLLER, REPOSITORY, f"--build-arg=BASE_IMAGE={stand_ins.BASE.name}", *_trust())
        _build(BUNDLE, REPOSITORY / "tests/e2e/packages/greeter")
        built = {name: directory / f"{n}.image" for n, name in enumerate((CONTROLLER, BUNDLE))}
        for name, archive in built.items():
            _buildah("push", name, f"docker-archive:{archive}:{name}")
        for work in (node_programs, *made.values()):
            work.result()
        store.prepare(directory, list(map(roots.archive, roots.NEEDED)), built.values())


def _load(image: StandIn) -> None:
    _buildah("pull", f"docker-archive:{roots.archive(image.root)}:{image.name}")


def _trust() -> list[str]:
    """Lends the build this machine's certificate authorities, for networks that inspect TLS."""
    bundle = os.environ.get("PIP_CERT") or ssl.get_default_verify_paths().cafile
    return [f"--secret=id=ca-bundle,src={bundle}"] if bundle else []


def _build(name: str, context: Path, *options: str) -> None:
    _buildah(
        "build",
        "--layers",
        "--pull-never",
        "--isolation=chroot",
        f"--cni-config-dir={tempfile.gettempdir()}/cni",  # Or it makes one under /etc.
        f"--tag={name}",
        *options,
        context,
    )


def _buildah(verb: str, *arguments: object) -> None:
    """With a store of its own, whose layers make the next build quick."""
    policy = tools.debian() / "etc/containers/policy.json"
    tools.run(
        "buildah",
        f"--root={cache.directory() / 'layers'}",
        f"--runroot={tempfile.gettempdir()}/buildah",
        "--storage-driver=overlay",
        verb,
        f"--signature-policy={policy}",
        *arguments,
    )
