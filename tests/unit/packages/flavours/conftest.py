import asyncio
from pathlib import Path

import pytest

from kudo_py import kyaml
from kudo_py.packages import verify as linter
from kudo_py.packages.sources.resolver import PackageResolver, open_folder
from kudo_py.render import Renderer
from tests.support.samples.package import PUBLISHABLE, write_package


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
        [version] = printed("install", f"./{folder}", "--skip-instance", "--dry-run", "-o", "yaml")
        return version["spec"]

    return run


@pytest.fixture
def render(printed):
    """By kind and name, for the Instance "db"."""

    def run(folder, *flags):
        bodies = printed("package", "render", f"./{folder}", "--instance", "db", *flags)
        return {f"{each['kind']} {each['metadata']['name']}": each for each in bodies}

    return run


@pytest.fixture(scope="module")
def verify(tmp_path_factory):
    """The errors and the warnings. One renderer serves all, since it is slow to start."""
    sources, renderer = PackageResolver(tmp_path_factory.mktemp("home")), Renderer()

    def run(folder):
        report = runner.run(linter.verify(open_folder(Path(folder)), renderer, (), sources))
        return list(map(str, report.errors)), list(map(str, report.warnings))

    with asyncio.Runner() as runner:
        yield run
        runner.run(renderer.__aexit__())
