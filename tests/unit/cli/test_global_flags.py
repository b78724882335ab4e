"""KUDO's global flags, and its ways of spelling a flag."""

import pytest

from tests.unit.packages.sample import write_package

GLOBAL = "--home h --kubeconfig k -n shop --request-timeout 0 --validate-install=false -v 4"


@pytest.mark.parametrize(
    "line",
    [
        f"package render ./web {GLOBAL}",
        f"{GLOBAL} package render ./web",
        "package --namespace=shop render --validate-install ./web --v=2",
        f"install ./web --dry-run=true --skip-instance=false -o yaml {GLOBAL}",
    ],
)
def test_global_flags_go_anywhere(kudo, tmp_path, monkeypatch, line):
    monkeypatch.chdir(write_package(tmp_path / "web").parent)
    result = kudo(*line.split())
    assert (result.code, result.err) == (0, "")
    assert "name: web-instance\n  namespace: shop" in result.out


def test_a_switch_takes_only_true_or_false(kudo):
    result = kudo("install", "./web", "--wait=soon")
    assert result.code == 255
    assert "'soon' is not a valid boolean" in result.err


def test_a_value_that_looks_like_a_switch_stays_a_value(kudo, tmp_path):
    result = kudo("install", write_package(tmp_path), "--dry-run", "--instance", "--wait=false")
    assert '"--wait=false" cannot name an Instance' in result.err


def test_flags_that_kudo_ignored_only_warn(kudo, tmp_path):
    flags = "--dry-run --skip-instance --instance db -p a=1 --wait-time 5 --app-version 2"
    result = kudo("install", write_package(tmp_path), *flags.split())
    assert result.code == 0
    assert [line.split()[0] for line in result.err.splitlines()] == ["Warning:"] * 3
