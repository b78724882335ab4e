"""Schedules, by a clock that the tests put forward."""

import json
from datetime import timedelta

from kudo_py.api import well_known
from kudo_py.api.progress import State
from kudo_py.engine.base.times import parse_time
from tests.support.cli import Kudo, diff
from tests.support.manifests import (
    HOLD,
    READY,
    config_map,
    instance,
    operator_version,
    plan,
    resource,
    workload,
)

TEMPLATES = {
    "receipt": config_map("receipt", "{{ inputs.label }}"),
    "held": workload("Job", "held", HOLD),
}
PLANS = {
    "deploy": plan("done"),
    "backup": plan("receipt", inputs=[{"name": "label", "required": True}]),
    "slow": plan("held"),
}


def daily(clock, **fields):
    """Half a day away, whenever the test runs."""
    cron = f"0 {(clock.now().hour + 12) % 24} * * *"
    return {"name": "daily", "plan": "backup", "cron": cron, "inputs": {"label": "a"}, **fields}


def install(space, *schedules):
    body = instance()
    body["spec"]["schedules"] = schedules
    space.apply(operator_version(TEMPLATES, PLANS), body)
    return space.wait_ready()


def wait_run(space, number):
    status = space.wait_status(lambda got: got.run.number >= number and not got.active_run)
    assert (status.run.number, status.run.status) == (number, State.COMPLETE)
    space.wait_plan_run(status.run.plan_run)
    return status.schedules[0]


def test_it_fires_once_for_each_time_through_kills_and_suspension(cluster, clock, space):
    (entry,) = install(space, daily(clock, keep=2)).schedules
    clock.advance_to(parse_time(entry.next_at))
    first = wait_run(space, 2)
    metadata = space.get("PlanRun", first.last_plan_run)["metadata"]
    assert metadata["labels"] == {well_known.SCHEDULE: "daily", well_known.INSTANCE: "db"}
    assert [owner["name"] for owner in metadata["ownerReferences"]] == ["db"]
    assert space.value("receipt") == "a"
    assert parse_time(first.next_at) - parse_time(entry.next_at) == timedelta(days=1)

    with cluster.controller.down():
        space.delete("PlanRun", first.last_plan_run)
        # Shows when the first reconcile, which may read the OperatorVersion, is over.
        space.patch("Instance", "db", {"spec": {"drift": "repair"}})
    space.wait_ready()
    cluster.settle()
    assert not space.names("PlanRun")
    idle = len(cluster.requests(space.name))
    clock.advance(hours=12)
    cluster.settle()
    assert len(cluster.requests(space.name)) == idle

    # As if it had been killed between creating the PlanRun and recording that.
    stamps = (f"{parse_time(each.next_at):%Y%m%d}" for each in (entry, first))
    name = first.last_plan_run.replace(*stamps)
    made = resource("PlanRun", name, spec={"instance": "db", "plan": "backup"})
    made["spec"]["inputs"], made["metadata"]["labels"] = {"label": "a"}, metadata["labels"]
    with cluster.controller.down():
        space.create(made)
        clock.advance(days=5)
    assert wait_run(space, 3).last_plan_run == name

    space.patch("Instance", "db", {"spec": {"suspend": True}})
    space.wait_message("spec.suspend")
    clock.advance(days=3)
    cluster.settle()
    assert space.names("PlanRun") == {name}
    space.patch("Instance", "db", {"spec": {"suspend": False}})
    caught_up = wait_run(space, 4)
    assert parse_time(caught_up.next_at) > clock.now()

    clock.advance_to(parse_time(caught_up.next_at))
    last = wait_run(space, 5)
    space.wait_gone("PlanRun", name)
    assert space.names("PlanRun") == {caught_up.last_plan_run, last.last_plan_run}
    space.delete()


def test_a_bad_one_is_reported_while_a_slow_one_goes_on_and_does_not_overlap(clock, space):
    slow = daily(clock, plan="slow", inputs={})
    status = install(space, slow, daily(clock, name="typo", cron="0 25 * * *"))
    assert "bad hour" in status.condition("ScheduleBlocked").message
    space.wait_event("InvalidSchedule", 'Schedule "typo"')
    clock.advance_to(parse_time(status.schedules[0].next_at))
    entry = space.wait_status(lambda got: got.active_run).schedules[0]
    clock.advance_to(parse_time(entry.next_at))
    space.wait_event("ScheduleSkipped", entry.last_plan_run)
    assert entry.last_plan_run in space.status().condition("ScheduleBlocked").message
    space.steer("held", READY)
    wait_run(space, 2)
    space.patch("Instance", "db", {"spec": {"schedules": [slow]}})
    status = space.wait_status(lambda got: not got.condition("ScheduleBlocked"))
    assert (status.run.number, space.names("PlanRun")) == (2, {entry.last_plan_run})
    space.delete()


def test_a_hung_run_blocks_its_schedule_until_the_second_firing_ends_it(cluster, clock, space):
    (entry,) = install(space, daily(clock, plan="slow", inputs={})).schedules
    clock.advance_to(parse_time(entry.next_at))
    (hung,) = space.wait_status(lambda got: got.active_run).schedules
    clock.advance_to(parse_time(hung.next_at) + timedelta(minutes=1))
    space.wait_event("ScheduleSkipped", hung.last_plan_run)

    clock.advance(hours=12)
    space.annotate("Instance", "db", "example.com/touched", "yes")
    cluster.settle()
    assert space.status().condition("ScheduleBlocked")

    clock.advance(hours=12)
    assert space.wait_plan_run(hung.last_plan_run).reason == "DeadlineExceeded"
    status = space.wait_status(lambda got: got.run.number == 3)
    assert not status.condition("ScheduleBlocked")
    space.delete()


def test_a_refused_firing_is_reported_and_made_once_it_can_be(clock, space):
    quota = {"hard": {"count/planruns.kudo.dev": "0"}}
    space.apply(resource("ResourceQuota", "none", "v1", spec=quota))
    space.patch("ResourceQuota", "none", {"status": quota | {"used": quota["hard"]}}, "status")
    (entry,) = install(space, daily(clock)).schedules
    clock.advance_to(parse_time(entry.next_at))
    space.wait_event("PlanRunRefused", "quota")
    space.delete("ResourceQuota", "none")
    assert wait_run(space, 2).reason == ""
    space.delete()


def test_a_packages_schedule_outlasts_a_typo_a_failed_upgrade_and_its_version(
    cluster, clock, space
):
    schedule = daily(clock, keep=1)
    first = operator_version(TEMPLATES, PLANS)
    first["spec"]["parameters"] = [{"name": "when", "default": schedule["cron"]}]
    first["spec"]["schedules"] = [schedule | {"cron": "{{ params.when }}"}]
    plans = PLANS | {"upgrade": plan("never", timeout="10ms")}
    space.apply(first, operator_version(TEMPLATES, plans, version="2"), instance())
    (entry,) = space.wait_ready().schedules
    assert (entry.cron, entry.from_package) == (schedule["cron"], True)

    def fire(number):
        clock.advance_to(parse_time(space.status().schedules[0].next_at))
        wait_run(space, number)
        finished_at = space.status().run.finished_at
        status = space.wait_status(lambda got: got.schedules[0].last_success_at == finished_at)
        return status.schedules[0]

    space.patch("Instance", "db", {"spec": {"parameters": {"when": "0 25 * * *"}}})
    space.wait_message('Parameter "when" has the cron line')
    entry = fire(2)
    assert parse_time(entry.overdue_at) - parse_time(entry.next_at) == timedelta(days=1)

    upgraded = instance(version="2")["spec"] | {"parameters": None}
    space.patch("Instance", "db", {"spec": upgraded})
    space.wait_message('Plan "upgrade" failed')
    with cluster.controller.down():
        space.delete("OperatorVersion", first["metadata"]["name"])
    last = fire(4)
    space.wait_gone("PlanRun", entry.last_plan_run)

    space.patch("Instance", "db", {"spec": {"schedules": [{"name": "daily", "suspend": True}]}})
    (entry,) = space.wait_status(lambda got: got.schedules[0].suspended).schedules
    assert (entry.next_at, entry.last_success_at) == ("", last.last_success_at)
    space.delete()


def test_the_cli_shows_them_and_how_a_change_would_affect_them(clock, space, tmp_path):
    version = operator_version(TEMPLATES, PLANS, schedules=[daily(clock)])
    space.apply(version, instance())
    (entry,) = space.wait_ready().schedules
    kudo, runs = Kudo(space), f'runs backup at "{entry.cron}"'
    line = f"  daily: {runs}, next at {entry.next_at}, no success yet."
    assert line in kudo("plan status --instance db")

    def changes(*schedules, code=1):
        body = instance()
        body["spec"]["schedules"] = schedules
        (path := tmp_path / "db.json").write_text(json.dumps(body))
        return diff(kudo, f"-f {path}", code=code)

    assert "Schedules" not in changes(code=0)
    said = changes({"name": "daily", "suspend": True}, daily(clock, name="extra"))
    assert f"+{runs} (suspended)" in said
    assert f'create: Schedule "extra", which {runs}' in said
    assert "in its inputs" in changes({"name": "daily", "inputs": {"label": "b"}})
    assert 'Did you mean "daily"' in changes({"name": "dayly", "suspend": True})
    space.delete()
