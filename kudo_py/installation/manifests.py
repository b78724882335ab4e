"""Builds the objects of an installation, with the few settings that can be chosen."""

import re
from dataclasses import dataclass
from pathlib import Path

import kudo_py
from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.api.crds import definitions
from kudo_py.api.names import OBJECT_NAME
from kudo_py.errors import KudoError

SYSTEM_NAMESPACE = "kudo-system"
CONTROLLER = "kudo-controller"
"""The name of the Deployment, and of its account unless another is chosen."""

_TENANT = "kudo-tenant"
# The API server takes any text for an image, and only the node finds that it cannot be one.
_TAG = r"\w[\w.-]{0,127}"
_REGISTRY = r"([a-zA-Z0-9][a-zA-Z0-9.-]*|\[[0-9a-fA-F:]+\])(:[0-9]+)?"
_PART = r"[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*"
_IMAGE = rf"({_REGISTRY}/)?{_PART}(/{_PART})*(:{_TAG})?(@[a-z0-9]+:[0-9a-f]{{32,}})?"


@dataclass(frozen=True)
class ManifestOptions:
    """The settings that can be chosen. None keeps the installed value, or else the default."""

    image: str | None = None
    tag: str | None = None
    pull_policy: str | None = None
    account: str | None = None


def manifests(options: ManifestOptions, installed: Json | None = None) -> list[Json]:
    """Return the objects in the order to apply them.

    `installed` is the cluster's Deployment, if it has one.
    """
    _check(options)
    objects = _bundled()
    ours = deployment_in(objects)
    assert ours
    present = installed or ours
    container_of(ours).update(
        image=options.image or _image(options.tag, ours, present),
        imagePullPolicy=options.pull_policy or container_of(present)["imagePullPolicy"],
    )
    account = options.account or account_of(present)
    if account == _TENANT:
        raise KudoError(
            f'The controller cannot run as "{_TENANT}". Instances act as that account, so every '
            "tenant would get the controller's rights. Name another with --service-account, such "
            f"as {CONTROLLER}, which is made for you."
        )
    if account != CONTROLLER:
        _pod_spec(ours)["serviceAccountName"] = account
        objects = _for_account(objects, account)
    return [*definitions(), *objects]


def rules_added_to_admin() -> list[Json]:
    [role] = [each for each in _bundled() if describe(each) == "clusterrole kudo-admin"]
    rules: list[Json] = role["rules"]
    return rules


def deployment_in(objects: list[Json]) -> Json | None:
    return next((each for each in objects if each["kind"] == "Deployment"), None)


def container_of(deployment: Json) -> Json:
    """Return the controller's container, among any sidecars that have been added."""
    containers: list[Json] = _pod_spec(deployment)["containers"]
    return next((each for each in containers if each["name"] == "controller"), containers[0])


def account_of(deployment: Json) -> str:
    return str(_pod_spec(deployment).get("serviceAccountName", CONTROLLER))


def release_of(deployment: Json) -> str:
    """Return the version of the manifests that a Deployment came from, whatever its image."""
    return str(deployment["metadata"].get("labels", {}).get("app.kubernetes.io/version", ""))


def split_image(image: str) -> tuple[str, str]:
    """Return an image's repository, and its tag if it has one."""
    named = image.partition("@")[0]
    repository, colon, tag = named.rpartition(":")
    return (repository, tag) if colon and "/" not in tag else (named, "")


def describe(body: Json) -> str:
    return f"{body['kind'].lower()} {body['metadata']['name']}"


def _check(options: ManifestOptions) -> None:
    for flag, text, pattern, example in (
        ("--kudo-image", options.image, _IMAGE, "an image, such as example.com/kudo-py:0.1.0"),
        ("--version", options.tag, _TAG, "an image's tag, such as 0.1.0"),
        (
            "--service-account",
            options.account,
            OBJECT_NAME.pattern,
            f"the bare name of an account in {SYSTEM_NAMESPACE}",
        ),
    ):
        if text is not None and not re.fullmatch(pattern, text, re.ASCII):
            raise KudoError(f"{flag} takes {example}, and {text!r} cannot be one.")


def _image(tag: str | None, ours: Json, present: Json) -> str:
    """Return the image to run. None is published, so an upgrade keeps the repository in use."""
    image: str = container_of(present)["image"]
    if tag is None and release_of(present) == release_of(ours):
        return image
    return f"{split_image(image)[0]}:{tag or release_of(ours)}"


def _for_account(objects: list[Json], account: str) -> list[Json]:
    """Bind the controller's roles to an existing account, and leave out the default account."""
    for each in objects:
        for subject in each.get("subjects", ()):
            if subject["name"] == CONTROLLER:
                subject["name"] = account
        for condition in each.get("spec", {}).get("matchConditions", ()):
            condition["expression"] = condition["expression"].replace(
                f"{SYSTEM_NAMESPACE}:{CONTROLLER}", f"{SYSTEM_NAMESPACE}:{account}"
            )
    return [each for each in objects if describe(each) != f"serviceaccount {CONTROLLER}"]


def _pod_spec(deployment: Json) -> Json:
    spec: Json = deployment["spec"]["template"]["spec"]
    return spec


def _bundled() -> list[Json]:
    """Load deploy/, which is inside the Python package in a wheel, and beside it in a checkout."""
    package = Path(kudo_py.__file__).parent
    folder = package / "deploy" if (package / "deploy").is_dir() else package.parent / "deploy"
    return [
        body
        for file in sorted(folder.glob("*.yaml"))
        for body in kyaml.load_all(file.read_text(encoding="utf-8"), source=str(file))
    ]
