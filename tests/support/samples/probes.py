"""A StatefulSet with probes, and a check for each state of them that a test waits for."""

from kudo_py.engine.base.canonical import digest_of
from tests.support.manifests import operator_version, workload

POLL, STREAM = {"every": "1s"}, {"stream": True}

_PROBE = {"name": "state", "selector": {"app": "{{ name }}"}, "command": ["ask"]}
_PODS = workload("StatefulSet", spec="replicas: {{ params.replicas }}")


def probed(*probes, expecting=(), parameters=(), pods=_PODS, **fields):
    """Each probe is given by how it differs from one named `state`, which runs `ask`."""
    declared = [
        {key: value for key, value in (_PROBE | each).items() if value is not None}
        for each in probes
    ]
    parameters = [{"name": "replicas", "value-type": "integer", "default": 1}, *parameters]
    fields = {"probes": declared, "checks": list(map(_check, expecting))} | fields
    return operator_version({"pods": pods}, parameters=parameters, **fields)


def wait_results(space, results, name="db"):
    """The Instance, once the probe `state` has these results, which `probed` must expect."""
    wanted = _check(results)["name"], "Passed"

    def has_passed(body):
        checks = body.get("status", {}).get("checks", ())
        return wanted in [(each["name"], each["state"]) for each in checks]

    return space.wait_for("Instance", name, has_passed)


def _check(results):
    return {"name": f"is{digest_of(results)}", "ok": f"probes.state == {results!r}"}
