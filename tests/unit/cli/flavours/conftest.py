from pathlib import Path

import pytest

from kudo_py import kyaml
from tests.unit.packages.sample import PUBLISHABLE, write_package


@pytest.fixture(autouse=True)
def web(tmp_path, monkeypatch):
    """The base, in the current folder. Call it to write it again with edits."""
    monkeypatch.chdir(tmp_path)

    def write(*edits, **more):
        return write_package(Path("web"), PUBLISHABLE, *edits, **more)

    write()
    return write


@pytest.fixture
def printed(kudo):
    """The objects that a command prints."""

    def run(*arguments):
        result = kudo(*arguments)
        assert result.code == 0, result.err
        return kyaml.load_all(result.out, source="the output")

    return run


@pytest.fixture
def spec(printed):
    def run(folder):
        return printed("install", f"./{folder}", "--skip-instance", "--dry-run", "-o", "yaml")[-1][
            "spec"
        ]

    return run


@pytest.fixture
def render(printed):
    """By kind and name, for the Instance "db"."""

    def run(folder, *flags):
        bodies = printed("package", "render", f"./{folder}", "--instance", "db", *flags)
        return {f"{each['kind']} {each['metadata']['name']}": each for each in bodies}

    return run


@pytest.fixture
def verify(kudo):
    def run(folder):
        report = kyaml.load(kudo("package", "verify", folder, "-o", "yaml").out, source="")
        return report["errors"], report["warnings"]

    return run
