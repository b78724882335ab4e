"""The project as users get it: installed in a clean environment, away from the checkout."""

import os
import shutil
import subprocess
import sys
import venv
from zipfile import ZipFile

import pytest

from tests.support.paths import REPOSITORY

NOT_SOURCE = shutil.ignore_patterns(".*", "__pycache__", "build", "dist")


def run(*command, cwd, **settings):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of_checkout(folder):
    return shutil.copytree(REPOSITORY, folder / "source", ignore=NOT_SOURCE)


def contents(wheel):
    with ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = copy_of_checkout(tmp_path_factory.mktemp("wheel"))
    # By way of the source archive.
    run(sys.executable, "-m", "build", "--outdir", "..", cwd=source)
    shutil.rmtree(source)
    [built] = source.parent.glob("*.whl")
    return built


def test_a_git_url_gives_the_same_files_as_the_wheel(tmp_path, wheel):
    source = copy_of_checkout(tmp_path)
    identity = "-c", "user.name=test", "-c", "user.email=test@example.com"
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", *identity, "commit", "--no-gpg-sign", "--message", "Snapshot", cwd=source)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", f"git+{source.as_uri()}", cwd=tmp_path)
    assert contents(tmp_path / wheel.name) == contents(wheel)


def test_an_installed_copy_runs_the_demo(tmp_path, wheel):
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    pip = sys.executable, "-m", "pip", "--python", environment / "bin/python"
    pins = "--constraint", REPOSITORY / "constraints.txt"
    run(*pip, "install", "--no-compile", *pins, wheel, cwd=tmp_path)

    users_kubeconfig = tmp_path / "kubeconfig"
    variables = os.environ | {"KUBECONFIG": str(users_kubeconfig), "PYTHONPATH": ""}
    output = run(environment / "bin/kudo", "demo", cwd=tmp_path, env=variables)

    assert "simulated" in output
    assert [line for line in output.splitlines() if line.startswith("Plan ")][1::2] == [
        "Plan deploy [COMPLETE]",
        "Plan scale [COMPLETE]",
        "Plan upgrade [COMPLETE]",
    ]
    assert f"The package is in {environment.resolve()}" in output
    assert not users_kubeconfig.exists()

    by_name = "install", "valkey", "--skip-instance", "--dry-run", "--home", tmp_path
    assert "operator valkey" in run(environment / "bin/kudo", *by_name, cwd=tmp_path, env=variables)
