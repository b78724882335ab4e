"""What `kudo diff` says of checks, triggers and the settings of plans."""

from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.preview.declaration_changes import effects_by_title
from kudo_py.tasks.registry import KINDS
from tests.support.manifests import operator_version, plan


def version(mend, **declared):
    body = operator_version({}, {"deploy": plan("done"), "mend": plan("done") | mend})
    body["spec"] |= declared
    return DesiredState(ParsedVersion(body, KINDS), None)


def changes(before, after):
    effects = (each for listed in effects_by_title(before, after).values() for each in listed)
    return {f"{each.action} {each.subject}": set(each.diff) for each in effects}


def test_changes_and_removals_are_shown():
    before = version(
        {"concurrency": "preempt", "finally": "deploy"},
        checks=[{"name": "up", "ok": True}],
        triggers=[{"name": "down", "when": False, "plan": "mend"}],
        recovery={"plan": "mend"},
    )
    after = version({"onFailure": "rollback"}, checks=[{"name": "up", "ok": False}])
    assert changes(before, before) == {}
    assert changes(before, after) == {
        'change Check "up"': {" name: up", "-ok: true", "+ok: false"},
        'delete Trigger "down"': set(),
        "delete Recovery": set(),
        'change Plan "mend"': {"-concurrency: preempt", "-finally: deploy", "+onFailure: rollback"},
    }
