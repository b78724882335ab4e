"""A chart's passwords are secret, however they are given."""

import pytest

from kudo_py.api.instance import Instance
from kudo_py.api.status import InstanceStatus
from kudo_py.cli.commands.rollback import revisions
from kudo_py.engine.spec.desired_state import resolve
from kudo_py.packages import load_package
from tests.support.manifests import resource
from tests.support.samples.charts import write_chart

VALUES = "auth: {user: ada, password: changeme, token: 'false'}"
GIVEN = {"user": "bob", "password": "hunter2"}


@pytest.fixture
def package(imported, tmp_path):
    return imported(write_chart(tmp_path / "chart", "a: b", {"values.yaml": VALUES}))


@pytest.fixture
def parsed_version(package):
    return load_package(package).parsed_version("default")


def written(parsed_version, auth, completed=None, **more):
    spec = {"operatorVersion": {"name": parsed_version.name}, "parameters": {"auth": auth} | more}
    body = resource("Instance", "db", spec=spec)
    body["metadata"]["namespace"] = "default"
    return Instance.model_validate(body).replace(status=InstanceStatus(completed=completed))


def revision_of(parsed_version, *arguments, **more):
    return resolve(written(parsed_version, *arguments, **more), parsed_version).revision


def test_a_password_that_has_a_default_is_secret(parsed_version):
    assert [each.name for each in parsed_version.spec.parameters if each.secret] == [
        "auth.password"
    ]


def test_a_password_inside_a_map_of_an_instance_is_secret(parsed_version):
    revision = revision_of(parsed_version, GIVEN)
    assert revision.parameters["auth.password"] == "hunter2"
    assert "hunter2" not in str(revision.parameters["auth"])
    assert revision_of(parsed_version, GIVEN, revision) == revision
    both = revision_of(parsed_version, GIVEN, **{"auth.password": "own"})
    assert both.parameters["auth.password"] == "own" and "hunter2" not in str(both)


def test_a_password_that_status_already_shows_runs_no_plan(parsed_version):
    installed = revision_of(parsed_version, {"user": "bob"})
    values = installed.parameters | {"auth": installed.parameters["auth"] | GIVEN}
    installed = installed.replace(parameters=values)
    assert revision_of(parsed_version, GIVEN, installed).parameters == values
    rotated = revision_of(parsed_version, GIVEN | {"password": "next"}, installed)
    assert rotated.parameters["auth.password"] == "next"


def test_a_template_that_reads_the_password_in_the_map_still_finds_it(package):
    (package / "templates").mkdir(exist_ok=True)
    (package / "templates/own.yaml").write_text("password: {{ params.auth.password }}")
    parsed_version = load_package(package).parsed_version("default")
    assert revision_of(parsed_version, GIVEN).parameters["auth"]["password"] == "hunter2"


def test_a_rollback_keeps_a_password_that_is_inside_a_map(parsed_version):
    earlier, instance = (
        revision_of(parsed_version, GIVEN),
        written(parsed_version, GIVEN | {"user": "eve"}),
    )
    alone = revisions.parameters_to_preserve(instance, earlier, parsed_version)
    parameters = revisions.spec_for(instance, earlier, parsed_version, alone).parameters
    assert (parameters["auth"]["user"], parameters["auth.password"]) == ("bob", "hunter2")
