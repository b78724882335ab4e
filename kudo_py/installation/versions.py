"""Checks whether applying the manifests would upgrade or downgrade an installation."""

from collections.abc import Iterator

from kudo_py.api.base import Json
from kudo_py.errors import KudoError, listing
from kudo_py.installation.manifests import container_of, release_of, split_image
from kudo_py.packages.versions import parse_version

_DOWNGRADE_ADVICE = "Use a newer `kudo`, or add --allow-downgrade if you mean it."


def check_version_change(installed: Json, wanted: Json, *, upgrade: bool, downgrade: bool) -> None:
    """Compare two Deployments, and fail on an upgrade or downgrade that was not asked for.

    A tag that is not a version, such as `dev`, counts as neither.
    """
    for what, version_of in (("kudo-py", release_of), ("The image tag", _tag_of)):
        old, new = parse_version(version_of(installed)), parse_version(version_of(wanted))
        if old is None or new is None:
            continue
        change = f"{what} {version_of(installed)} is installed, and this would"
        if new < old and not downgrade:
            raise KudoError(f"{change} downgrade it to {version_of(wanted)}. {_DOWNGRADE_ADVICE}")
        if new > old and not upgrade:
            raise KudoError(f"{change} upgrade it to {version_of(wanted)}. Add --upgrade to do so.")


def check_no_fields_lost(installed: Json, wanted: Json) -> None:
    """Compare two CRDs, and fail if the wanted one lacks a field of the installed one.

    CRDs outlast an uninstall and carry no release version, but a lost field is lost data.
    """
    known = set(_fields_of(wanted))
    lost = [field for field in _fields_of(installed) if field not in known]
    if outermost := [field for field in lost if field.rpartition(".")[0] not in lost]:
        raise KudoError(
            f"The cluster's CRD {wanted['metadata']['name']} has fields that this version lacks, "
            f"and their values would be lost: {listing(outermost, limit=3)}. {_DOWNGRADE_ADVICE}"
        )


def _tag_of(deployment: Json) -> str:
    return split_image(container_of(deployment)["image"])[1]


def _fields_of(definition: Json) -> Iterator[str]:
    for version in definition["spec"]["versions"]:
        yield from _fields(version.get("schema", {}).get("openAPIV3Schema", {}), version["name"])


def _fields(schema: Json, path: str) -> Iterator[str]:
    yield path
    for name, field in schema.get("properties", {}).items():
        yield from _fields(field, f"{path}.{name}")
    for members in (schema.get("items"), schema.get("additionalProperties")):
        if isinstance(members, dict):
            yield from _fields(members, f"{path}.*")
