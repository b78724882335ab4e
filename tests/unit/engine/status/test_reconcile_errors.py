"""When an error that escapes a reconcile is shown, and how."""

from datetime import UTC, datetime, timedelta

from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.engine.status import reconcile_errors
from kudo_py.engine.status.reconcile_errors import ErrorStreak

NOW = datetime(2027, 1, 1, tzinfo=UTC)
MINUTE = timedelta(minutes=1)
ERROR = Blocker("ReconcileError", "It broke.")


def stored(status):
    return {"metadata": {"generation": 2, "resourceVersion": "7"}, "status": status}


def test_an_error_lasts_only_with_both_time_and_tries():
    assert not ErrorStreak(NOW, 2).has_lasted(NOW + MINUTE)
    assert not ErrorStreak(NOW, 50).has_lasted(NOW + MINUTE / 4)
    assert ErrorStreak(NOW, 3).has_lasted(NOW + MINUTE)


def test_words_that_differ_at_each_try_are_seldom_written():
    first = reconcile_errors.with_message(ErrorStreak(NOW, 3), "port 1", NOW)
    second = reconcile_errors.with_message(first, "port 2", NOW + MINUTE)
    assert (first.shown.stalled, second.shown.stalled) == (False, True)
    assert second.shown.message == "port 1"
    assert (
        reconcile_errors.with_message(second, "port 3", NOW + 11 * MINUTE).shown.message == "port 3"
    )


def test_only_readiness_is_replaced():
    conditions = [{"type": kind, "status": "True", "reason": "X"} for kind in ("Ready", "Drifted")]
    body = stored({"conditions": conditions})
    patch = reconcile_errors.status_patch(body, ERROR, NOW)
    said = [(each["type"], each["status"]) for each in patch["status"]["conditions"]]
    assert said == [("Ready", "False"), ("Stalled", "True"), ("Drifted", "True")]
    assert patch["status"]["observedGeneration"] == 2
    assert not reconcile_errors.is_shown(body, ERROR)
    assert reconcile_errors.is_shown(stored(patch["status"]), ERROR)


def test_an_edit_since_kudo_stopped_is_not_passed_off_as_seen():
    body = stored({"observedGeneration": 1, "planStatus": {"deploy": {"uid": "1"}}})
    assert "observedGeneration" not in reconcile_errors.status_patch(body, ERROR, NOW)["status"]
