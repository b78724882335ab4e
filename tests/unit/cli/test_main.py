"""What every command shares: help, exit codes and what is imported."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from kudo_py import cli, kyaml
from tests.support.cli import imported_by
from tests.support.samples.package import PUBLISHABLE, write_package

KUDO = [sys.executable, "-m", "kudo_py"]


def test_help_imports_nothing_heavy():
    modules = imported_by("--help")
    assert "click" in modules
    assert not modules & {"aiohttp", "jinja2", "kopf", "kubernetes", "pydantic", "rich"}


@pytest.mark.parametrize("command", ["package render", "package verify", "install --dry-run"])
def test_offline_commands_import_nothing_that_needs_a_cluster_or_a_terminal(tmp_path, command):
    modules = imported_by(*command.split(), write_package(tmp_path, PUBLISHABLE))
    assert "kudo_py.packages" in modules
    assert not modules & {"aiohttp", "docker", "kopf", "kubernetes", "rich"}


@pytest.mark.parametrize("name", cli.kudo.list_commands(None))
def test_every_listed_command_exists(kudo, name):
    result = kudo(name, "--help")
    assert (result.code, result.out.split()[:3]) == (0, ["Usage:", "kudo", name])


def test_as_a_kubectl_plugin_it_goes_by_that_name():
    plugin = Path(sys.executable).with_name("kubectl-kudo")
    usage = subprocess.run([plugin, "plan", "-h"], capture_output=True, text=True, check=True)
    assert usage.stdout.startswith("Usage: kubectl kudo plan")


def test_it_tells_its_version(kudo):
    number = kudo("--version").out.removeprefix("kudo-py ").strip()
    assert kudo("version", "-n", "shop").out.startswith(f"KUDO Version: {number} ")
    for output in ("json", "yaml"):
        told = kyaml.load(kudo("version", "-o", output).out, source="the output")
        assert told["clientVersion"]["gitVersion"] == number


def test_a_wait_time_without_a_wait_is_only_a_warning(kudo):
    warning, error = kudo("uninstall", "--instance=db", "--wait-time=5").err.splitlines()
    assert warning.startswith("Warning: --wait-time does nothing")
    assert "There is no kubeconfig" in error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("instal", 'Did you mean "install"?'),
        ("update -p a=1", "Missing option '--instance'"),
        ("update --instance db", "Use -p, -P or --unset"),
        ("update --instance db -p replicas", "-p takes NAME=VALUE"),
        ("update --instance db -p password=", "has no value"),
        ("update --instance db -p a=\udcff", "is not UTF-8"),
        ("update --instance db -P absent.yaml", "absent.yaml: Cannot read the file"),
        ("uninstall --instance=", "it is empty"),
        ("uninstall --instance db --namespace=", "it is empty"),
        ("controller --kubeconfig=", "it is empty"),
        ("discovery --kubeconfig=", "it is empty"),
        ("install web --skip-instance --in-cluster", "leaves nothing to install"),
        ("install web --repo ours --in-cluster", "Leave out --repo"),
        ("list pods", "'pods' is not one of"),
        ("list instances", "There is no kubeconfig at"),
    ],
)
def test_an_error_goes_to_stderr_with_exit_code_255(kudo, arguments, message):
    result = kudo(*arguments.split())
    last_line = result.err.splitlines()[-1]
    assert (result.code, result.out) == (255, "")
    assert last_line.startswith("Error: ")
    assert message in last_line


def test_a_closed_pipe_ends_it_quietly(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*KUDO, "package", "render", write_package(tmp_path)]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode != 0
    assert done.stderr == b""
