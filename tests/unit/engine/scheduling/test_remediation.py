"""What a plan's `onFailure` starts."""

from kudo_py.api.runs import Cause
from tests.support.manifests import plan
from tests.unit.engine.scenario import installed, new

NOTIFIES = plan("done", onFailure="notify")
ROLLS_BACK = plan("done", onFailure="rollback")


def test_the_remediation_starts_as_the_run_fails():
    failed = installed(update=NOTIFIES).edit(size=2).decide().fail()
    assert (failed.reasons, failed.running) == (["Broken"], ("notify", Cause.FAILURE))


def test_it_runs_once_and_the_change_stays_failed():
    failed = installed(update=NOTIFIES).edit(size=2).decide().fail()
    assert failed.drain() == [("notify", Cause.FAILURE)]
    assert failed.complete().decide().status.attempted.failure == "It broke."


def test_a_failed_remediation_has_no_remediation():
    failed = installed(update=NOTIFIES, notify=NOTIFIES).edit(size=2).decide().fail()
    assert failed.fail().drain() == []


def test_it_gets_the_inputs_that_it_declares_and_they_stay_secret():
    backup = NOTIFIES | {"inputs": [{"name": "key", "secret": True}, {"name": "to"}]}
    scenario = installed(backup=backup, notify=plan("done", inputs=[{"name": "key"}]))
    run = scenario.create_plan_run("backup", inputs={"key": "k", "to": "s3"}).decide().fail().run
    assert (run.inputs, run.secret_inputs) == ({"key": "k"}, ("key",))


def test_a_newer_spec_supersedes_the_remediation_of_a_lifecycle_run():
    after = installed(update=NOTIFIES).edit(size=2).decide().fail().edit(size=3).decide()
    assert (after.reasons, after.running) == (["Broken", "Superseded"], ("update", Cause.UPDATE))


def test_a_rollback_works_from_the_completed_revision():
    failed = installed(update=ROLLS_BACK).edit(size=2).decide().change_objects().fail()
    assert (failed.running, failed.run.revision) == (
        ("rollback", Cause.ROLLBACK),
        failed.status.completed,
    )
    assert [step.name for step in failed.plan.phases[0].steps] == ["restore", "remove"]


def test_after_a_rollback_reverting_the_spec_runs_nothing():
    failed = installed(update=ROLLS_BACK).edit(size=2).decide().change_objects().fail()
    assert failed.complete().status.attempted.rolled_back
    assert failed.complete().edit(size=1).drain() == []


def test_a_first_install_has_nothing_to_roll_back_to():
    assert new(deploy=ROLLS_BACK).decide().fail().running is None


def test_a_requested_run_does_not_roll_back_an_unfinished_change():
    unfinished = installed(backup=ROLLS_BACK).edit(size=2).decide().change_objects().fail()
    failed = unfinished.create_plan_run("backup").decide().fail()
    assert failed.running is None
    assert failed.run.message.startswith("It broke. It is not rolled back")


def test_a_trigger_rolls_back_a_completed_upgrade_only_if_the_upgrade_plan_would():
    def after_failed_resize(**plans):
        upgrading = installed(resize=ROLLS_BACK, **plans).upgrade().edit(disk=2).decide()
        return upgrading.change_objects().complete().decide().fail().running

    assert after_failed_resize() is None
    assert after_failed_resize(upgrade=ROLLS_BACK) == ("rollback", Cause.ROLLBACK)
