"""Makes a Debian root file system, and packs it with the stand-ins that share it.

The result is what `docker save` writes. A builder would unpack the root, only to pack it again.
"""

import hashlib
import io
import json
import shutil
import subprocess
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from tests.e2e.harness import cache, stand_ins, tools
from tests.e2e.harness.stand_ins import Debian, StandIn

_ENTRY = "stand-ins"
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
# Unpacking alone does not make these links into /usr.
_MERGE_USR = "for each in bin sbin lib lib64; do [ -e $each ] || ln -sf usr/$each $each; done"

NEEDED = tuple(dict.fromkeys(image.root for image in stand_ins.ALL))


def archive(root: Debian) -> Path:
    return cache.entry(_ENTRY, (_UNNEEDED, _images_on(root)))


def make_archive(root: Debian) -> None:
    def make(result: Path, workspace: Path) -> None:
        base = workspace / "root.tar"
        _bootstrap(root, base)
        layers = {
            image: [base, _conda_layer(image.conda, workspace)] if image.conda else [base]
            for image in _images_on(root)
        }
        _pack(layers, result)

    cache.fill(archive(root), make)


def discard_outdated() -> None:
    cache.discard(_ENTRY, but=map(archive, NEEDED))


def _images_on(root: Debian) -> list[StandIn]:
    return [image for image in stand_ins.ALL if image.root == root]


def _bootstrap(root: Debian, layer: Path) -> None:
    variant, last_hook = ("extract", "extract") if root.bare else ("essential", "customize")
    tools.run(
        "mmdebstrap",
        f"--variant={variant}",
        "--skip=cleanup/run",  # The servers keep their sockets there.
        f"--include={','.join(root.packages)}",
        f'--{last_hook}-hook=cd "$1" && rm -rf {" ".join(_UNNEEDED)} && {_MERGE_USR}',
        *(f'--{last_hook}-hook=chroot "$1" {command}' for command in root.finish),
        f"--keyring={tools.debian()}/usr/share/keyrings/debian-archive-keyring.gpg",
        root.suite,
        layer,
    )


def _conda_layer(package: str, workspace: Path) -> Path:
    files, layer = workspace / package, workspace / f"{package}.tar"
    tools.unpack_conda_forge([package], files, workspace, runs_at=stand_ins.CONDA_PREFIX)
    for unneeded in ("include", "share/doc", "share/man"):
        shutil.rmtree(files / unneeded, ignore_errors=True)
    with tarfile.open(layer, "w") as packed:
        packed.add(files, stand_ins.CONDA_PREFIX.lstrip("/"))
    return layer


def _pack(images: Mapping[StandIn, Sequence[Path]], result: Path) -> None:
    digests = {layer: _digest(layer) for layer in set().union(*images.values())}
    architecture = subprocess.getoutput("dpkg --print-architecture")
    manifest = []
    with tarfile.open(result, "w") as packed:
        for layer in digests:
            packed.add(layer, layer.name)
        for number, (image, layers) in enumerate(images.items()):
            description = {
                "os": "linux",
                "architecture": architecture,
                "rootfs": {"type": "layers", "diff_ids": [digests[layer] for layer in layers]},
                "history": [{"created_by": layer.name} for layer in layers],
                "config": _config(image),
            }
            file, names = f"{number}.json", [layer.name for layer in layers]
            _add_json(packed, file, description)
            manifest.append({"Config": file, "RepoTags": [image.name], "Layers": names})
        _add_json(packed, "manifest.json", manifest)


def _config(image: StandIn) -> dict[str, object]:
    return {
        "Env": [f"PATH={image.path}", *image.environment],
        "Entrypoint": image.entrypoint,
        "Cmd": image.command,
        "User": image.user,
        "StopSignal": image.stop_signal,
        "Labels": {"stands-in-for": image.name},  # Keeps two names of one build apart.
    }


def _digest(layer: Path) -> str:
    with layer.open("rb") as content:
        return f"sha256:{hashlib.file_digest(content, 'sha256').hexdigest()}"


def _add_json(packed: tarfile.TarFile, name: str, value: object) -> None:
    content, entry = json.dumps(value).encode(), tarfile.TarInfo(name)
    entry.size = len(content)
    packed.addfile(entry, io.BytesIO(content))
