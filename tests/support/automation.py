"""A package with one pod and one probe, for the tests of checks and triggers."""

from tests.support.manifests import exec_task, instance, operator_version, plan, workload
from tests.support.scripts import script

PRIMARY = "probes.state[outputs.primary]"
SIZE = {"name": "size", "value-type": "integer", "default": 1}
WRITABLE = {"name": "writable", "ok": f"{PRIMARY} is not none and {PRIMARY}.role == 'primary'"}


def watched(plans=None, parameters=(), polled=False, **fields):
    """`mend` runs the command `mend`, and `busy` never ends."""
    probe = {"name": "state", "selector": {}, "command": ["state"], "type": "map", "timeout": "1m"}
    probe |= {"every": "1h"} if polled else {"stream": True}
    mend = plan("mend", inputs=[{"name": "member", "default": ""}])
    return operator_version(
        {"server": workload("StatefulSet")},
        {"deploy": plan("server"), "mend": mend, "busy": plan("never")} | (plans or {}),
        [SIZE, *parameters],
        [exec_task("mend", "mend", "{{ inputs.member | default('') }}", pod="db-0")],
        outputs=[{"name": "primary", "default": "db-0"}],
        probes=[probe],
        **fields,
    )


def answer(space, *rules, **state):
    """Have the probe's stream print this state from now on."""
    script(space, *rules, {"command": "state", "stdout": state, "every": "200ms"})


def install(space, polled=False, **fields):
    if polled:
        script(space, {"command": "state", "stdout": {"role": "primary"}})
    else:
        answer(space, role="primary")
    space.apply(watched(polled=polled, **fields), instance())
    return space.wait_ready()


def wait_ready_reason(space, reason):
    return space.wait_status(lambda status: status.condition("Ready").reason == reason)
