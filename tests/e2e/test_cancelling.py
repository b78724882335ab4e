"""Cancelling a run stops its Job, on real pods."""

import pytest

from tests.support.cluster import eventually
from tests.support.manifests import instance, operator_version, plan, plan_run

WITNESS = """
    apiVersion: v1
    kind: Service
    metadata: {name: witness}
    spec: {selector: {app: witness}, ports: [{port: 8080}]}
    ---
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: witness}
    spec:
      selector: {matchLabels: {app: witness}}
      template:
        metadata: {labels: {app: witness}}
        spec:
          terminationGracePeriodSeconds: 0
          containers:
            - name: main
              image: busybox:1.37
              command: [httpd, -f, -vv, -p, "8080"]
              readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
    """
# The pause is shorter than the 30 s after which a pod that ignores the signal is killed.
RESTORE = """
    {% import "kudo/v1" as kudo %}
    {% call kudo.job(user=1000) %}
    containers:
      - name: restore
        image: busybox:1.37
        command:
          - PROGRAM
          - sh
          - -c
          - |
            tell() { timeout 2 wget -O - "http://witness:8080/$1" 2>&1 | grep -q 404; }
            until tell begun; do sleep 0.2; done
            sleep 20 | cat
            tell harm
    {% endcall %}
    """


@pytest.mark.parametrize("program", ["busybox", "env"], ids=["a shell", "another program"])
def test_a_cancelled_job_does_no_more(space, program):
    def seen():
        return space.kubectl("logs", "witness-0").stdout

    def pods():
        return [name for name in space.names("Pod") if name != "witness-0"]

    templates = {"witness": WITNESS, "restore": RESTORE.replace("PROGRAM", program)}
    plans = {"deploy": plan("witness"), "restore": plan("restore")}
    space.apply(operator_version(templates, plans), instance())
    space.wait_ready()
    space.apply(plan_run("restore"))
    eventually(lambda: "/begun" in seen(), "the Job to begin")

    space.patch("PlanRun", "run", {"spec": {"cancel": True}})
    space.wait_reason("Cancelled")
    for name in pods():
        space.wait_gone("Pod", name)
    assert "/harm" not in seen()
