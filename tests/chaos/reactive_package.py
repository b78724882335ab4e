"""The third operator, which reacts to its application, and the script that plays that application.

It is `plain` with three members to probe. Version 1 streams their role and polls the lag, and
version 2 does the opposite. The trigger has no `for` and takes no result for a lost primary, so
that anything which the controller wrongly holds against a pod makes it fire.
"""

from tests.chaos import packages
from tests.chaos.packages import MARK_TEMPLATE, PLANS, REACTIVE, VERSIONS
from tests.support.manifests import exec_task, phase, plan, step
from tests.support.scripts import command_script

MEMBERS, QUORUM = 3, 2
MUTE_MEMBER = MEMBERS - 1
"""It never tells its position."""
PROBES = ("role", "lag")
LAG_CHECK = "level"
HOLDS = {"deploy": "soak", "snapshot": "upload", "switch": "drain", "settle": "steady"}
"""The command in each plan that the script can keep running, until a failover interrupts it."""

_FIRST_MEMBER = "{{ name }}-member-0"


def operator_versions():
    return [_operator_version(version) for version in VERSIONS]


def application(name, *, incident="", lags=False, held=""):
    """The script of an Instance's members. In an `incident`, they give its name as a position."""
    role, lag = "down" if incident else "up", "behind" if lags else "level"
    rules = [
        {"command": "role --stream", "stdout": role, "every": "500ms"},
        {"command": "lag --stream", "stdout": lag, "every": "500ms"},
        {"command": "role --once", "stdout": role},
        {"command": "lag --once", "stdout": lag},
        {"command": "confirm ", "stdout": role},
        {"command": "survey ", "pod": f"{name}-member-{MUTE_MEMBER}", "exitCode": 1},
        {"command": "survey ", "stdout": incident, "delay": "300ms"},
        *([{"command": f"{held} ", "hang": True}] if held else []),
    ]
    return command_script(*({"pod": f"{name}-member-*"} | each for each in rules), name=name)


def _operator_version(version):
    objects = {
        "members": [_members()],
        "catalog": [packages.config_map("catalog")],
        "elect": [packages.config_map("elect")],
        "settled": [packages.config_map("settled")],
        "promote": [packages.config_map("promote", answers="{{ outputs.positions | to_json }}")],
    }
    made = packages.operator_version_of(REACTIVE, version, objects)
    spec = made["spec"]
    spec["tasks"] += [
        *(_command(each) for each in HOLDS.values() if each != "steady"),
        _command("steady", "{{ inputs.ticket }}"),
        _command("survey", pod="{{ name }}-member-{{ item }}", output="positions"),
        _command("confirm", until="result == 'up'", every="500ms"),
    ]
    spec["plans"] |= _plans()
    spec["outputs"].append({"name": "positions"})
    spec["probes"] = [
        _probe("role", version == "1", selector={"app": "{{ name }}-member"}),
        _probe("lag", version != "1", pod=_FIRST_MEMBER),
    ]
    spec["checks"] = [
        {"name": "writable", "ok": "'up' in probes.role.values()"},
        {"name": LAG_CHECK, "ok": "probes.lag[name ~ '-member-0'] == 'level'"},
    ]
    trigger = {"name": "lost", "when": "not checks.writable", "plan": "failover"}
    spec["triggers"] = [trigger | {"cooldown": "1s", "limit": 100}]
    return made


def _plans():
    *early, last = PLANS["deploy"]
    inputs = [{"name": "ticket"}]
    # With retries, since a command that a fault keeps from starting fails its item.
    survey = step("survey", forEach=list(range(MEMBERS)), need=QUORUM, retries=5)
    phases = [phase("ask", survey, strategy="parallel"), phase("act", *PLANS["failover"][1:])]
    return {
        "deploy": plan("delete-legacy", "members", *early, HOLDS["deploy"], last),
        "snapshot": plan(*PLANS["snapshot"], concurrency="shared"),
        "switch": plan(*PLANS["switch"], inputs=inputs, **{"finally": "settle"}),
        "settle": plan(*PLANS["settle"], inputs=inputs),
        "failover": {"phases": phases, "concurrency": "preempt"},
    }


def _command(name, *arguments, pod=_FIRST_MEMBER, **spec):
    return exec_task(name, name, MARK_TEMPLATE, *arguments, pod=pod, idempotent=True, **spec)


def _probe(name, is_stream, **where):
    how = {"stream": True} if is_stream else {"every": "2s"}
    command = [name, "--stream" if is_stream else "--once"]
    return {"name": name, "command": command, "timeout": "1m", **how, **where}


def _members():
    """No update restarts them, so only an incident gives the trigger a reason to fire."""
    template = packages.pod("member", "Always")
    template["spec"]["containers"][0]["image"] = "member:1"
    spec = {
        "replicas": MEMBERS,
        "podManagementPolicy": "Parallel",
        "updateStrategy": {"type": "OnDelete"},  # An upgrade changes their annotations.
        "selector": {"matchLabels": template["metadata"]["labels"]},
        "template": template,
    }
    metadata = {"name": "{{ name }}-member"}
    return {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": metadata, "spec": spec}
