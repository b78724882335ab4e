"""What deploy/ holds, and what `kudo init` makes of it."""

from importlib.metadata import version

import pytest

from kudo_py import kyaml
from kudo_py.installation.manifests import (
    ManifestOptions,
    account_of,
    container_of,
    deployment_in,
    describe,
    manifests,
    release_of,
)
from tests.support.paths import REPOSITORY

DEPLOY = REPOSITORY / "deploy"
VERSION = version("kudo-py")
DIGEST = f"sha256:{'ab' * 32}"


def deployment(installed=None, **choices):
    return deployment_in(manifests(ManifestOptions(**choices), installed))


def installed(image, release=VERSION, **choices):
    body = deployment(image=image, **choices)
    body["metadata"]["labels"]["app.kubernetes.io/version"] = release
    return body


def test_they_bear_the_projects_version():
    assert release_of(deployment()) == VERSION
    assert container_of(deployment())["image"] == f"kudo-py:{VERSION}"
    add_on = kyaml.load_all((DEPLOY / "discovery/3-server.yaml").read_text(), source="the test")
    server = deployment_in(add_on)
    assert (release_of(server), container_of(server)["image"]) == (VERSION, f"kudo-py:{VERSION}")


@pytest.mark.parametrize(
    "folder", [DEPLOY, *(each.parent for each in sorted(DEPLOY.glob("*/Kustomization")))]
)
def test_a_kustomization_lists_the_files_that_kubectl_finds_by_itself(folder):
    listed = kyaml.load((folder / "Kustomization").read_text(), source="the test").get(
        "resources", ()
    )
    found = {file.name for file in folder.iterdir() if file.suffix in (".yaml", ".yml", ".json")}
    assert set(listed) == found | ({"../crds"} if folder == DEPLOY else set())


@pytest.mark.parametrize(
    ("image", "release", "choices", "expected"),
    [
        ("example.com/kudo:dev", VERSION, {}, "example.com/kudo:dev"),
        (f"example.com/kudo@{DIGEST}", VERSION, {}, f"example.com/kudo@{DIGEST}"),
        ("example.com/kudo:dev", VERSION, {"tag": "9"}, "example.com/kudo:9"),
        ("example.com/kudo:dev", VERSION, {"image": "other"}, "other"),
        ("example.com:5000/kudo", "0.0.1", {}, f"example.com:5000/kudo:{VERSION}"),
        (f"example.com/kudo:0.0.1@{DIGEST}", "0.0.1", {}, f"example.com/kudo:{VERSION}"),
    ],
)
def test_the_image_follows_the_installed_one(image, release, choices, expected):
    assert container_of(deployment(installed(image, release), **choices))["image"] == expected


def test_an_upgrade_keeps_the_pull_policy_and_the_account():
    upgraded = deployment(installed("kudo", "0.0.1", pull_policy="Never", account="ops"))
    assert (container_of(upgraded)["imagePullPolicy"], account_of(upgraded)) == ("Never", "ops")


def test_a_chosen_account_gets_the_controllers_roles_and_is_not_created():
    objects = manifests(ManifestOptions(account="ops"))
    assert {
        describe(each): each["subjects"][0]["name"] for each in objects if "subjects" in each
    } == {
        "clusterrolebinding kudo-controller": "ops",
        "rolebinding kudo-controller": "ops",
        "clusterrolebinding kudo-tenants": "kudo.dev:tenants",
        "rolebinding kudo-shared-versions": "system:authenticated",
    }
    accounts = [describe(each) for each in objects if each["kind"] == "ServiceAccount"]
    assert accounts == ["serviceaccount kudo-tenant"]
    assert "system:serviceaccount:kudo-system:ops'" in str(objects)
    assert "system:serviceaccount:kudo-system:kudo-controller" not in str(objects)
