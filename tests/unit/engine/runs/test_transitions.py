"""How the start and the end of a run change the status."""

from kudo_py.api.progress import State
from kudo_py.engine.base.limits import MAX_HISTORY
from kudo_py.engine.runs import transitions
from tests.unit.engine.scenario import installed, new


def test_a_run_that_is_decided_again_after_a_crash_has_the_same_uid():
    assert new().decide().run.uid == new().after(hours=1).decide().run.uid
    assert new().decide().run.uid != new().edit(size=2).decide().run.uid


def test_plans_that_have_not_run_are_listed():
    assert installed().status.plan_status["backup"].status is State.NEVER_RUN


def test_a_revision_completes_with_the_last_of_its_plans():
    resized = installed().edit(size=2, disk=2).decide().complete()
    assert (resized.status.completed.number, resized.status.attempted.done) == (1, ("resize",))
    status = resized.decide().complete().status
    assert (status.completed.number, status.attempted) == (2, None)


def test_a_requested_run_neither_completes_nor_fails_a_change_of_spec():
    backup = installed().create_plan_run("backup").decide().edit(size=2).decide()
    assert backup.complete().status.attempted == backup.status.attempted
    assert backup.fail().status.attempted == backup.status.attempted


def test_the_history_keeps_the_latest_runs():
    scenario = installed()
    for size in range(2, MAX_HISTORY + 5):
        scenario = scenario.edit(size=size).decide().complete()
    assert [run.number for run in scenario.status.runs] == list(range(MAX_HISTORY + 4, 3, -1))


def test_a_first_run_that_reads_first_install_is_stored_before_it_changes_objects():
    changing = new().decide().change_objects().status.replace(first_install=True)
    assert transitions.must_record_first(changing, changing.run, new().status)


def test_any_run_but_the_first_is_stored_before_it_changes_objects():
    first, update = new().decide(), installed().edit(size=2).decide()
    assert not transitions.must_record_first(first.change_objects().status, first.run, new().status)
    changing = update.change_objects().status
    assert transitions.must_record_first(changing, changing.run, update.status)
    assert not transitions.must_record_first(changing, changing.run, changing)
