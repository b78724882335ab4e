"""The plans that follow an upgrade."""

import pytest

from kudo_py.api.instance import Instance
from kudo_py.api.runs import Attempt, Cause
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.scheduling.plan_selection import attempt_for
from kudo_py.engine.spec.desired_state import resolve
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.tasks.registry import KINDS
from tests.support.manifests import instance, operator_version, plan

PLANS = ("deploy", "update", "upgrade", "finalize")
FORMAT = {"name": "format", "default": "1", "trigger": "finalize"}
PLAIN = {"name": "plain", "default": "1"}


def target(version, values, parameters, engine, plans=PLANS):
    plans = {name: plan("done") for name in plans}
    body = operator_version({}, plans, parameters, version=version, engine=engine)
    return resolve(
        Instance.model_validate(instance(version=version, **values)), ParsedVersion(body, KINDS)
    )


def plans_of_upgrade(values, parameters=(FORMAT, PLAIN), unsettled=(), engine="jinja", **more):
    status = InstanceStatus(
        completed=target("1", {}, (FORMAT, PLAIN), engine).revision,
        attempted=Attempt(digest="stuck", cause=Cause.UPDATE, unsettled=unsettled),
    )
    return attempt_for(status, target("2", values, parameters, engine, **more)).remaining


@pytest.mark.parametrize(
    "change",
    [
        {"values": {"format": "2", "plain": "2"}},
        {"values": {}, "parameters": [FORMAT | {"default": "2"}]},
        {"values": {"new": "2"}, "parameters": [FORMAT | {"name": "new"}]},
        {"values": {}, "unsettled": ("finalize", "update")},
    ],
    ids=["a value", "a default", "a value for a new parameter", "a trigger that was cut short"],
)
def test_a_trigger_follows_the_upgrade_except_in_a_kudo_package(change):
    assert plans_of_upgrade(**change) == ("upgrade", "finalize")
    assert plans_of_upgrade(**change, engine="go") == ("upgrade",)


@pytest.mark.parametrize(
    "change",
    [
        {"values": {"format": "1", "plain": "2"}},
        {"values": {}, "parameters": [FORMAT | {"name": "new"}]},
        {"values": {}, "parameters": [PLAIN], "unsettled": ("finalize",), "plans": PLANS[:3]},
    ],
    ids=["no trigger", "the default of a new parameter", "a plan that the version has dropped"],
)
def test_the_upgrade_runs_alone(change):
    assert plans_of_upgrade(**change) == ("upgrade",)
