"""What `decide` does with the active run: supersede, pause or cancel it."""

from datetime import timedelta

from kudo_py.api.runs import Cause
from kudo_py.engine.base.times import parse_time
from tests.support.manifests import plan
from tests.unit.engine.scenario import START, installed


def updating(**plans):
    return installed(**plans).edit(size=2).decide()


def test_a_newer_spec_supersedes_a_lifecycle_run():
    after = updating().edit(size=3).decide()
    assert (after.reasons, after.running) == (["Superseded"], ("update", Cause.UPDATE))
    assert after.target.revision.parameters["size"] == 3


def test_a_newer_spec_waits_for_a_requested_run():
    backup = installed().create_plan_run("backup").decide().edit(size=2).decide()
    assert (backup.running, backup.reasons) == (("backup", Cause.REQUEST), [])
    assert backup.target.revision.parameters["size"] == 1


def test_a_new_request_for_the_same_plan_supersedes_its_run():
    after = installed().request("backup", uid="a").decide().request("backup", uid="b").decide()
    assert (after.reasons, after.run.uid) == (["Superseded"], "b")


def test_a_request_for_another_plan_waits():
    after = installed().request("backup", uid="a").decide().request("notify", uid="b")
    assert after.drain() == [("backup", Cause.REQUEST), ("notify", Cause.REQUEST)]


def test_a_requested_run_fails_if_its_operator_version_is_lost():
    after = installed().create_plan_run("backup").decide().decide(pinned=())
    assert (after.running, after.reasons) == (None, ["OperatorVersionLost"])


def test_a_blocker_pauses_a_lifecycle_run():
    paused = updating().edit(size="typo").decide()
    assert (paused.running, paused.target) == (("update", Cause.UPDATE), None)
    assert parse_time(paused.run.paused_at) == START


def test_the_run_resumes_with_its_deadline_postponed_when_the_blocker_is_gone():
    paused = updating(update=plan("done", timeout="10m")).edit(size="typo").decide()
    run = paused.after(hours=1).decide().edit(size=2).decide().run
    assert (run.uid, run.paused_at) == (paused.run.uid, "")
    assert parse_time(run.deadline) == START + timedelta(minutes=70)


def test_a_blocker_does_not_stop_requests_which_use_the_installed_revision():
    backup = installed().edit(size="typo").create_plan_run("backup").decide().decide()
    assert (backup.run.paused_at, backup.run.digest) == ("", backup.status.completed.digest)
    assert backup.running == ("backup", Cause.REQUEST)


def test_suspension_pauses_a_run_until_it_is_lifted():
    paused = installed().create_plan_run("backup").decide().with_spec(suspend=True).decide()
    assert paused.run.paused_at
    assert not paused.with_spec(suspend=False).decide().run.paused_at


def test_a_cancelled_lifecycle_run_does_not_start_again():
    after = updating().cancel().decide().decide()
    assert (after.running, after.reasons) == (None, ["Cancelled"])


def test_a_cancelled_run_has_no_remediation():
    after = updating(update=plan("done", onFailure="notify")).cancel().decide().decide()
    assert after.running is None


def test_a_cancelled_run_holds_back_the_next_until_its_jobs_have_stopped():
    waiting = updating().create_plan_run("backup").cancel().decide(still_running=["Job migrate"])
    assert (waiting.run.message, waiting.target) == ("Waiting for Job migrate to stop.", None)
    assert waiting.decide().running == ("backup", Cause.REQUEST)


def test_a_cancellation_that_has_begun_cannot_be_taken_back():
    running = updating()
    cancelling = running.cancel().decide(still_running=["Job migrate"])
    assert running.with_status(cancelling.status).decide().reasons == ["Cancelled"]


def test_deleting_a_plan_run_cancels_its_run():
    after = installed().create_plan_run("backup").decide().decide(plan_runs=())
    assert after.run.message == "Cancelled by deleting its PlanRun."


def test_removing_plan_execution_cancels_its_run():
    after = installed().request("backup").decide().request("").decide()
    assert after.run.message == "Cancelled by removing spec.planExecution."


def test_a_terminal_status_in_plan_execution_cancels_its_run():
    after = installed().request("backup").decide().request("backup", status="COMPLETE").decide()
    assert after.run.message == "Cancelled by setting spec.planExecution.status."
