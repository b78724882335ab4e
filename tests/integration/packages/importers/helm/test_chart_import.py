"""Where `kudo package import helm` takes a chart from, and what it refuses."""

import asyncio
import io
import json
import os
import random
import shutil
from itertools import count

import pytest

from kudo_py import kyaml
from kudo_py.packages.files.archive import pack
from kudo_py.packages.files.chart import read_chart
from kudo_py.packages.importers.helm.parameters import parameters_for
from kudo_py.render import Renderer, RenderError, limits
from kudo_py.render.helm.files import decode_chart, encode_chart
from kudo_py.render.model import Release
from kudo_py.sandbox.download import helm_program
from tests.support.samples.charts import HEADING, SHOP, helm, write_chart

_SUB = HEADING.replace("tiny", "sub")


def test_the_chart_is_kept_byte_for_byte_in_the_folder_and_its_archive(kudo, imported, tmp_path):
    def files_in(folder):
        paths = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}

    chart = shutil.copytree(SHOP, tmp_path / "chart")
    (chart / "docs").mkdir()
    for ignored in ("docs/a", "files/a.log", "templates/.a.swp"):
        (chart / ignored).touch()
    package = imported(chart)
    assert files_in(package / "chart") == files_in(SHOP)
    assert kudo("package", "create", package, "--destination", tmp_path).code == 0
    done = kudo(
        "install", *tmp_path.glob("shop-*.tgz"), "--skip-instance", "--dry-run", "-o", "yaml"
    )
    [version] = kyaml.load_all(done.out, source="the output")
    assert decode_chart(version["spec"]["chart"]) == files_in(SHOP)


def test_a_chart_comes_from_an_archive_a_repository_or_a_registry(
    imported, refusal, render, site, registry, tmp_path, monkeypatch
):
    monkeypatch.setenv("HELM_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HELM_CONFIG_HOME", str(tmp_path / "config"))
    chart = write_chart(tmp_path / "tiny", "version: {{ .Chart.Version }}")
    for version in ("1.0.0", "2.0.0"):
        helm("package", chart, "--version", version, "-d", site.folder)
    helm("repo", "index", site.folder, "--url", site.url)
    archive = site.folder / "tiny-1.0.0.tgz"
    helm("push", archive, registry.reference("charts"), "--plain-http")
    sources = (
        [archive],
        [f"{site.url}/{archive.name}"],
        ["tiny", "--repo", site.url, "--version", "1.0.0"],
        [registry.reference("charts/tiny:1.0.0")],
    )
    for number, source in enumerate(sources):
        package = imported(*source, to=str(number))
        assert (package / "chart.tgz").read_bytes() == archive.read_bytes()
    assert render(package)[0]["data"] == {"version": "1.0.0"}
    assert '"other" not found' in refusal("other", "--repo", site.url)


def test_a_schema_makes_helm_read_nothing_and_still_checks_the_rest(kudo, imported, site, tmp_path):
    asked = []
    site.answers["/schema"] = lambda request: (asked.append(1), request.send_error(404))
    (secret := tmp_path / "secret.json").write_text('{"type": "null"}')
    properties = {"a": {"$ref": f"{site.url}/schema"}, "b": {"$ref": secret.as_uri()}}
    schema = {"$schema": f"{site.url}/schema", "properties": properties | {"c": {"maximum": 1}}}
    both = {"values.yaml": "{a: 1, b: 1, c: 1}", "values.schema.json": json.dumps(schema)}
    inner = {"Chart.yaml": HEADING.replace("tiny", "inner"), **both}
    packed = pack({f"inner/{name}": text.encode() for name, text in inner.items()})
    package = imported(write_chart(tmp_path / "tiny", "", both | {"charts/inner.tgz": packed}))
    assert "at '/c'" in kudo("package", "render", package, "-p", "inner.c=2").err
    assert not asked


def test_a_sound_schema_may_ask_for_values(kudo, tmp_path):
    chart = write_chart(tmp_path / "tiny", "", {"values.schema.json": '{"required": ["host"]}'})
    done = kudo("package", "import", "helm", chart, "-d", tmp_path / "package")
    assert (done.code, "needs values" in done.err) == (0, True)


def test_a_chart_that_needs_values_is_imported_with_a_warning(kudo, render, tmp_path):
    template = 'host: {{ required "Set host." .Values.host }}{{ lookup "v1" "Pod" "" "" | len }}'
    package = tmp_path / "package"
    done = kudo(
        "package", "import", "helm", write_chart(tmp_path / "tiny", template), "-d", package
    )
    assert "needs values" in done.err
    assert "`lookup` is used in templates/map.yaml" in done.err
    verified = kudo("package", "verify", package)
    assert (verified.code, "Set host." in verified.out) == (0, True)
    assert render(package, "-p", "host=a")[0]["data"] == {"host": "a0"}
    (package / "chart/templates/map.yaml").write_text("{{ .Values.a.b }}")
    verified = kudo("package", "verify", package)
    assert (verified.code, "templates/map.yaml:1" in verified.out) == (255, True)


@pytest.mark.parametrize(
    ("template", "files", "cause"),
    [
        ("a: {{ nope }}", {}, '(tiny/templates/map.yaml:5): function "nope" not defined'),
        ('a: {{ fail "Never." }}', {}, "Never."),
        ("a: b: c", {}, "YAML parse error on tiny/templates/map.yaml"),
        ('a: {{ repeat 2000000000 "ab" }}', {}, limits.TOO_MUCH_MEMORY),
        ('a: {{ repeat 9000000 "a" }}', {}, limits.TOO_MUCH_OUTPUT),
        ("", {"templates/more.yaml": "apiVersion: v1\nkind: Pod"}, "has no metadata.name"),
        ("", {"values.yaml": "a: [\n"}, "has a mistake in values.yaml"),
        ("", {"values.schema.json": "{"}, "values.schema.json that is not JSON"),
        ("", {"Chart.yaml": f"{HEADING}type: library"}, "is a library"),
        ("", {"Chart.yaml": f"{HEADING}dependencies: [{{name: a}}]"}, "helm dependency build"),
        ("", {"charts/a.tgz": b"\x1f\x8b"}, "has charts/a.tgz, which is not a sound archive"),
        ("", {"big": random.Random(1).randbytes(800_000)}, "the limit is 700 KiB"),
        ("", {"Chart.yaml": HEADING.replace("1.0.0", "new")}, '`version` "new" in its Chart.yaml'),
        ("", {"Chart.yaml": HEADING.replace("tiny", "_")}, '`name` "_" in its Chart.yaml'),
        ("", {"values.schema.json": "[" * 101 + "]" * 101}, "nests more than 100 deep"),
        ("", {"values.schema.json": "[" * 100_000}, "nests more than 100 deep"),
        ("", {"values.schema.json": '{"maximum": NaN}'}, "values.schema.json that is not JSON"),
        ("", {"values.schema.json": '{"title": "\\ud800"}'}, "values.schema.json that is not JSON"),
        ("", {"values.yaml": "sub: text", "charts/sub/Chart.yaml": _SUB}, "type mismatch on sub"),
        ("", {"values.schema.json": '{"type": "Object"}'}, "is not valid against metaschema"),
        ("", {"values.schema.json": '{"$ref": "#/nope"}'}, '#/nope" not found'),
    ],
    ids=count(),
)
def test_a_bad_chart_is_refused_with_the_cause(refusal, tmp_path, template, files, cause):
    assert cause in refusal(write_chart(tmp_path / "tiny", template, files))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_comment_describes_its_key_after_any_number_that_describe_none(end):
    values = "#\n" * 300_000 + "\n# How many.\nreplicas: 1\n"
    first, _ = parameters_for({"values.yaml": values.replace("\n", end).encode()})
    assert (first["name"], first["description"]) == ("replicas", "How many.")


def test_an_endless_chart_is_stopped(tmp_path):
    async def render(chart):
        async with Renderer(cpu_seconds=0.25) as renderer:
            await renderer.chart(Release(encode_chart(read_chart(chart, chart)), "it", "there", []))

    helm_program()
    loops = "{{ range until 100000 }}" * 3 + "{{ end }}" * 3
    with pytest.raises(RenderError, match="more than the limit of 1 s of CPU time"):
        asyncio.run(render(write_chart(tmp_path, loops)))


def test_what_is_no_chart_or_leads_out_of_one_is_refused(refusal, tmp_path):
    assert "No such file" in refusal(tmp_path / "absent")
    assert "has no Chart.yaml" in refusal(SHOP / "templates")
    (bomb := tmp_path / "bomb.tgz").write_bytes(pack({"a/Chart.yaml": bytes(33 * 2**20)}))
    assert "more than the limit of 32 MiB" in refusal(bomb)
    chart = write_chart(tmp_path / "tiny")
    (chart / "link").symlink_to(bomb)
    assert "a link that leads out of it" in refusal(chart)


def test_files_saved_on_windows_give_the_same_objects(imported, render, tmp_path):
    chart = shutil.copytree(SHOP, tmp_path / "chart")
    for path in (*chart.rglob("*.yaml"), chart / "values.schema.json", chart / ".helmignore"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    flags = "-p", "auth.password=p"
    assert render(imported(chart), *flags) == render(imported(SHOP, to="clean"), *flags)


def test_helm_gets_no_environment_and_no_value_as_an_argument(
    kudo, imported, tmp_path, monkeypatch
):
    package = imported(SHOP)
    (spy := tmp_path / "helm").write_text(f'#!/bin/sh\n(echo "$@"; export -p) > {tmp_path}/seen\n')
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert kudo("package", "render", package, "-p", "auth.password=hunter2").code == 0
    seen = (tmp_path / "seen").read_text()
    assert seen.startswith("template ")
    assert not any(text in seen for text in ("hunter2", "KUDO_HOME", "no-kubeconfig"))


def test_without_helm_a_package_is_not_rendered_but_can_be_installed(
    kudo, imported, tmp_path, monkeypatch
):
    package = imported(SHOP)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert "Install Helm" in kudo("package", "render", package).err
    done = kudo("install", package, "--dry-run")
    assert (done.code, "not checked in advance" in done.err) == (0, True)


def test_a_task_for_a_part_of_the_chart_can_be_added(kudo, imported, monkeypatch):
    monkeypatch.chdir(package := imported(SHOP))
    monkeypatch.setattr("sys.stdin", io.StringIO("check\nHelm\ntest\n"))
    assert kudo("package", "add", "task").code == 0
    tasks = kyaml.load((package / "operator.yaml").read_text(), source="")["tasks"]
    assert tasks[-1] == {"name": "check", "kind": "Helm", "spec": {"part": "test"}}
