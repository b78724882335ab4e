"""Makes a Debian root file system, and packs it with the stand-ins that share it.

The result is what `docker save` writes. A builder would unpack the root, only to pack it again.
"""

import hashlib
import io
import json
import subprocess
import tarfile
from collections.abc import Sequence
from pathlib import Path

from tests.e2e.harness import cache, stand_ins, tools
from tests.e2e.harness.stand_ins import Debian, StandIn

_ENTRY = "stand-ins"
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

NEEDED = tuple(dict.fromkeys(image.root for image in stand_ins.ALL))


def archive(root: Debian) -> Path:
    return cache.entry(_ENTRY, (_SUITE, _UNNEEDED, _images_on(root)))


def make_archive(root: Debian) -> None:
    def make(result: Path, workspace: Path) -> None:
        _bootstrap(root, workspace / "root.tar")
        _pack(_images_on(root), workspace / "root.tar", result)

    cache.fill(archive(root), make)


def discard_outdated() -> None:
    for file in set(cache.directory().glob(f"{_ENTRY}-*")) - set(map(archive, NEEDED)):
        if file.is_file():
            file.unlink()


def _images_on(root: Debian) -> list[StandIn]:
    return [image for image in stand_ins.ALL if image.root == root]


def _bootstrap(root: Debian, layer: Path) -> None:
    variant, last_hook = ("extract", "extract") if root.bare else ("essential", "customize")
    tools.run(
        "mmdebstrap",
        f"--variant={variant}",
        f"--include={','.join(root.packages)}",
        f'--{last_hook}-hook=cd "$1" && rm -rf {" ".join(_UNNEEDED)}',
        *(f'--{last_hook}-hook=chroot "$1" {command}' for command in root.finish),
        f"--keyring={tools.debian()}/usr/share/keyrings/debian-archive-keyring.gpg",
        _SUITE,
        layer,
    )


def _pack(images: Sequence[StandIn], layer: Path, result: Path) -> None:
    with layer.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
    common = {
        "os": "linux",
        "architecture": subprocess.getoutput("dpkg --print-architecture"),
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]},
        "history": [{"created_by": "mmdebstrap"}],
    }
    manifest = []
    with tarfile.open(result, "w") as packed:
        packed.add(layer, layer.name)
        for number, image in enumerate(images):
            # The label keeps two names of one build apart, as two images.
            config = {"Env": [f"PATH={image.path}"], "Cmd": image.command}
            config["Labels"] = {"stands-in-for": image.name}
            file = f"{number}.json"
            _add_json(packed, file, {**common, "config": config})
            manifest.append({"Config": file, "RepoTags": [image.name], "Layers": [layer.name]})
        _add_json(packed, "manifest.json", manifest)


def _add_json(packed: tarfile.TarFile, name: str, value: object) -> None:
    content, entry = json.dumps(value).encode(), tarfile.TarInfo(name)
    entry.size = len(content)
    packed.addfile(entry, io.BytesIO(content))
