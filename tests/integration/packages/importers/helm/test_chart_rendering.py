"""What an imported chart renders, beside the real helm."""

import pytest

from kudo_py import kyaml
from kudo_py.api import well_known
from kudo_py.api.status import InstanceStatus
from kudo_py.cli.arguments import changes
from kudo_py.engine.spec.external_values import placeholder_value
from kudo_py.packages import load_package
from kudo_py.packages.values.parameters import read_parameter_files
from tests.support.samples.charts import EXAMPLE, HEADING, SHOP, helm, write_chart
from tests.support.samples.package import write_flavour

OURS = (well_known.HERITAGE, "kudo.dev/")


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
    parsed_version = load_package(imported(SHOP)).parsed_version("default")
    given = {"image.tag": "2", "jobs.a\\.b.weight": "3", "note": "[1]"}
    instance, _ = changes.prepare_install("it", parsed_version, given)
    given = {"image.repository": "store", "resources": "null"}
    instance, target = changes.prepare_update(instance, parsed_version, given, ["image.tag"])
    assert instance.spec.parameters == {
        "image": {"repository": "store"},
        "jobs": {"a.b": {"weight": 3}},
        "note": [1],
        "resources": "null",
    }
    assert target.revision.parameters["image"] == {"repository": "store", "tag": "1"}


def test_a_flag_for_an_empty_map_is_read_as_yaml(imported):
    parsed_version = load_package(imported(SHOP)).parsed_version("default")
    instance, _ = changes.prepare_install("it", parsed_version, {"jobs": "a: {weight: 1}"})
    assert instance.spec.parameters == {"jobs": {"a": {"weight": 1}}}


def test_a_password_inside_a_map_goes_to_its_secret_parameter(imported, tmp_path):
    parsed_version = load_package(imported(SHOP)).parsed_version("default")
    instance, _ = changes.prepare_install("it", parsed_version, {"auth.password": "old"})
    (values := tmp_path / "values.yaml").write_text("auth: {password: new, user: ada}")
    given = read_parameter_files([values])
    instance, _ = changes.prepare_update(instance, parsed_version, given, [])
    assert instance.spec.parameters == {"auth": {"user": "ada"}, "auth.password": "new"}
    instance, _ = changes.prepare_update(
        instance, parsed_version, given | {"auth.password": "flag"}, []
    )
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


def test_a_password_from_a_secret_does_not_look_absent_in_a_preflight(imported):
    parsed_version = load_package(imported(SHOP)).parsed_version("default")
    assert placeholder_value(parsed_version, "auth.password", InstanceStatus())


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
