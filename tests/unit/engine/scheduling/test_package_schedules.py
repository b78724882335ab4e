"""A package's schedules, what an Instance can change in them, and when one is overdue."""

from datetime import datetime

import pytest

from kudo_py.api import well_known
from kudo_py.api.automation import Schedule
from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.engine.scheduling import schedules
from kudo_py.engine.spec import validation
from kudo_py.engine.spec.declarations.schedules import problems
from kudo_py.engine.spec.desired_state import resolve
from kudo_py.engine.spec.external_values import ExternalValues
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.tasks.registry import KINDS
from tests.support.manifests import instance, operator_version, plan

INPUTS = [{"name": "copies", "value-type": "integer", "default": 1}, {"name": "to", "default": ""}]
PLANS = {"deploy": plan("done"), "backup": plan("done", inputs=INPUTS), "verify": plan("done")}
PARAMETERS = [
    {"name": "when", "default": "0 3 * * *"},
    {"name": "time-zone", "default": ""},
    {"name": "size", "value-type": "integer", "default": 1},
    {"name": "password", "secret": True, "default": ""},
]
NIGHTLY = {
    "name": "nightly",
    "plan": "backup",
    "cron": "{{ params.when }}",
    "timeZone": "{{params['time-zone']}}",
    "inputs": {"copies": 2},
    "keep": 3,
}
WEEKLY = {"name": "weekly", "plan": "verify", "cron": "@weekly", "suspend": True}


def at(text):
    return datetime.fromisoformat(f"2027-{text}Z")


def version(*declared, engine="jinja"):
    body = operator_version(plans=PLANS, engine=engine)
    body["spec"] |= {"parameters": PARAMETERS, "schedules": declared}
    return ParsedVersion(body, KINDS)


VERSION = version(NIGHTLY, WEEKLY)


def instance_with(**spec):
    body = instance()
    body["spec"] |= spec
    return Instance.model_validate(body)


class Installed:
    """An Instance that was installed on Friday 1 January, and is reconciled on demand."""

    def __init__(self, *own, **parameters):
        subject = instance_with(schedules=own, parameters=parameters)
        self.running = self.desired = resolve(subject, VERSION)
        status = subject.status.replace(completed=self.running.revision)
        self.instance = subject.replace(status=status)
        self.reconcile("01-01T00:00")

    def reconcile(self, now, *queue):
        self.in_effect = schedules.in_effect(self.instance, self.running, self.desired)
        status = schedules.with_entries(self.instance.status, self.in_effect, queue, at(now))
        self.instance = self.instance.replace(status=status)
        return self

    def with_own(self, *own):
        spec = self.instance.spec.replace(schedules=tuple(map(Schedule.model_validate, own)))
        self.instance = self.instance.replace(spec=spec)
        return self

    def __getitem__(self, name):
        (entry,) = (each for each in self.instance.status.schedules if each.name == name)
        return entry

    def requests(self):
        firings = schedules.due(self.instance, self.in_effect, at("12-31T00:00"))
        return [(each.schedule.plan, each.schedule.inputs) for each in firings]


def ended(when, status="COMPLETE", schedule="nightly"):
    return PlanRun.model_validate(
        {
            "metadata": {"labels": {well_known.SCHEDULE: schedule}},
            "spec": {"instance": "db", "plan": "backup"},
            "status": {"status": status, "finishedAt": f"2027-{when}:00Z"},
        }
    )


@pytest.mark.parametrize(
    ("parameters", "next_at"),
    [
        ({}, "2027-01-01T03:00:00Z"),
        ({"when": "0 5 * * *", "time-zone": "Europe/Berlin"}, "2027-01-01T04:00:00Z"),
        ({"when": ""}, ""),
    ],
)
def test_parameters_set_the_time_and_an_empty_one_switches_it_off(parameters, next_at):
    entry = Installed(**parameters)["nightly"]
    assert (entry.next_at, entry.suspended, entry.reason) == (next_at, not next_at, "")


@pytest.mark.parametrize(
    ("own", "requests", "keep"),
    [
        ([], [("backup", {"copies": 2})], 3),
        ([{"name": "nightly", "plan": "verify", "cron": "@daily"}], [("verify", {})], 7),
        ([{"name": "nightly", "suspend": True}], [], 3),
        (
            [{"name": "nightly", "keep": 7, "inputs": {"to": "b"}}],
            [("backup", {"copies": 2, "to": "b"})],
            7,
        ),
        ([{"name": "weekly", "suspend": False}], [("verify", {}), ("backup", {"copies": 2})], 3),
    ],
)
def test_an_instance_replaces_one_or_without_a_plan_changes_some_fields(own, requests, keep):
    subject = Installed(*own)
    assert subject.requests() == requests
    assert schedules.limits(subject.instance.status)["nightly"] == keep
    assert problems(subject.instance.spec.schedules, VERSION) == []


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"name": "nigthly", "suspend": True}, 'Did you mean "nightly"'),
        ({"name": "nightly", "cron": "0 25 * * *"}, "bad hour"),
        ({"name": "nightly", "inputs": {"copies": "many"}}, "must be an integer"),
        ({"name": "nightly", "plan": "backup"}, "has no `cron`"),
    ],
)
def test_a_bad_change_is_reported(own, message):
    (problem,) = problems([Schedule.model_validate(own)], VERSION)
    assert message in problem
    assert Installed(own)[own["name"]].message == problem


def test_they_follow_the_running_revision_whatever_the_spec_asks_for():
    subject = Installed()
    before = subject.instance.status
    subject.with_own({"name": "coming", "suspend": True})
    for desired in (None, resolve(instance_with(), version(WEEKLY | {"name": "coming"}))):
        subject.desired = desired
        assert subject.reconcile("01-01T01:00").instance.status == before


def test_without_the_running_version_they_are_reported_and_their_plan_runs_stay():
    subject = Installed()
    subject.running = subject.desired = None
    assert "cannot be read" in subject.reconcile("01-01T01:00")["nightly"].message
    assert (subject["weekly"].reason, subject.requests()) == ("", [])
    assert subject["nightly"].overdue_at == "2027-01-02T03:00:00Z"
    assert schedules.limits(subject.instance.status) == {"nightly": 3, "weekly": 7}


def test_a_bad_or_secret_value_makes_the_spec_invalid():
    blocker = resolve(instance_with(parameters={"when": "0 25 * * *", "time-zone": "X"}), VERSION)
    assert 'Parameter "when" has the cron line "0 25 * * *"' in blocker.message
    assert 'Parameter "time-zone" has the unknown time zone' in blocker.message
    source = {"name": "when", "secretKeyRef": {"name": "a", "key": "b"}}
    values = ExternalValues(values={"when": "hunter2"}, key=b"key")
    blocker = resolve(instance_with(parametersFrom=[source]), VERSION, values)
    assert "cannot be secret" in blocker.message
    assert "hunter2" not in blocker.message


@pytest.mark.parametrize(
    ("change", "key", "message"),
    [
        ({"cron": "{{ params.wen }}"}, "cron", 'Did you mean "when"'),
        ({"cron": "0 {{ params.size }} * * *"}, "cron", "only name one parameter"),
        ({"cron": "{{ params.size }}"}, "cron", "a string that is not secret"),
        ({"timeZone": "{{ params.password }}"}, "timeZone", "a string that is not secret"),
        ({"cron": "0 25 * * *"}, "cron", "bad hour"),
        ({"cron": ""}, "name", "has no `cron`"),
        ({"plan": ""}, "name", "has no `plan`"),
        ({"plan": "bakup"}, "plan", 'Did you mean "backup"'),
        ({"inputs": {"to": "{{ params.when }}"}}, "inputs", "Jinja in its `inputs`"),
        ({"name": "weekly"}, "name", "appears twice"),
    ],
)
def test_a_mistake_in_the_package_blocks_it(change, key, message):
    (fault,) = validation.blocking_faults(version(WEEKLY, NIGHTLY | change))
    assert fault.path == ("schedules", 1, key)
    assert message in fault.message


def test_a_go_package_reads_a_parameter_too_and_is_blocked_by_a_mistake():
    desired = resolve(instance_with(parameters={"when": "@hourly"}), version(NIGHTLY, engine="go"))
    (checked,) = schedules.in_effect(instance_with(), None, desired)
    assert (checked.schedule.cron, checked.problem) == ("@hourly", "")
    mistaken = version(NIGHTLY | {"cron": "{{ params.wen }}"}, engine="go")
    assert "unknown parameter" in resolve(instance_with(), mistaken).message


def test_it_is_overdue_at_its_second_time_after_a_success():
    subject = Installed(when="0 3 * * MON-FRI")
    assert subject["nightly"].overdue_at == "2027-01-04T03:00:00Z"
    others = ended("01-04T03:10", "FATAL_ERROR"), ended("01-04T03:20", schedule="weekly")
    entry = subject.reconcile("01-04T12:00", ended("01-01T03:05"), *others)["nightly"]
    assert entry.last_success_at == "2027-01-01T03:05:00Z"
    assert entry.overdue_at == "2027-01-05T03:00:00Z"
    assert subject.reconcile("01-09T00:00")["nightly"] == entry  # Its PlanRuns have been deleted.


def test_only_a_success_or_a_suspension_ends_being_overdue():
    subject = Installed().with_own({"name": "nightly", "cron": "0 4 * * *"})
    assert subject.reconcile("01-09T00:00")["nightly"].overdue_at == "2027-01-02T03:00:00Z"
    subject.reconcile("01-09T05:00", ended("01-09T04:01"))
    assert subject["nightly"].overdue_at == "2027-01-11T04:00:00Z"
    entry = subject.with_own({"name": "nightly", "suspend": True}).reconcile("01-20T00:00")
    assert (entry["nightly"].overdue_at, entry["nightly"].next_at) == ("", "")
    entry = subject.with_own().reconcile("02-01T00:00", ended("01-09T04:01"))["nightly"]
    assert (entry.next_at, entry.overdue_at) == ("2027-02-01T03:00:00Z", "2027-02-02T03:00:00Z")


def test_a_success_by_a_clock_that_was_far_ahead_hides_nothing():
    subject = Installed().reconcile("12-01T04:00", late := ended("12-01T03:01"))
    entry = subject.reconcile("01-02T00:00", late)["nightly"]
    assert (entry.last_success_at, entry.overdue_at) == ("", "2027-01-03T03:00:00Z")
