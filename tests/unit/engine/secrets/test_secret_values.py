import base64
import json

import pytest

from kudo_py.api.instance import Instance
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.secrets import sealing
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.engine.spec.desired_state import Blocker, DesiredState, public_digest, resolve
from kudo_py.engine.spec.external_values import ExternalValues, retained_key
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.passwords import derive
from kudo_py.tasks.registry import KINDS
from tests.support.manifests import instance, operator_version, plan

SECRET = 'Hunter<2>"é" and more\nsecond line'
FROM_SECRET = {"name": "p", "secretKeyRef": {"name": "login", "key": "p"}}


def resolved(declared, sources=(), external_values=None, status=None, **parameters):
    body = instance(**parameters)
    body["spec"]["parametersFrom"] = list(sources)
    version = operator_version(
        plans={"deploy": plan("done")}, parameters=[{"name": "p", **declared}]
    )
    wanted = Instance.model_validate(body).replace(status=status or InstanceStatus())
    return resolve(wanted, ParsedVersion(version, KINDS), external_values)


@pytest.mark.parametrize(
    "quoted",
    [
        SECRET,
        SECRET.lower(),
        SECRET[:12],
        "second line",
        json.dumps(SECRET)[1:-1],
        json.dumps(SECRET, ensure_ascii=False)[1:-1]
        .replace("<", "\\u003c")
        .replace(">", "\\u003e"),
        base64.b64encode(SECRET.encode()).decode(),
        derive(SECRET, "app"),
        base64.b64encode(derive(SECRET, "app").encode()).decode().rstrip("="),
    ],
)
def test_a_value_is_found_however_it_is_quoted(quoted):
    assert Redactor([SECRET]).redact(f"bad: ({quoted}).") == "bad: ([redacted])."


def test_redacting_twice_changes_nothing():
    redactor = Redactor(["redact", "ab"])
    assert redactor.redact(redactor.redact("redact ab about")) == "[redacted] [redacted] about"


def test_a_name_may_hold_what_is_public_anyway():
    redactor = Redactor(["postgres", "hunter2"], public=lambda: "image: postgres")
    assert not redactor.holds_secret("db-postgres")
    assert redactor.holds_secret([{"name": "db-HUNTER2"}])


@pytest.mark.parametrize("kind", ["string", "integer", "number", "boolean", "array", "map"])
@pytest.mark.parametrize("given", ["{hunter2: [", {"hunter2": 1}, ["hunter2"]])
def test_a_complaint_never_quotes_a_secret(kind, given):
    declared = {"value-type": kind, "enum": ["1"] if kind == "string" else []}
    for result in (
        resolved(declared | {"secret": True}, p=given),
        resolved(declared, [FROM_SECRET], ExternalValues({"p": given})),
    ):
        fits = isinstance(given, {"array": list, "map": dict}.get(kind, ()))
        assert isinstance(result, DesiredState) if fits else "hunter" not in result.message


def test_the_digest_depends_on_the_key_and_its_public_part_on_no_secret():
    digests = {
        resolved({"secret": True}, external_values=ExternalValues(key=key), p=value).revision.digest
        for key in (b"a", b"b")
        for value in ("one", "two")
    }
    assert len(digests) == 4
    assert set(map(public_digest, digests)) == {resolved({"secret": True}, p="x").revision.digest}


def test_those_without_the_values_refuse_nothing():
    declared = {"required": True, "immutable": True, "value-type": "integer", "secret": True}
    target = resolved(declared, [FROM_SECRET], ExternalValues({"p": "987654321"}, b"key"))
    status = InstanceStatus(
        completed=target.revision, immutable_parameters=target.immutable_parameters
    )
    stored, values = sealing.sealed(status, b"key")
    assert "987654321" not in json.dumps(stored.to_json())
    assert sealing.unsealed(stored, values) == status
    assert resolved(declared, [FROM_SECRET], status=stored).unread == {"p"}
    assert isinstance(resolved(declared, status=stored, p=987654321), DesiredState)
    assert isinstance(resolved(declared, status=status, p=1), Blocker)
    assert isinstance(resolved({"required": True, "generate": True}), DesiredState)


@pytest.mark.parametrize(
    ("sources", "problem"),
    [
        ([FROM_SECRET, FROM_SECRET], "2 times"),
        ([{"name": "p"}], "exactly one"),
        ([FROM_SECRET | {"name": "q"}], 'no parameter "q"'),
        ([{"name": "p", "secretKeyRef": {"name": "a/b", "key": "p"}}], "in this namespace"),
        ([{"name": "p", "outputRef": {"instance": "db", "name": "p"}}], "itself"),
    ],
)
def test_a_bad_source_is_refused(sources, problem):
    assert problem in resolved({}, sources).message


def test_only_a_string_can_be_generated():
    assert "only as a string" in resolved({"generate": True, "value-type": "integer"}).message


def test_kept_keys_are_readable_and_distinct():
    assert retained_key("ADMIN_password") == "ADMIN_password"
    assert len({retained_key(name) for name in ("a b", "a/b", "a_b")}) == 3
