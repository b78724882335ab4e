"""A whole failover in `kudo test`, from a stream's failing line to the new primary's."""

import textwrap

from tests.support.samples import kuttl
from tests.support.samples.exec_tasks import pod
from tests.support.samples.kuttl import command_assert, command_script

OPERATOR = """
apiVersion: kudo.dev/v1beta1
name: pair
operatorVersion: 1.0.0
templateEngine: jinja
probes:
  - {name: role, selector: {app: db}, command: [role], stream: true}
checks:
  - {name: writable, ok: "'primary' in probes.role.values()", message: No member takes writes.}
triggers:
  - {name: primary-lost, when: not checks.writable, plan: failover}
tasks:
  - {name: members, kind: Apply, spec: {resources: [members.yaml]}}
  - {name: promote, kind: Exec, spec: {pod: db-1, command: [promote]}}
plans:
  deploy: {phases: [{name: main, steps: [{name: members, tasks: [members]}]}]}
  failover: {phases: [{name: main, steps: [{name: promote, tasks: [promote]}]}]}
"""
ROLES = command_script(
    "{command: role, pod: db-0, stdout: primary, every: 1s}",
    "{command: role, after: promote, stdout: primary, every: 1s}",
    "{command: role, stdout: standby, every: 1s}",
)
OUTAGE = command_script("{pod: db-0, unreachable: refused}").replace("script}", "outage}")
FAILED_OVER = "{apiVersion: kudo.dev/v1beta1, kind: PlanRun, status: {status: COMPLETE}}"
INSTALL = kuttl.script("kubectl kudo install ../../pair --instance db -n $NAMESPACE --wait")
READY = kuttl.script("kubectl wait -n $NAMESPACE instance/db --for=condition=Ready --timeout=100s")


def test_a_failover_needs_no_container(cluster, tmp_path):
    promoted = command_assert("{command: promote, times: 1}", "{command: promote, pod: db-1}")
    steps = {
        "00-install.yaml": f"{ROLES}---\n{INSTALL}",
        "00-assert.yaml": command_assert(
            "{command: role, times: 2}", "{command: promote, times: 0}"
        ),
        "01-outage.yaml": OUTAGE,
        "01-assert.yaml": FAILED_OVER,
        "02-wait.yaml": READY,
        "02-assert.yaml": promoted,
    }
    files = {f"cases/failover/{name}": text for name, text in steps.items()} | {
        "kudo-test.yaml": kuttl.suite("timeout: 120"),
        "pair/operator.yaml": OPERATOR,
        "pair/params.yaml": "apiVersion: kudo.dev/v1beta1\nparameters: []",
        "pair/templates/members.yaml": "---".join(textwrap.dedent(pod(f"db-{n}")) for n in "01"),
    }
    done = kuttl.run(kuttl.write(tmp_path, files), **kuttl.on(cluster))
    assert done.verdicts == {"failover": "PASS"}
