"""The CRDs, the JSON Schemas and the reference pages follow the models and the CLI."""

import pytest

from scripts.generate import ROOT, generated_files

FILES = generated_files()


@pytest.mark.parametrize("name", FILES)
def test_it_is_current(name):
    assert (ROOT / name).read_text(encoding="utf-8") == FILES[name], "Run `make generate`."


def test_nothing_else_is_among_the_crds():
    assert {f"crds/{path.name}" for path in (ROOT / "crds").iterdir()} <= FILES.keys()


@pytest.mark.parametrize("name", ["etcd", "mariadb", "postgres", "valkey"])
def test_the_readme_has_each_operators_real_length(name):
    files = (path for path in (ROOT / "operators" / name).glob("[0-9]*/**/*") if path.is_file())
    lines = sum(len(path.read_text().splitlines()) for path in files)
    assert f"(operators/{name}) | {lines} |" in (ROOT / "README.md").read_text()
    own = " ".join((ROOT / "operators" / name / "README.md").read_text().split())
    assert f"The package is {lines} lines" in own
