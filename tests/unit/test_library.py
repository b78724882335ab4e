"""The Python interface."""

import asyncio
import subprocess
import sys

import pytest

import kudo_py
from kudo_py.cli import kudo
from tests.support.paths import REPOSITORY
from tests.support.samples.package import with_parameter, write_package


def test_every_promised_name_exists_and_none_is_loaded_early():
    assert all(getattr(kudo_py, name).__doc__ for name in kudo_py.__all__)
    assert not hasattr(kudo_py, "Renderer")
    code = "import sys, kudo_py; print([each for each in sys.modules if 'kudo_py.' in each])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_a_package_loads_as_its_two_resources(tmp_path):
    package = kudo_py.load_package(
        str(write_package(tmp_path, with_parameter("{name: a, default: no}")))
    )
    assert (package.operator["kind"], package.operator["metadata"]) == ("Operator", {"name": "web"})
    assert list(package.operator_version["spec"]["plans"]) == ["deploy", "relabel"]
    assert [(each.file.name, each.line) for each in package.warnings] == [("params.yaml", 2)]


def test_a_mistake_is_raised_by_loading_and_reported_by_verifying(tmp_path):
    folder = write_package(tmp_path, ("{{ params.image }}", "{{ params.image"))
    with pytest.raises(kudo_py.KudoError, match=r"server\.yaml:17"):
        kudo_py.load_package(folder)
    report = kudo_py.verify_package(folder, param_checks=["hint"])
    assert not report.valid
    assert (report.errors[-1].file, report.errors[-1].line) == (
        folder / "templates/server.yaml",
        17,
    )
    assert "`hint`" in report.warnings[0].message


def test_rendering_takes_python_values_even_inside_an_event_loop(tmp_path):
    async def render():
        values = {"greeting": "no", "labels": {"a": "b"}}
        return kudo_py.render_package(
            write_package(tmp_path), values, plan="relabel", instance="shop", namespace="eu"
        )

    [config] = asyncio.run(render())
    metadata = config["metadata"]
    assert (metadata["name"], metadata["namespace"], metadata["labels"]["a"]) == ("shop", "eu", "b")
    assert config["data"]["greeting"] == "no"


@pytest.mark.parametrize(
    ("call", "arguments", "message"),
    [
        ("render_package", {"parameters": {"replica": 1}}, 'Did you mean "replicas"'),
        ("render_package", {"parameters": {"greeting": b"hi"}}, "data that JSON can hold"),
        ("render_package", {"namespace": "A b"}, "cannot name a namespace"),
        ("verify_package", {"param_checks": ["hnit"]}, 'Did you mean "hint"'),
    ],
)
def test_bad_arguments_raise_the_one_error(tmp_path, call, arguments, message):
    with pytest.raises(kudo_py.KudoError, match=message):
        getattr(kudo_py, call)(write_package(tmp_path), **arguments)


def test_the_example_in_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kudo.main(["package", "new", "site"], standalone_mode=False)
    manual = (REPOSITORY / "docs/guides/authoring.md").read_text()
    names = {}
    exec(manual.partition("```python")[2].partition("```")[0], names)
    assert names["deployment"]["metadata"]["name"] == "shop"
