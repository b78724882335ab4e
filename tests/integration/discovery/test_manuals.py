"""`man`, `explain`, `functions` and `configurables`, as the server and as the commands ask them."""

import json
import time

import pytest

from kudo_py.cli import main
from kudo_py.discovery.query import RouteError, RouteQuery
from kudo_py.discovery.reader import Reader
from kudo_py.discovery.routes import ROUTES
from tests.support.cluster import PATIENCE
from tests.support.manifests import config_map, instance, operator_version, plan, resource
from tests.support.samples.typed import CRD, apply, typed, version_for, wait_ready, wait_verdict

USAGE, CONSTANTS, SPEC, COMPOSITION = (
    f"platform-as-code/{each}" for each in ("usage", "constants", "openapispec", "composition")
)
SIZE = {"name": "size", "value-type": "integer", "default": 1, "description": "How many."}
KEY = {"name": "key", "secret": True, "default": "hunter2"}
ROOM = {"type": "object", "properties": {"seats": {"type": "integer", "description": "Chairs."}}}
FIELDS = {
    "title": {"type": "string", "description": "What it is called."},
    "rooms": {"type": "array", "items": ROOM},
    "halls": {"type": "object", "additionalProperties": ROOM},
    "log.level": {"type": "string", "default": "info"},
}


class Asker:
    def __init__(self, space, client=None, rights=None):
        self._space, self._client, self._rights = space, client or space.cluster.client, rights

    def __call__(self, route, kind, **more):
        question = RouteQuery({"kind": kind, "namespace": self._space.name} | more)
        return self._space.cluster.run(ROUTES[route](Reader(self._client, self._rights), question))

    def refusal(self, route, kind, **more):
        with pytest.raises(RouteError) as caught:
            self(route, kind, **more)
        return f"{caught.value.code} {caught.value}"

    def once_served(self, route, kind):
        """Discovery and OpenAPI take a moment to follow a CRD, and have no watch."""
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                return self(route, kind)
            except RouteError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)


@pytest.fixture
def ask(space):
    return Asker(space)


@pytest.fixture
def ask_for_a_stranger(space):
    """As the server does, with rights of its own."""

    async def none(*_access):
        return False

    return Asker(space, rights=none)


@pytest.fixture
def ask_as_a_stranger(space):
    """As a command does."""
    return Asker(space, space.cluster.client.acting_as("stranger"))


@pytest.fixture
def kudo(space, capsys):
    def run(line, code=0):
        with pytest.raises(SystemExit) as caught:
            main([*line.split(), "-n", space.name, "--kubeconfig", str(space.cluster.kubeconfig)])
        said = "".join(capsys.readouterr())
        assert (caught.value.code or 0) == code, said
        return said

    return run


def define(space, kind, spec=None):
    """Returns the name of a CRD that is not ours."""
    spec = spec or {"type": "object", "required": ["title"], "properties": FIELDS}
    schema = {"type": "object", "description": "A place to learn.", "properties": {"spec": spec}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    spec = {"group": "manuals.test", "scope": "Namespaced", "names": names, "versions": [version]}
    name = f"{names['plural']}.manuals.test"
    space.apply(resource(CRD, name, "apiextensions.k8s.io/v1", spec=spec))
    Asker(space).once_served("explain", kind)
    return name


def names(entries):
    return [each["name"] for each in entries]


def test_a_crd_with_no_annotations_has_its_schema(space, ask, ask_as_a_stranger, kudo):
    define(space, "School")
    ask_as_a_stranger.once_served("explain", "School.spec.title")
    for asker in (ask, ask_as_a_stranger):
        page = asker("man", "schools")
        assert page.startswith("NAME\n====\nSchool (manuals.test/v1)\n    A place to learn.\n")
        assert "\nImplementation Constants\n" in page
        assert "  title (string, required)\n      What it is called.\n" in page
        assert ("You may not get Custom" in page) == (asker is ask_as_a_stranger)
        for path in ("spec.rooms.seats", "spec.halls.seats", "SchoolSpec.rooms.seats"):
            assert asker("explain", f"School.{path}") == ROOM["properties"]["seats"]
        assert asker("explain", "School.spec.log.level") == FIELDS["log.level"]
        assert names(asker("configurables", "School")) == sorted(FIELDS)
        assert asker("functions", "School") == []

    misspelt = '404 School.spec.rooms has no field "seets". Did you mean "seats"?'
    assert ask.refusal("explain", "School.spec.rooms.seets") == misspelt
    assert "You may not get Custom" in ask_as_a_stranger.refusal("explain", "School.Teacher")
    assert ask.refusal("explain", "School..spec").startswith("400 Give a kind")
    for route in ("man", "explain", "functions", "configurables"):
        assert ask.refusal(route, "").startswith('400 The parameter "kind" is missing')
        assert ask.refusal(route, "Schol").endswith('Did you mean "School"?')

    assert kudo("man School") == ask("man", "School")
    assert json.loads(kudo("explain School.spec.rooms -o json")) == FIELDS["rooms"]
    assert kudo("explain School.spec.rooms").endswith("Fields:\n  seats (integer)\n      Chairs.\n")
    assert "image (string)" in kudo("explain deploy.spec.template.spec.containers")
    assert "add --only" in kudo("man School -o json", code=255)


def test_annotations_lead_to_config_maps(space, ask, ask_for_a_stranger, ask_as_a_stranger, kudo):
    crd, place = define(space, "College"), f"{space.name}.docs.v1"
    plugin = {"properties": {"id": {"type": "string"}}}
    spec = {"properties": {"plugins": {"items": {"$ref": "#/definitions/typedir.Plugin"}}}}
    types = {"typedir.CollegeSpec": spec, "typedir.Plugin": plugin}
    data = {
        "usage.md": "\ufeffEnrol.\r\n\x1b[2JThen\x9b learn.\r\n",
        "constants": "Port 80.",
        "api.json": "\ufeff" + json.dumps({"definitions": types}, indent="\t"),
        "broken": '{"definitions": [',
    }
    space.apply(resource("ConfigMap", "docs.v1", "v1", data=data, binaryData={"utf16": "//4="}))
    for annotation, key in ((USAGE, "usage.md"), (CONSTANTS, "constants"), (SPEC, "api.json")):
        space.annotate(CRD, crd, annotation, f"{place}.{key}")

    page = ask("man", "College")
    assert page.endswith(
        "=\nPort 80.\n\nUsage Guidelines\n================\nEnrol.\n\\x1b[2JThen\\x9b learn.\n"
    )
    assert ask("explain", "College.CollegeSpec") == spec
    assert ask("explain", "College.CollegeSpec.Plugin") == plugin
    assert "id (string)" in kudo("explain College.CollegeSpec.plugins")
    assert 'Did you mean "Plugin"?' in ask.refusal("explain", "College.Plugn")

    def told(asker, annotation, value):
        space.annotate(CRD, crd, annotation, value)
        said = asker.refusal("explain" if annotation == SPEC else "man", "College")
        assert f"{crd} has {annotation}" in said
        return said

    for annotation, value, code, words in (
        (USAGE, "no\x9bdots", 422, 'no\\x9bdots", which is malformed'),
        (USAGE, "absent.key", 404, "there is no ConfigMap default/absent."),
        (USAGE, f"{place}.usage", 404, 'has no key "usage". Did you mean "usage.md"?'),
        (USAGE, f"{place}.utf16", 422, "Save it as UTF-8"),
        (SPEC, f"{place}.broken", 422, "neither JSON nor YAML"),
        (SPEC, f"{place}.constants", 422, 'has no "definitions"'),
    ):
        said = told(ask, annotation, value)
        assert said.startswith(str(code))
        assert words in said

    # A stranger cannot tell a key that exists from one that does not, nor from no ConfigMap.
    hidden = told(ask_for_a_stranger, SPEC, f"{place}.api.json")
    assert hidden.startswith("403")
    assert told(ask_for_a_stranger, SPEC, f"{place}.apx.json") == hidden.replace(".api", ".apx")
    absent = f"{space.name}.docs.v2.api.json"
    assert told(ask_for_a_stranger, SPEC, absent) == hidden.replace("v1", "v2")
    assert ask_for_a_stranger("explain", "College.spec.title") == FIELDS["title"]
    assert '"title"?' in ask_for_a_stranger.refusal("explain", "College.spec.titel")

    space.annotate(CRD, crd, USAGE, f"{place}.usage.md")
    assert ask_for_a_stranger.refusal("man", "College").startswith("403")
    label = {"metadata": {"labels": {"platform-as-code/documentation": "true"}}}
    space.patch("ConfigMap", "docs.v1", label)
    assert ask_for_a_stranger("man", "College") == page
    assert "Enrol" not in ask_as_a_stranger("man", "College")


def test_a_crd_may_leave_its_fields_to_the_annotation(space, ask, ask_for_a_stranger, kudo):
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    crd = define(space, "Academy", anything)
    spec = {"required": ["title"], "properties": {"title": FIELDS["title"]}}
    data = {"api": json.dumps({"definitions": {"typedir.AcademySpec": spec}})}
    space.apply(resource("ConfigMap", "docs", "v1", data=data))
    space.annotate(CRD, crd, SPEC, f"{space.name}.docs.api")

    assert ask("configurables", "Academy") == [
        {"name": "title", "required": True} | FIELDS["title"]
    ]
    assert "Fields, in spec:\n  title (string, required)" in ask("man", "Academy")
    assert ask("explain", "Academy.spec.title") == FIELDS["title"]
    assert kudo("explain Academy.spec").startswith("Academy.spec (map)\n\nFields:\n  title")
    assert ask_for_a_stranger("explain", "Academy.spec") == anything
    assert ask_for_a_stranger.refusal("configurables", "Academy").startswith("403")


def test_an_instance_has_the_manual_of_its_version(space, ask, ask_for_a_stranger, kudo):
    plans = {"deploy": plan("done"), "grow": plan("done", description="Add some.", inputs=[SIZE])}
    outputs = [{"name": "host", "description": "Where it is.", "value": "x"}]
    version = operator_version(parameters=[SIZE, KEY], plans=plans, outputs=outputs, usage="Go.")
    operator = resource("Operator", "app", spec={"description": "An application."})
    space.apply(operator, version, instance(key="hunter2"))

    page = kudo("man Instance --group kudo.dev --instance db")
    for words in ("An application.", "host\n      Where it is.", "=\nGo.\n", "Add some."):
        assert words in page
    assert "size (integer, default 1, a change runs deploy)\n      How many." in page
    ours = {"group": "kudo.dev"}
    assert ask("man", "Instance", operatorVersion="app-1", **ours) == page
    lists = [
        kudo(f"man Instance --group kudo.dev --instance db --only {each} -o json")
        for each in ("functions", "configurables")
    ]
    assert [names(json.loads(each)) for each in lists] == [["deploy", "grow"], ["size", "key"]]
    fields = ask("explain", "Instance.spec.parameters", instance="db", **ours)["properties"]
    assert fields["size"] == {"type": "integer", "default": 1, "description": "How many."}
    assert "hunter2" not in page + str(lists) + str(fields)

    for code, words, asked in (
        (400, "Say which", {}),
        (400, "not both", {"instance": "db", "operatorVersion": "app-1"}),
        (400, "cannot name a namespace", {"instance": "db", "namespace": "a/b"}),
        (404, 'Did you mean "db"?', {"instance": "dbb"}),
        (404, 'no OperatorVersion "../x"', {"operatorVersion": "../x"}),
    ):
        said = ask.refusal("man", "Instance", **asked, **ours)
        assert said.startswith(str(code))
        assert words in said

    async def only_instances(_verb, kind, _namespace, _name):
        return kind.name == "Instance"

    for asker, kind in (
        (ask_for_a_stranger, "Instance"),
        (Asker(space, rights=only_instances), "OperatorVersion"),
    ):
        said = asker.refusal("functions", "Instance", instance="db", **ours)
        assert said.startswith(f"403 You may not get {kind} ")


def test_a_typed_kind_publishes_its_newest_manual(space, ask, ask_for_a_stranger):
    crd, manual = "atlases.operators.kudo.dev", "kudo-manual-atlases"

    def version(number):
        fields = {"templates": {"c": config_map()}, "parameters": [SIZE, KEY]}
        return version_for("Atlas", number, usage=f"Edition {number}.", **fields)

    def published(words):
        return space.wait_for("ConfigMap", manual, lambda got: words in got["data"]["usage"])

    def annotations(holds):
        body = space.wait_for(CRD, crd, lambda got: holds(got["metadata"]["annotations"]))
        return body["metadata"]["annotations"]

    space.apply(resource("ConfigMap", manual, "v1", data={"usage": "Mine."}), version("1"))
    wait_verdict(space, "atlas-1")
    assert USAGE not in annotations(lambda notes: COMPOSITION in notes)
    assert space.get("ConfigMap", manual)["data"] == {"usage": "Mine."}
    space.delete("ConfigMap", manual)
    notes = annotations(lambda notes: USAGE in notes)
    assert notes[COMPOSITION] == "ConfigMap, Instance"
    apply(space, typed("Atlas"))
    wait_ready(space, "Atlas")
    space.apply(version("2"))
    wait_verdict(space, "atlas-2")

    data = published("Edition 2.")["data"]
    assert {notes[each] for each in (USAGE, CONSTANTS, SPEC)} == {
        f"{space.name}.{manual}.{key}" for key in data
    }
    assert "hunter2" not in json.dumps(data)
    types = json.loads(data["openapispec"])["definitions"]
    assert types["typedir.AtlasSpec"] == ask("explain", "Atlas.AtlasSpec")
    page = ask("man", "Atlas")
    assert "Edition 2." in page
    assert ask_for_a_stranger("man", "Atlas").partition("Impl")[2] == page.partition("Impl")[2]
    assert names(ask_for_a_stranger("configurables", "Atlas")) == ["key", "size"]
    assert "that you may list" in ask_for_a_stranger.refusal("functions", "Atlas")
    for older in ({"instance": "db"}, {"operatorVersion": "atlas-1"}):
        assert "Edition 1." in ask("man", "Atlas", **older)
        assert ask("explain", "Atlas.spec.size", **older)["description"] == "How many."
        assert "you may" in ask_for_a_stranger.refusal("man", "Atlas", **older).lower()
    assert "Did you mean" in ask.refusal("man", "Atlas", operatorVersion="atlas-3")

    space.patch("ConfigMap", manual, {"data": {"usage": "Scribbles."}})
    published("Edition 2.")
    space.delete("OperatorVersion", "atlas-2")
    published("Edition 1.")
    space.delete("OperatorVersion", "atlas-1")
    annotations(lambda notes: not notes.keys() & {USAGE, CONSTANTS, SPEC, COMPOSITION})
