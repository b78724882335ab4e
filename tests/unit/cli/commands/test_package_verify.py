"""The output of `kudo package verify`, which scripts read."""

import json
import shutil

from tests.support.samples.package import with_parameter, write_package

COMPLETE = ("appVersion: 1.10", "kubernetesVersion: 1.30.0")
IDLE = with_parameter("name: idle")


def test_warnings_do_not_fail_it(kudo, tmp_path):
    result = kudo("package", "verify", write_package(tmp_path, COMPLETE, IDLE))
    heading, warning, verdict = result.out.splitlines()
    assert (result.code, heading, verdict) == (0, "Warnings", "package is valid")
    assert warning.startswith(f"{tmp_path}/params.yaml:2: ")


def test_errors_follow_the_warnings_and_fail_it(kudo, tmp_path):
    result = kudo("package", "verify", write_package(tmp_path, IDLE))
    assert (result.code, result.out.splitlines()[::2]) == (255, ["Warnings", "Errors"])
    assert result.err == "Error: found 1 package verification error\n"


def test_programs_get_a_report_even_of_a_file_that_cannot_be_read(kudo, tmp_path):
    folder = write_package(tmp_path, files={"params.yaml": "["})
    result = kudo("package", "verify", folder, "-o", "json")
    report = json.loads(result.out)
    assert (result.code, report["valid"], report["warnings"]) == (255, False, [])
    assert report["errors"][0].startswith(f"{tmp_path}/params.yaml:")


def test_it_takes_an_archive_and_a_list_of_checks(kudo, tmp_path):
    folder = write_package(tmp_path / "web", COMPLETE)
    archive = shutil.make_archive(tmp_path / "web", "gztar", folder)
    result = kudo("package", "verify", archive, "--param-checks", "type,hint")
    assert result.code == 0
    assert f'{archive}/params.yaml:2: Parameter "greeting" has no `hint`' in result.out
    assert "has no `type`" in result.out
    assert "'hnit' is not one of" in kudo("package", "verify", folder, "--param-checks=hnit").err


def test_an_object_in_another_namespace_is_said_to_need_an_account(kudo, tmp_path):
    def verified(namespace):
        text = f"{{apiVersion: v1, kind: Secret, metadata: {{name: s, namespace: {namespace}}}}}"
        files = {"templates/config.yaml": text}
        return kudo("package", "verify", write_package(tmp_path / "web", COMPLETE, files=files)).out

    assert 'Secret s goes to namespace "default"' in verified("default")
    assert "spec.serviceAccountName" in verified("kube-system")
    assert "serviceAccountName" not in verified('"{{ namespace }}"')
