"""Secret values that are too large, and those that a filter has encoded."""

from tests.support.manifests import config_map, operator_version, resource
from tests.support.samples.secret_values import VALUES, data, reading, secret

KIB = 1024


def test_values_from_secrets_are_refused_by_their_size_together(space):
    parameters = [{"name": "a"}, {"name": "b"}]
    version = operator_version({"config": config_map()}, parameters=parameters)
    space.create(secret(a="x" * 700 * KIB, b=""))
    space.apply(version, reading("a", "b"))
    space.wait_message('With "a" from parametersFrom, the parameters are over the limit of 384')

    space.delete("Secret", "login")
    space.create(secret(a="x" * 300 * KIB, b="y" * 300 * KIB))
    space.wait_message('With "b" from parametersFrom')
    assert data(space, VALUES).keys() == {"key"}

    space.delete("Secret", "login")
    space.create(resource("Secret", "login", "v1", stringData={"a": "x" * 300 * KIB, "b": "y"}))
    space.wait_status(lambda status: status.run)
    space.wait_ready()


def test_a_password_in_a_url_is_no_output(space):
    version = operator_version({"config": config_map()}, parameters=[{"name": "password"}])
    version["spec"]["outputs"] = [{"name": "url", "value": "{{ params.password | urlencode }}"}]
    space.apply(secret(password="zq/x+j=kv"), version, reading("password"))
    space.wait_message("holds the value of a secret parameter")
    assert "zq/x" not in str(space.get("Instance", "db"))
