"""Pushing to a real registry, and getting the same package back."""

import json

import pytest

from kudo_py.packages.files.archive import MAX_PACKED
from kudo_py.packages.sources.oci.artifact import CONFIG, LAYER
from tests.support.samples.package import write_needing

DOCKER = "application/vnd.docker"


def test_what_is_pushed_comes_back_by_tag_and_by_digest(kudo, push, web, repository):
    folder = web()
    pinned = push(folder, repository)
    tagged, digest = pinned.split("@")
    assert tagged == f"{repository}:1.0.0"

    expected = kudo("package", "render", folder).out
    for reference in (repository, tagged, pinned, f"{repository}@{digest}"):
        result = kudo("package", "render", reference)
        assert (result.code, result.out) == (0, expected)
        assert result.err.endswith(f"@{digest}\n")
    assert kudo("package", "verify", pinned).out == "package is valid\n"
    assert "relabel" in kudo("package", "list", "plans", pinned).out


def test_a_folder_and_its_archive_have_one_digest(kudo, push, web, repository):
    folder = web()
    pinned = push(folder, repository)
    kudo("package", "create", folder, "-d", folder / "dist")
    [archive] = (folder / "dist").iterdir()
    for again in (archive, folder):
        result = kudo("package", "push", again, repository)
        assert (result.out.strip(), "was there already" in result.err) == (pinned, True)


def test_a_tag_moves_only_when_asked(kudo, push, refusal, web, repository):
    first, changed = push(web(), repository), web("1.0.0", ("hello", "goodbye"))
    error = refusal("package push", changed, repository)
    assert f"holds other content ({first.partition('@')[2]})" in error
    assert "--overwrite" in error
    assert "hello" in kudo("package", "render", repository).out

    push(changed, repository, "--overwrite")
    assert "goodbye" in kudo("package", "render", repository).out
    assert "hello" in kudo("package", "render", first).out


def test_without_a_tag_the_versions_choose(push, version_at, refusal, web, repository):
    push(web("1.9.0", ("1.10", "2.0")), repository)
    assert push(web("1.10.0+b7"), repository).startswith(f"{repository}:1.10.0_b7@")
    for tag in ("latest", "20260101"):
        push(web("0.1.0"), f"{repository}:{tag}")

    assert version_at(repository) == "web-1.10-1.10.0-b7"
    assert version_at(f"{repository}:1.10.0+b7") == "web-1.10-1.10.0-b7"
    assert version_at(repository, "--operator-version", "1.10.0+b7") == "web-1.10-1.10.0-b7"
    assert version_at(repository, "--operator-version", "1.9.0") == "web-2.0-1.9.0"
    assert version_at(repository, "--app-version", "2.0") == "web-2.0-1.9.0"
    assert version_at(f"{repository}:latest") == "web-1.10-0.1.0"

    tags = "Give one of its tags: 20260101, 1.10.0_b7, 1.9.0, latest."
    assert f'no tag "3.0.0". {tags}' in refusal("install --operator-version 3.0.0", repository)
    assert 'no package with appVersion "7"' in refusal("install --app-version 7", repository)
    assert "no package with" in refusal("install --operator-version 20260101", repository)
    assert "no such digest" in refusal("install", f"{repository}@sha256:{'0' * 64}")
    assert "no such repository" in refusal("install", f"{repository}-typo")
    assert "no such repository" in refusal("install", f"{repository}-typo:1.9.0")


def test_a_dependency_comes_from_a_registry(kudo, push, web, repository, tmp_path):
    for version in ("1.0.0", "2.0.0"):
        push(web(version), repository)
    shop = write_needing(tmp_path / "shop", {"package": repository, "operatorVersion": "1.0.0"})
    result = kudo("install", push(shop, f"{repository}-shop"), "--dry-run")
    assert "operatorversion web-1.10-1.0.0" in result.out
    assert result.err.count("Pulled oci://") == 2


def test_a_flavour_extends_a_package_in_a_registry(kudo, push, web, repository, tmp_path):
    push(web("1.0.0", ("hello", "from the base")), repository)
    push(web("2.0.0"), repository)
    (flavour := tmp_path / "mine").mkdir()
    base = json.dumps({"package": repository, "operatorVersion": "1.0.0"})
    (flavour / "operator.yaml").write_text(f"name: mine\noperatorVersion: 0.1.0\nextends: {base}")
    assert "from the base" in kudo("package", "render", flavour).out
    result = kudo("package", "render", push(flavour, f"{repository}-mine"))
    assert "from the base" in result.out
    assert result.err.count("Pulled oci://") == 1, "The base travels inside it."


def test_what_could_not_be_installed_is_not_pushed(refusal, web, repository, tmp_path):
    broken = web("1.0.0", ("params.greeting", "params.greting"))
    assert "1 package verification error" in refusal("package push", broken, repository)
    needy = write_needing(tmp_path / "shop", {"package": f"../{web().name}"})
    assert "will keep it from being installed" in refusal("package push", needy, repository)
    assert "cannot be chosen" in refusal("package push", web(), f"{repository}@sha256:{'0' * 64}")
    assert "not an OCI reference" in refusal("package push", web(), repository[len("oci://") :])
    assert "no such repository" in refusal("install", repository)


def test_storage_that_was_tampered_with_is_caught(registry, push, refusal, web, repository):
    pinned = push(web("6.6.6"), repository)
    manifest = registry.stored(pinned.partition("@")[2])
    layer = registry.stored(json.loads(manifest.read_bytes())["layers"][0]["digest"])
    archive = layer.read_bytes()

    # The time in the gzip header: the archive would still open.
    layer.write_bytes(archive[:4] + b"\1" + archive[5:])
    assert "its archive has the digest" in refusal("install", pinned)
    layer.write_bytes(archive + b"\0")
    assert f"does not have the {len(archive)} bytes" in refusal("install", pinned)
    layer.write_bytes(archive)

    manifest.write_bytes(manifest.read_bytes().replace(b"1.10", b"1.11"))
    for reference in (pinned, f"{repository}:6.6.6"):
        assert "its manifest has the digest" in refusal("install", reference)


@pytest.mark.parametrize(
    ("config", "layer", "more", "complaint"),
    [
        (
            "application/vnd.oci.image.config.v1+json",
            "application/vnd.oci.image.layer.v1.tar+gzip",
            {},
            "it is a container image",
        ),
        (
            f"{DOCKER}.container.image.v1+json",
            f"{DOCKER}.image.rootfs.diff.tar.gzip",
            {"kind": f"{DOCKER}.distribution.manifest.v2+json"},
            "it is a container image",
        ),
        (
            "application/vnd.cncf.helm.config.v1+json",
            "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
            {},
            "kudo package import helm",
        ),
        ("application/vnd.oci.empty.v1+json", "text/plain", {}, "it is not a package"),
        (CONFIG, LAYER, {"size": MAX_PACKED + 1}, "larger than the limit of 16 MiB"),
        (CONFIG, LAYER, {"size": 2}, "does not have the 2 bytes"),
        (CONFIG, LAYER, {}, "The archive web:1.0.0 is not a gzipped tar"),
    ],
)
def test_other_content_is_named(plant, refusal, config, layer, more, complaint):
    assert complaint in refusal("install", plant("1.0.0", config, layer, **more))


def test_an_image_is_not_taken_for_a_free_tag_or_for_no_version(plant, refusal, web, repository):
    kind = f"{DOCKER}.distribution.manifest.v2+json"
    plant("1.0.0", f"{DOCKER}.container.image.v1+json", f"{DOCKER}.layer", kind=kind)
    assert "holds other content" in refusal("package push", web(), repository)
    assert "it is a container image" in refusal("install", repository)
