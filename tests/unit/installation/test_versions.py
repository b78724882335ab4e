"""No version changes unless it is asked for."""

import pytest

from kudo_py.api.crds import RESOURCES, definitions
from kudo_py.api.instance import Instance
from kudo_py.errors import KudoError
from kudo_py.installation.manifests import ManifestOptions, deployment_in, manifests
from kudo_py.installation.versions import check_no_fields_lost, check_version_change


def deployment(release_and_tag):
    release, tag = release_and_tag.split()
    body = deployment_in(manifests(ManifestOptions(tag=tag)))
    body["metadata"]["labels"]["app.kubernetes.io/version"] = release
    return body


def status_fields(definition):
    schema = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    return schema["properties"]["status"]["properties"]


@pytest.mark.parametrize(
    ("old", "new", "needed", "message"),
    [
        ("0.9.0 0.9.0", "0.10.0 0.10.0", "upgrade", "upgrade it to 0.10.0. Add --upgrade"),
        ("0.9.0 v0.9.0", "0.9.0 v0.9.1", "upgrade", "image tag v0.9.0 is installed"),
        ("0.10.0 dev", "0.9.0 dev", "downgrade", "downgrade it to 0.9.0"),
        ("0.9.0 0.9.1", "0.9.0 0.9.0", "downgrade", "--allow-downgrade"),
    ],
)
def test_each_direction_needs_its_own_flag(old, new, needed, message):
    flags = {"upgrade": True, "downgrade": True}
    with pytest.raises(KudoError, match=message):
        check_version_change(deployment(old), deployment(new), **flags | {needed: False})
    check_version_change(
        deployment(old), deployment(new), **{flag: flag == needed for flag in flags}
    )


def test_only_fields_that_would_be_lost_are_named():
    ours, newer = (definitions()[RESOURCES.index(Instance)] for _ in range(2))
    status_fields(newer)["inventory"]["items"]["properties"]["drift"] = {
        "properties": {"since": {"type": "string"}}
    }
    check_no_fields_lost(ours, newer)
    with pytest.raises(KudoError, match=r"lost: v1beta1\.status\.inventory\.\*\.drift\. Use"):
        check_no_fields_lost(newer, ours)
