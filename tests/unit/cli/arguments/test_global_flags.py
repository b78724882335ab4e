"""KUDO's global flags, and its ways of spelling a flag."""

import pytest

from tests.support.samples.package import write_package

GLOBAL = "--home h --kubeconfig k -n shop --request-timeout 0 --validate-install=false -v 4"


@pytest.mark.parametrize(
    "line",
    [
        f"package render ./web {GLOBAL}",
        f"{GLOBAL} package render ./web",
        "package --namespace=shop render --validate-install ./web --v=2",
        "package render ./web -n=shop -p=greeting=a=b",
        "package --instance web-instance -nshop render ./web",
        "-n shop -- package render ./web",
        "package -n shop -- render ./web",
        "--dry-run -o=yaml -n=shop install ./web",
        "--plan deploy package -n shop render ./web",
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


def test_a_short_flag_loses_only_its_own_equals_sign(kudo, tmp_path):
    result = kudo("package", "render", write_package(tmp_path), "-p=greeting==a=b")
    assert "greeting: =a=b" in result.out


def test_a_flag_may_have_a_commands_name_as_its_value(kudo, tmp_path):
    result = kudo("package", "--instance", "render", "render", write_package(tmp_path))
    assert "name: render\n" in result.out


@pytest.mark.parametrize("command", ["", "install", "plan", "plan status"])
def test_help_is_a_command_too(kudo, command):
    result = kudo("help", *command.split())
    assert (result.code, result.out) == (0, kudo(*command.split(), "--help").out)


@pytest.mark.parametrize("line", ["--wiat", "plan --wiat", "--wiat install x"])
def test_an_unknown_flag_is_refused_wherever_it_stands(kudo, line):
    result = kudo(*line.split())
    assert result.code == 255
    assert "--wiat" in result.err
