"""A package as a registry stores it: a manifest, a config, and the archive as the only layer."""

import hashlib
import json
from dataclasses import dataclass
from typing import Self

from pydantic import Field, ValidationError

from kudo_py.api.base import Model
from kudo_py.packages.files.archive import MAX_PACKED, MIB, archive_name
from kudo_py.packages.sources.oci.address import DIGEST, RegistryError
from kudo_py.packages.versions import PackageRelease

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
CONFIG = "application/vnd.kudo.package.config.v1+json"
LAYER = "application/vnd.kudo.package.content.v1.tar+gzip"
# Unless images are accepted too, one looks like a missing tag, and push would overwrite it.
MANIFEST_TYPES = (
    MANIFEST,
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
)

_TITLE = "org.opencontainers.image.title"
_VERSION = "org.opencontainers.image.version"
_APP_VERSION = "dev.kudo.app-version"
_IMAGE = "a container image, not a package"
_OTHER_ARTIFACTS = {
    "application/vnd.oci.image.config.v1+json": _IMAGE,
    "application/vnd.docker.container.image.v1+json": _IMAGE,
    "application/vnd.cncf.helm.config.v1+json": (
        "a Helm chart. Make a package of it with `kudo package import helm`"
    ),
}


def oci_digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def check_digest(what: str, content: bytes, expected: str) -> None:
    if (actual := oci_digest(content)) != expected:
        raise RegistryError(
            f"its {what} has the digest {actual}, and should have {expected[:100]}. It was damaged "
            "or changed after it was pushed. Tell the registry's maintainers"
        )


class Descriptor(Model):
    media_type: str = ""
    digest: str = ""
    size: int = Field(0, ge=0)
    annotations: dict[str, str] | None = None

    @classmethod
    def from_content(cls, media_type: str, content: bytes) -> Self:
        return cls(media_type=media_type, digest=oci_digest(content), size=len(content))


class OciManifest(Model):
    schema_version: int
    media_type: str = ""
    config: Descriptor = Descriptor()
    layers: tuple[Descriptor, ...] = ()
    manifests: tuple[Descriptor, ...] = ()
    annotations: dict[str, str] | None = None

    @classmethod
    def parse(cls, content: bytes) -> Self:
        try:
            return cls.model_validate_json(content)
        except ValidationError:
            raise RegistryError("the answer is not a manifest. Is the host a registry?") from None

    def release(self) -> PackageRelease:
        """Return the release that the annotations claim. Only the archive is authoritative."""
        return PackageRelease(
            *((self.annotations or {}).get(key, "") for key in (_TITLE, _APP_VERSION, _VERSION))
        )

    def archive(self) -> Descriptor:
        """Return the archive's layer, or raise an error that says what the artifact is instead."""
        match [layer for layer in self.layers if layer.media_type == LAYER]:
            case [layer] if layer.size > MAX_PACKED:
                limit = f"the limit of {MAX_PACKED // MIB} MiB"
                raise RegistryError(f"its archive of {layer.size} bytes is larger than {limit}")
            case [layer] if DIGEST.fullmatch(layer.digest):
                return layer
            case [] if self.manifests:
                raise RegistryError("it is an index of container images, not a package")
            case [] if other := _OTHER_ARTIFACTS.get(self.config.media_type):
                raise RegistryError(f"it is {other}")
        raise RegistryError(
            f"it is not a package, which has one layer of the type {LAYER}, with a SHA-256 digest. "
            "Publish it with `kudo package push`"
        )


@dataclass(frozen=True)
class Artifact:
    manifest: bytes
    blobs: tuple[bytes, ...]

    @classmethod
    def from_archive(cls, release: PackageRelease, archive: bytes) -> Self:
        """Build the artifact with no timestamp, so that the same archive has the same digest."""
        name, app_version, version = release
        identity = {"name": name, "appVersion": app_version, "operatorVersion": version}
        config = json.dumps(identity).encode()
        layer = Descriptor.from_content(LAYER, archive).replace(
            annotations={_TITLE: archive_name(*release)}
        )
        notes = {_TITLE: name, _VERSION: version, _APP_VERSION: app_version}
        manifest = OciManifest(
            schema_version=2,
            media_type=MANIFEST,
            config=Descriptor.from_content(CONFIG, config),
            layers=(layer,),
            annotations={key: text for key, text in notes.items() if text},
        )
        return cls(json.dumps(manifest.to_json()).encode(), (config, archive))
