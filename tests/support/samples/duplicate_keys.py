"""A pod whose `env` can name a variable twice."""

from tests.support.manifests import resource

TWICE = [{"name": "MODE", "value": "a"}, {"name": "MODE", "value": "b"}]


def pod(**container):
    return resource("Pod", "web", "v1", spec={"containers": [{"name": "main", **container}]})
