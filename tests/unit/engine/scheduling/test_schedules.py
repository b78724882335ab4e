"""When schedules fire, and what is wrong with those that cannot."""

import re
from datetime import datetime, timedelta

import pytest

from kudo_py.api.automation import Schedule
from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.revisions import Revision
from kudo_py.engine.scheduling import schedules
from kudo_py.engine.spec.declarations import cron
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.tasks.registry import KINDS
from tests.support.manifests import operator_version, plan

COPIES = [{"name": "copies", "value-type": "integer", "default": 1}]
PLANS = {"deploy": plan("done"), "cleanup": plan("done"), "backup": plan("done", inputs=COPIES)}
PARSED_VERSION = ParsedVersion(operator_version(plans=PLANS), KINDS)
NIGHTLY = {"name": "nightly", "plan": "backup", "cron": "0 3 * * *"}
INSTALLED = Revision(digest="", namespace="", operator_version="", content="")
BERLIN = "Europe/Berlin"


def at(text):
    return datetime.fromisoformat(f"2027-{text}Z")


def instance_with(*entries, name="db", completed=INSTALLED):
    metadata = {"name": name, "uid": "1"}
    body = {
        "metadata": metadata,
        "spec": {"schedules": entries},
        "status": {"completed": completed},
    }
    return planned(Instance.model_validate(body), "01-01T00:00")


def planned(instance, now, **spec):
    instance = instance.replace(spec=instance.spec.replace(**spec))
    status = schedules.with_entries(instance.status, in_effect(instance), [], at(now))
    return instance.replace(status=status)


def in_effect(instance):
    target = DesiredState(PARSED_VERSION, INSTALLED)
    return schedules.in_effect(instance, target, target)


def due(instance, now):
    return schedules.due(instance, in_effect(instance), now)


@pytest.mark.parametrize(
    ("line", "zone", "moments"),
    [
        ("@daily", "", "01-01T00:00 01-02T00:00 01-03T00:00"),
        (" 0  3 ? * mon ", "Asia/Kolkata", "01-01T00:00 01-03T21:30 01-10T21:30"),
        # 4 January is a Monday. Either kind of day is enough, unless one is a plain `*`.
        ("0 0 */2 * MON", "", "01-01T00:00 01-03T00:00 01-04T00:00 01-05T00:00 01-07T00:00"),
        ("0 0 4 * */3", "", "01-01T00:00 01-02T00:00 01-03T00:00 01-04T00:00 01-06T00:00"),
        ("0 0 */2 * *", "", "01-01T00:00 01-03T00:00 01-05T00:00"),
        ("0 0 */1 * MON", "", "01-01T00:00 01-04T00:00 01-11T00:00"),
        ("0 0 2,* * MON", "", "01-01T00:00 01-04T00:00 01-11T00:00"),
        ("0 0 * * MON/2", "", "01-01T00:00 01-04T00:00 01-06T00:00 01-08T00:00 01-11T00:00"),
        # Berlin skips 02:00 to 03:00 on 28 March, and repeats it on 31 October.
        ("30 2 * * *", BERLIN, "03-27T00:00 03-27T01:30 03-28T01:00 03-29T00:30"),
        ("*/30 2 * * *", BERLIN, "03-28T00:00 03-28T01:00 03-29T00:00"),
        ("0 */2 * * *", BERLIN, "03-28T00:00 03-28T01:00 03-28T02:00"),
        ("30 2 * * *", BERLIN, "10-30T12:00 10-31T00:30 11-01T01:30"),
        ("30 2 * * *", BERLIN, "10-31T01:10 11-01T01:30"),
        ("*/30 2 * * *", BERLIN, "10-30T12:00 10-31T00:00 10-31T00:30 11-01T01:00"),
        ("0 */2 * * *", BERLIN, "10-30T23:00 10-31T00:00 10-31T03:00"),
        ("@hourly", BERLIN, "10-30T23:00 10-31T00:00 10-31T01:00 10-31T02:00"),
        ("@daily", "America/Santiago", "09-04T12:00 09-05T04:00 09-06T03:00"),
    ],
)
def test_each_moment_follows_from_the_one_before(line, zone, moments):
    moments = list(map(at, moments.split()))
    assert cron.line_problem(line) == cron.zone_problem(zone) == ""
    assert [cron.next_after(line, zone, each) for each in moments[:-1]] == moments[1:]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cron": ""}, "five fields"),
        ({"cron": "0 0 3 * * *"}, "five fields"),
        ({"cron": "0 24 * * *"}, "bad hour"),
        ({"cron": "0 0 30 2 *"}, "bad day-of-month"),
        ({"cron": "@dayly"}, 'Did you mean "@daily"'),
        ({"cron": "CRON_TZ=UTC 0 3 * * *"}, "`timeZone`"),
        ({"cron": "1," * 200}, "more than 300"),
        ({"timeZone": "Europe/Berln"}, 'Did you mean "Europe/Berlin"'),
        ({"timeZone": "+02:00"}, 'a name such as "Europe/Berlin"'),
        ({"plan": "bakup"}, 'Did you mean "backup"'),
        ({"plan": "cleanup"}, "only when the Instance is deleted"),
        ({"inputs": {"copies": "many"}}, "must be an integer"),
        ({"name": "nightly"}, "appears twice"),
        ({"name": "Every Night"}, "another name"),
        ({"keep": 0}, "below 1"),
    ],
)
def test_a_bad_one_says_why_and_the_others_go_on(change, message):
    instance = instance_with(NIGHTLY, NIGHTLY | {"name": "other"} | change)
    assert message in instance.status.schedules[1].message
    assert [each.index for each in due(instance, at("12-31T00:00"))] == [0]
    assert planned(instance, "01-02T00:00").status == instance.status


def test_those_past_the_limit_are_reported_once():
    entries = instance_with(*(NIGHTLY | {"name": f"n{n}"} for n in range(500))).status.schedules
    assert [bool(each.next_at) for each in entries] == [True] * 50 + [False]
    assert "limit of 50" in entries[-1].message


def test_missed_times_make_one_firing_whose_name_does_not_depend_on_when_it_is_seen():
    instance, late = instance_with(NIGHTLY), at("01-09T12:00")
    assert not list(due(instance, at("01-01T03:00") - timedelta(seconds=1)))
    (on_time,), (firing,) = (
        due(instance, at("01-01T03:00")),
        due(instance, late),
    )
    assert firing.name == on_time.name
    instance = instance.replace(status=schedules.fired(instance.status, firing, late))
    assert schedules.next_due_at(instance) == at("01-10T03:00")


def test_a_clock_that_is_a_little_behind_fires_no_time_again():
    instance = instance_with(NIGHTLY)
    (firing,) = due(instance, at("01-01T03:00"))
    instance = instance.replace(status=schedules.fired(instance.status, firing, at("01-01T03:00")))
    for spec in ({}, {"schedules": [Schedule(**NIGHTLY, time_zone="UTC")]}):
        assert schedules.next_due_at(planned(instance, "01-01T02:58", **spec)) == at("01-02T03:00")


def skip(status, firing, now):
    return schedules.skipped(status, firing, "it is busy.", now)


def test_one_that_skipped_a_time_is_still_woken_for_the_next():
    instance = instance_with(NIGHTLY)
    (firing,) = due(instance, at("01-01T03:00"))
    instance = instance.replace(status=skip(instance.status, firing, at("01-01T03:00")))
    assert instance.status.schedules[0].reason == "ScheduleSkipped"
    assert schedules.next_due_at(instance) == at("01-02T03:00")


@pytest.mark.parametrize("move_on", [schedules.fired, skip])
def test_a_clock_that_was_far_ahead_stops_no_schedule(move_on):
    instance = instance_with(NIGHTLY)
    (firing,) = due(instance, at("12-30T12:00"))
    instance = instance.replace(status=move_on(instance.status, firing, at("12-30T12:00")))
    instance = planned(instance, "01-05T12:00")
    assert schedules.next_due_at(instance) == at("01-06T03:00")
    assert planned(instance, "01-05T13:00").status == instance.status


def test_nothing_is_due_before_the_install_while_suspended_or_from_before_an_edit():
    late = "01-09T12:00"
    for instance in (
        instance_with(NIGHTLY, completed=None),
        planned(instance_with(NIGHTLY), late, suspend=True),
        planned(instance_with(NIGHTLY), late, schedules=[Schedule(**NIGHTLY, time_zone=BERLIN)]),
        planned(instance_with(NIGHTLY | {"keep": 0}), late, schedules=[Schedule(**NIGHTLY)]),
    ):
        assert not list(due(instance, at(late)))


def test_its_own_plan_run_from_before_a_crash_is_no_overlap():
    instance = instance_with(NIGHTLY)
    (firing,) = due(instance, at("01-02T00:00"))
    own = PlanRun.model_validate(firing.manifest())
    earlier = own.replace(metadata=own.metadata.replace(name="earlier"))
    assert schedules.unfinished_plan_run(firing, instance.status, [own]) is None
    assert schedules.unfinished_plan_run(firing, instance.status, [own, earlier]) is earlier


def test_names_are_labels_and_stay_apart_when_cut():
    entries = NIGHTLY | {"name": "a" * 63}, NIGHTLY | {"name": "a" * 62}
    instance = instance_with(*entries, name="d" * 42 + "." + "b" * 20)
    names = {each.name for each in due(instance, at("01-02T00:00"))}
    assert len(names) == 2
    assert all(re.fullmatch("d{42}-20270101-0300-[0-9a-f]{5}", name) for name in names)
