"""The stage that has the network: fetches the tools, and builds the images for the node."""

import os
import ssl
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.e2e.harness import cache, stand_ins, tools
from tests.e2e.harness.stand_ins import Debian, StandIn

CONTROLLER = "kudo-py:e2e"
BUNDLE = "greeter-bundle:1.0.0"

_REPOSITORY = Path(__file__).parents[3]
_SUITE = "bookworm"
# Half of the bytes that every run would otherwise copy: what no test reads, the servers' sample
# data, and PostgreSQL's optional compiler.
_UNNEEDED = (
    "usr/share/doc/*",
    "usr/share/locale/*",
    "var/lib/mysql/*",
    "var/lib/postgresql/*",
    "usr/lib/postgresql/*/lib/bitcode",
    "usr/lib/postgresql/*/lib/llvmjit*",
    "usr/lib/*/libLLVM*",
    "usr/lib/*/libz3*",
)
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def main(directory: Path) -> None:
    everything = (stand_ins.BASE, *stand_ins.ON_THE_NODE)
    with cache.exclusively(), ThreadPoolExecutor() as pool:
        node_programs = pool.submit(tools.fetch_conda_forge)
        tools.fetch_debian()
        tools.activate()
        list(pool.map(_bootstrap, {each.root for each in everything}))
        print("Building the images")
        for each in everything:
            _build_stand_in(each)
        _build(CONTROLLER, _REPOSITORY, f"--build-arg=BASE_IMAGE={stand_ins.BASE.name}", *_trust())
        _build(BUNDLE, _REPOSITORY / "tests/e2e/packages/greeter")
        names = [CONTROLLER, BUNDLE, *(each.name for each in stand_ins.ON_THE_NODE)]
        for number, name in enumerate(names):
            _buildah("push", name, f"docker-archive:{directory}/{number}.image:{name}")
        node_programs.result()


def archives(directory: Path) -> list[Path]:
    return sorted(directory.glob("*.image"))


def _context_of(root: Debian) -> Path:
    return cache.entry("root", (_SUITE, root, _UNNEEDED))


def _bootstrap(root: Debian) -> None:
    def make(result: Path, workspace: Path) -> None:
        result.mkdir()
        tools.run(
            "mmdebstrap",
            f"--variant={'extract' if root.bare else 'essential'}",
            f"--include={','.join(root.packages)}",
            f'--customize-hook=cd "$1" && rm -rf {" ".join(_UNNEEDED)}',
            f"--keyring={tools.debian()}/usr/share/keyrings/debian-archive-keyring.gpg",
            _SUITE,
            result / "root.tar",
        )

    cache.fill(_context_of(root), make)


def _build_stand_in(image: StandIn) -> None:
    lines = ["FROM scratch", "ADD root.tar /", f"ENV PATH={_PATH}", *image.instructions]
    with tempfile.NamedTemporaryFile("w") as dockerfile:
        print(*lines, sep="\n", file=dockerfile, flush=True)
        _build(image.name, _context_of(image.root), f"--file={dockerfile.name}")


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
