"""`kudo package import helm`, and what the package then renders, beside the real helm."""

import asyncio
import json
import os
import random
import shutil

import pytest

from kudo_py import kyaml
from kudo_py.api import marks
from kudo_py.api.status import InstanceStatus
from kudo_py.cli import changes
from kudo_py.engine.supply import stand_in
from kudo_py.packages import load_package
from kudo_py.packages.archive import pack
from kudo_py.packages.given import read_parameter_files
from kudo_py.packages.helm.folder import read_chart
from kudo_py.render import Renderer, RenderError, limits
from kudo_py.render.helm.files import restored, stored
from kudo_py.render.model import Release
from kudo_py.sandbox.download import helm_program
from tests.support.charts import EXAMPLE, HEADING, SHOP, helm, write_chart
from tests.unit.packages.sample import write_flavour

OURS = (marks.HERITAGE, "kudo.dev/")


@pytest.fixture
def imported(kudo, tmp_path):
    def run(chart, *flags, to="package"):
        done = kudo("package", "import", "helm", chart, "--destination", tmp_path / to, *flags)
        assert done.code == 0, done.err
        return tmp_path / to

    return run


@pytest.fixture
def refusal(kudo, tmp_path):
    def run(chart, *flags):
        done = kudo("package", "import", "helm", chart, "-d", tmp_path / "package", *flags)
        assert done.code
        assert not (tmp_path / "package").exists()
        return done.err

    return run


@pytest.fixture
def render(kudo):
    def run(package, *flags):
        done = kudo("package", "render", package, "--instance", "it", "-n", "there", *flags)
        assert done.code == 0, done.err
        return kyaml.load_all(done.out, source="the output")

    return run


def bare(value):
    """Without our metadata, nor the maps that only it has filled."""
    if not isinstance(value, dict):
        return list(map(bare, value)) if isinstance(value, list) else value
    kept = {key: bare(each) for key, each in value.items() if not key.startswith(OURS)}
    return {key: each for key, each in kept.items() if each or key not in ("labels", "annotations")}


def by_name(objects):
    """A test's name is often random."""
    for body in objects:
        body["metadata"].setdefault("namespace", "there")
        if "-test-" in body["metadata"]["name"]:
            body["metadata"]["name"] = body["metadata"]["name"].partition("-test-")[0]
    return {(body["kind"], body["metadata"]["name"]): bare(body) for body in objects}


def assert_as_helm(render, package, chart, ours=(), helms=()):
    output = helm("template", "it", chart, "-n", "there", "--include-crds", *helms)
    expected = kyaml.load_all(output, source="helm's output", allow_duplicates=True)
    found = [*render(package, *ours), *render(package, "--plan", "test", *ours)]
    assert by_name(found) == by_name(expected)
    assert len(found) == len(expected) > 1


def set_flags(*assignments):
    return [[word for each in assignments for word in (flag, each)] for flag in ("-p", "--set")]


def test_helms_own_scaffold_renders_as_helm_does_and_is_valid(kudo, imported, render, tmp_path):
    helm("create", chart := tmp_path / "web")
    package = imported(chart)
    assert_as_helm(render, package, chart)
    flags = set_flags("ingress.enabled=true", "image.tag=1.10", "resources.limits.cpu=1")
    assert_as_helm(render, package, chart, *flags)
    assert kudo("package", "verify", package).out == "package is valid\n"


@pytest.mark.parametrize("name", ["podinfo", "metrics-server"])
def test_public_charts_render_as_helm_does(corpus, imported, render, name):
    package = imported(chart := corpus / "charts" / name)
    assert_as_helm(render, package, chart)
    if (values := chart / "values-prod.yaml").exists():
        assert_as_helm(render, package, chart, ["-P", values], ["-f", values])


def test_values_merge_as_for_helm(imported, render, tmp_path):
    awkward = 'a: "b"\n\t\x7f\x85 é 😀 {{ 1 }} \\'
    files = {
        "one": {"image": {"repository": "store"}, "cache": {"enabled": True, "size": 2}},
        "two": {
            "image": {"tag": "3"},
            "resources": None,
            "note": awkward,
            "cache": {"colour": None},
        },
    }
    for name, values in files.items():
        (tmp_path / name).write_text(kyaml.dump(values))
    ours, helms = set_flags("auth.password=p", "global.zone=a", "cache.size=3", "port=1")
    ours += ["-P", tmp_path / "one", "-P", tmp_path / "two"]
    helms += ["-f", tmp_path / "one", "-f", tmp_path / "two"]
    assert_as_helm(render, imported(SHOP), SHOP, ours, helms)


def test_the_parameters_follow_the_values(imported):
    spec = load_package(imported(SHOP)).operator_version.spec
    parameters = {each.name: each for each in spec.parameters}
    assert {name: each.value_type for name, each in parameters.items()} == {
        "replicas": "integer",
        "port": "integer",
        "note": "",
        "elsewhere": "",
        "jobs": "",
        **dict.fromkeys(("image", "resources", "auth", "cache", "global"), "map"),
        **dict.fromkeys(("auth.password", "cache.adminPassword"), "string"),
    }
    assert {name for name, each in parameters.items() if each.secret} == {
        "auth.password",
        "cache.adminPassword",
    }
    assert parameters["image"].default == {"repository": "shop", "tag": "1"}
    assert parameters["replicas"].description == "How many pods."
    assert (spec.version, spec.app_version) == ("1.0.0", "1.10")


def test_an_update_sets_and_unsets_one_nested_value(imported):
    blueprint = load_package(imported(SHOP)).blueprint("default")
    given = {"image.tag": "2", "jobs.a\\.b.weight": "3", "note": "[1]"}
    instance, _ = changes.installed("it", blueprint, given)
    given = {"image.repository": "store", "resources": "null"}
    instance, target = changes.updated(instance, blueprint, given, ["image.tag"])
    assert instance.spec.parameters == {
        "image": {"repository": "store"},
        "jobs": {"a.b": {"weight": 3}},
        "note": [1],
        "resources": "null",
    }
    assert target.revision.parameters["image"] == {"repository": "store", "tag": "1"}


def test_a_flag_for_an_empty_map_is_read_as_yaml(imported):
    blueprint = load_package(imported(SHOP)).blueprint("default")
    instance, _ = changes.installed("it", blueprint, {"jobs": "a: {weight: 1}"})
    assert instance.spec.parameters == {"jobs": {"a": {"weight": 1}}}


def test_a_password_inside_a_map_goes_to_its_secret_parameter(imported, tmp_path):
    blueprint = load_package(imported(SHOP)).blueprint("default")
    instance, _ = changes.installed("it", blueprint, {"auth.password": "old"})
    (values := tmp_path / "values.yaml").write_text("auth: {password: new, user: ada}")
    given = read_parameter_files([values])
    instance, _ = changes.updated(instance, blueprint, given, [])
    assert instance.spec.parameters == {"auth": {"user": "ada"}, "auth.password": "new"}
    instance, _ = changes.updated(instance, blueprint, given | {"auth.password": "flag"}, [])
    assert instance.spec.parameters == {"auth": {"user": "ada"}, "auth.password": "flag"}


def test_what_helm_takes_is_not_refused_or_converted(imported, render, tmp_path):
    listed = "{name: inner, version: 1.0.0, alias: %s}"
    uses = "one, condition: useOne", "two, tags: [extra]", "three"
    empty = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}"
    files = {
        "Chart.yaml": HEADING.replace("v2", "v1"),
        "requirements.yaml": f"dependencies: [{', '.join(listed % each for each in uses)}]",
        "charts/inner/Chart.yaml": HEADING.replace("tiny", "inner"),
        "charts/inner/templates/map.yaml": empty % "{{ .Chart.Name }}{{ .Values.suffix }}",
        "templates/list.yaml": f"apiVersion: v1\nkind: ConfigMapList\nitems: [{empty % 'item'}]",
        "values.yaml": "{a: '', b: {}, c: [], maxUnavailable: 1, id: 12345678901234567890}",
        "given.yaml": "{a: false, b: [1], c: '[x]', maxUnavailable: 50%, useOne: false, "
        "tags: {extra: false}, three: {suffix: x}}",
    }
    chart = write_chart(tmp_path / "tiny", "values: {{ toJson .Values | quote }}", files)
    output = helm("template", "it", chart, "-f", chart / "given.yaml")
    expected = kyaml.load_all(output, source="helm's output")
    expected = [item for each in expected for item in each.get("items", [each])]
    found = by_name(render(imported(chart), "-P", chart / "given.yaml"))
    assert found == by_name(expected)
    assert {name for _, name in found} == {"tiny", "item", "threex"}


def test_bitnamis_demand_for_the_passwords_does_not_stop_an_update(imported, render, tmp_path):
    guard = '"common.errors.upgrade.passwords.empty"'
    files = {
        "charts/common/Chart.yaml": HEADING.replace("tiny", "common") + "type: library",
        "charts/common/templates/_errors.tpl": "{{ define " + guard + " }}"
        '{{ if .Release.IsUpgrade }}{{ fail "PASSWORDS ERROR" }}{{ end }}{{ end }}',
    }
    template = "upgrade: is {{ include " + guard + " . }}{{ .Release.IsUpgrade }}"
    package = imported(write_chart(tmp_path / "tiny", template, files))
    assert render(package, "--plan", "update")[0]["data"] == {"upgrade": "is true"}


def test_a_password_from_a_secret_does_not_look_absent_in_a_rehearsal(imported):
    blueprint = load_package(imported(SHOP)).blueprint("default")
    assert stand_in(blueprint, "auth.password", InstanceStatus())


def test_wrong_values_are_refused_before_anything_is_made(kudo, imported):
    package = imported(SHOP)
    for assignment, complaint in {
        "image.tag=latest": "at '/image/tag'",
        "replicas=many": "must be an integer",
        "imag.tag=2": 'no parameter "imag.tag"',
        "jobs.names[0]=a": "A list is replaced whole",
        "elsewhere=kube-system": 'ConfigMap shop-instance in namespace "kube-system"',
    }.items():
        assert complaint in kudo("install", package, "--dry-run", "-p", assignment).err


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
    _, version = kyaml.load_all(done.out, source="the output")
    assert restored(version["spec"]["chart"]) == files_in(SHOP)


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


def test_a_chart_that_needs_values_is_imported_with_a_warning(kudo, render, tmp_path):
    template = 'host: {{ required "Set host." .Values.host }}{{ lookup "v1" "Pod" "" "" | len }}'
    package = tmp_path / "package"
    done = kudo(
        "package", "import", "helm", write_chart(tmp_path / "tiny", template), "-d", package
    )
    assert "needs values" in done.err
    assert "`lookup` finds nothing here, and is used in templates/map.yaml" in done.err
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
    ],
    ids=range(12),
)
def test_a_bad_chart_is_refused_with_the_cause(refusal, tmp_path, template, files, cause):
    assert cause in refusal(write_chart(tmp_path / "tiny", template, files))


def test_an_endless_chart_is_stopped(tmp_path):
    async def render(chart):
        async with Renderer(cpu_seconds=0.25) as renderer:
            await renderer.chart(Release(stored(read_chart(chart, chart)), "it", "there", []))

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


def test_a_flavour_overrides_values_and_patches_objects(kudo, imported, render, tmp_path):
    def extend(target):
        patches = f"patches: [{{template: p.yaml, target: {target}}}]"
        operator = (
            f"name: mine\noperatorVersion: 1.0.0\nextends: {{package: ../package}}\n{patches}"
        )
        (flavour / "operator.yaml").write_text(operator)
        return flavour

    imported(SHOP)
    (flavour := tmp_path / "flavour").joinpath("templates").mkdir(parents=True)
    (flavour / "templates/p.yaml").write_text('metadata: {labels: {v: "{{ params.image.tag }}"}}')
    (flavour / "params.yaml").write_text('parameters: [{name: image, default: {tag: "7"}}]')
    objects = render(extend("{kind: Deployment}"), "-p", "image.repository=store")
    [server] = [each for each in objects if each["kind"] == "Deployment"]
    assert server["metadata"]["labels"]["v"] == "7"
    assert server["spec"]["template"]["spec"]["containers"][0]["image"] == "store:7"
    assert render(extend('{kind: ConfigMap, name: "{{ name }}-cache"}')), "a switch brings it out"
    assert "matches nothing" in kudo("package", "render", extend("{kind: Ingress}")).err

    params = "- {name: image, default: {repository: ours}}"
    base = extend("{kind: Deployment}")
    objects = render(write_flavour(tmp_path / "top", base=base, params=params))
    [server] = [each for each in objects if each["kind"] == "Deployment"]
    assert server["spec"]["template"]["spec"]["containers"][0]["image"] == "ours:7"


def test_the_example_is_what_an_import_gives_and_its_flavour_is_valid(kudo, imported):
    again = imported(EXAMPLE / "guestbook/chart")
    for name in ("operator.yaml", "params.yaml"):
        assert (again / name).read_text() == (EXAMPLE / "guestbook" / name).read_text()
    assert kudo("package", "verify", EXAMPLE / "with-backup").out == "package is valid\n"
