"""`kudo init`, where there is no kubeconfig."""

import json

import pytest

from kudo_py import kyaml
from kudo_py.api.crds import definitions
from kudo_py.installation.manifests import container_of, deployment_in
from tests.support.cli import imported_by


@pytest.fixture
def init(kudo):
    return lambda flags: kudo("init", *flags.split())


def test_printing_the_manifests_imports_nothing_that_needs_a_cluster():
    modules = imported_by("init", "--dry-run", "-o", "yaml")
    assert "kudo_py.installation.manifests" in modules
    assert not modules & {"kopf", "kubernetes"}


def test_both_formats_hold_what_the_flags_chose(init):
    flags = "--dry-run -i example.com/kudo:1 --kudo-image-pull-policy Always -n kudo-system"
    objects = json.loads(init(f"{flags} --unsafe-self-signed-webhook-ca -o json").out)["items"]
    assert objects == kyaml.load_all(init(f"{flags} -o yaml").out, source="the output")
    container = container_of(deployment_in(objects))
    assert (container["image"], container["imagePullPolicy"]) == ("example.com/kudo:1", "Always")


def test_the_crds_can_be_printed_alone(init):
    assert json.loads(init("--dry-run --crd-only -o json").out)["items"] == definitions()


def test_a_dry_run_needs_no_cluster_and_makes_no_home(init, tmp_path):
    assert "deployment kudo-controller (dry run)" in init(f"--dry-run --home {tmp_path}/h").out
    assert not (tmp_path / "h").exists()


def test_client_only_makes_the_home_and_keeps_what_is_in_it(init, tmp_path):
    assert init(f"-c --home {tmp_path}/h").out.endswith(f"configured at {tmp_path}/h\n")
    repositories = tmp_path / "h/repository/repositories.yaml"
    repositories.write_text(mine := repositories.read_text() + "# Mine.\n")
    assert init(f"--client-only --home {tmp_path}/h").code == 0
    assert repositories.read_text() == mine


@pytest.mark.parametrize(
    "image",
    ["kudo", "localhost:5000/a_b/kudo-py:v1.0_RC", "[::1]:5000/kudo", f"k:1@sha256:{'0' * 64}"],
)
def test_every_form_of_image_is_taken(init, image):
    assert image in init(f"--dry-run -o json -i {image}").out


@pytest.mark.parametrize(
    ("flag", "text"),
    [
        ("--kudo-image", "kudo py:1"),
        ("--kudo-image", "kudo:1\n"),
        ("--kudo-image", "https://example.com/kudo"),
        ("--kudo-image", "example.com/Kudo"),
        ("--kudo-image", "kudo:"),
        ("--version", "1 2"),
        ("--version", "1.0+build"),
        ("--service-account", "kudo-system/ops"),
    ],
)
def test_what_cannot_be_a_name_is_refused(kudo, flag, text):
    result = kudo("init", "--dry-run", flag, text)
    assert result.code == 255
    assert f"{flag} takes" in result.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-i kudo:1 --version 2", "--kudo-image does not go with --version"),
        ("--dry-run --wait", "--dry-run does not go with --wait"),
        ("--verify --upgrade", "--verify does not go with --upgrade"),
        ("--crd-only --service-account ops", "--crd-only does not go with --service-account"),
        ("-c --crd-only", "--client-only does not go with --crd-only"),
        ("--wait-timeout 5", "Add --wait"),
        ("--kudo-image=", "it is empty"),
        ("--dry-run --service-account kudo-tenant", "every tenant would get"),
        ("-n shop", 'installed in "kudo-system"'),
        ("", "There is no kubeconfig at"),
    ],
)
def test_flags_that_make_no_sense_are_refused(init, flags, message):
    result = init(flags)
    assert result.code == 255
    assert message in result.err
