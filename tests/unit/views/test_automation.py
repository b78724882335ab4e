"""The lines about triggers, and the traits of plans."""

from kudo_py.api.instance import Instance
from kudo_py.engine.manual.sections import plan_traits
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.tasks.registry import KINDS
from kudo_py.views.automation import trigger_lines
from tests.support.manifests import instance, operator_version


def test_a_trigger_that_has_never_fired_is_listed():
    body = operator_version({})
    body["spec"] |= {"triggers": [{"name": "down"}], "recovery": {"plan": "mend"}}
    lines = trigger_lines(Instance.model_validate(instance()), ParsedVersion(body, KINDS))
    assert lines == ["down: has not fired.", "recovery: has not fired."]


def test_a_plan_shows_what_follows_its_failure():
    assert list(plan_traits({"onFailure": "rollback"})) == ["on failure rollback"]
    assert list(plan_traits({"onFailure": ["page", "dump"]})) == ["on failure page then dump"]
