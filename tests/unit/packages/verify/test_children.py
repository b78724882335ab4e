"""Mistakes in a child's `instanceName` and `parametersFrom` are found before a cluster."""

import json

import pytest

from kudo_py import KudoError, render_package, verify_package
from tests.support.samples.package import PUBLISHABLE, with_parameter, with_task, write_package

FROM_SECRET = {"name": "a", "secretKeyRef": {"name": "auth", "key": "a"}}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"parametersFrom": [FROM_SECRET]}, None),
        ({"instanceName": "item"}, "each item needs a child of its own"),
        ({"instanceName": "{{ item }}_"}, '"x_" cannot name an Instance'),
        ({"parametersFrom": [{"name": "a"}]}, "needs either secretKeyRef or outputRef"),
        ({"parametersFrom": [FROM_SECRET | {"name": "{{ pw }}"}]}, 'Did you mean "params.pw"?'),
        ({"parametersFrom": [FROM_SECRET | {"name": "b"}]}, "both parameters and parametersFrom"),
    ],
)
def test_verify(tmp_path, spec, expected):
    errors = verify_package(package(tmp_path, spec)).errors
    assert [(each.line, expected in each.message) for each in errors] == [(7, True)] * bool(
        expected
    )


def test_a_name_cannot_hold_a_secret(tmp_path):
    with pytest.raises(KudoError, match="holds a secret value") as caught:
        render_package(package(tmp_path, {"instanceName": "{{ item }}_{{ params.pw }}"}))
    assert "hunter2" not in str(caught.value)


def package(folder, spec):
    spec = {"package": "a", "instanceName": "{{ item }}", "parameterFile": "child.yaml"} | spec
    edits = with_task(f"kind: KudoOperator, spec: {json.dumps(spec)}", "forEach: [x]")
    secret = with_parameter("{name: pw, secret: true, default: hunter2hunter2}")
    return write_package(
        folder, PUBLISHABLE, secret, *edits, files={"templates/child.yaml": "b: 1"}
    )
