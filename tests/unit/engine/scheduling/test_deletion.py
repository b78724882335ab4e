"""The cleanup plan of a deleted Instance."""

from kudo_py.api.runs import Cause
from kudo_py.engine.scheduling import deletion
from kudo_py.engine.spec.desired_state import Blocker
from tests.support.manifests import plan
from tests.unit.engine.scenario import installed, new

CLEANUP = ("cleanup", Cause.DELETION)
NO_VALUES = Blocker("SecretNotFound", "Waiting for a Secret.")


def cleaning(**plans):
    return installed(**plans).delete().decide()


def test_deletion_supersedes_the_active_run_without_waiting_for_its_jobs():
    after = installed().edit(size=2).decide().delete().decide(still_running=["Job migrate"])
    assert (after.reasons, after.running) == (["Superseded"], CLEANUP)


def test_cleanup_runs_once():
    assert cleaning().drain() == [CLEANUP]
    assert not deletion.cleanup_was_skipped(cleaning().complete().status)


def test_a_cleanup_that_cannot_run_counts_as_skipped():
    assert deletion.cleanup_was_skipped(installed().delete().decide(desired=None).status)


def test_a_failed_cleanup_blocks_the_deletion_and_has_no_remediation():
    failed = cleaning(cleanup=plan("done", onFailure="notify")).fail().decide()
    assert failed.running is None
    assert deletion.failed_cleanup(failed.instance, failed.desired).reason == "PlanInFatalError"


def test_a_failed_cleanup_runs_again_when_the_spec_changes():
    assert cleaning().fail().edit(size=2).drain() == [CLEANUP]


def test_a_failed_cleanup_runs_once_more_for_each_request():
    again = cleaning().fail().request("cleanup", uid="a").decide()
    assert (again.running, again.fail().decide().running) == (CLEANUP, None)


def test_a_newer_spec_supersedes_a_running_cleanup():
    after = cleaning().edit(size=2).decide()
    assert (after.reasons, after.running) == (["Superseded"], CLEANUP)


def test_a_cancelled_cleanup_waits_for_its_jobs():
    after = cleaning().cancel().decide(still_running=["Job wipe"])
    assert (after.running, after.run.message) == (CLEANUP, "Waiting for Job wipe to stop.")


def test_a_cancelled_cleanup_runs_again_only_on_request():
    cancelled = cleaning().cancel().decide()
    assert (cancelled.reasons, cancelled.edit(size=2).drain()) == (["CleanupCancelled"], [])
    assert cancelled.request("cleanup").drain() == [CLEANUP]


def test_a_cleanup_that_can_no_longer_run_is_cancelled_and_starts_again_if_it_can():
    after = cleaning().decide(desired=None)
    assert (after.running, after.reasons, after.drain()) == (None, ["Cancelled"], [CLEANUP])


def test_while_its_values_are_missing_cleanup_neither_starts_nor_ends():
    for scenario in (installed().delete(), cleaning(), new().decide().delete()):
        assert scenario.decide(desired=NO_VALUES).status == scenario.status


def test_a_cleanup_that_waits_for_its_values_can_be_cancelled():
    assert cleaning().cancel().decide(desired=NO_VALUES).reasons == ["CleanupCancelled"]


def test_a_running_cleanup_gets_back_the_values_that_it_had_lost():
    running = cleaning()
    lost = running.run.replace(revision=running.run.revision.replace(parameters={}))
    after = running.with_status(running.status.replace(run=lost)).decide(desired=running.target)
    assert after.run == running.run


def test_a_finalizer_is_needed_only_for_a_cleanup_plan_and_only_after_a_first_run():
    def is_needed(scenario):
        return deletion.needs_finalizer(scenario.instance, scenario.parsed_version, present=False)

    assert list(map(is_needed, (new(), installed(), installed(cleanup=None)))) == [
        False,
        True,
        False,
    ]


def test_a_request_made_while_cleanup_runs_is_served_by_the_decision_after_its_failure():
    failed = cleaning().request("cleanup").decide().fail()
    assert (failed.running, failed.decide().running) == (None, CLEANUP)
