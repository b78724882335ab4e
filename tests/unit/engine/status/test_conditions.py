from kudo_py.api.instance import Instance
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.times import parse_time
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.engine.status.conditions import Findings, forbidden_blocker, summarise
from kudo_py.engine.status.events import events_between


def test_a_missing_right_warns_once_and_stalls_after_a_minute():
    waiting = Blocker("InvalidOperatorVersion", "Missing.", stalled=False)
    status = summarise(
        Instance(), InstanceStatus(), Findings(waiting), parse_time("2030-01-01T00:00:00Z")
    )
    stalled, warnings = [], []
    for time in ("01:00:00", "01:00:59", "01:01:00"):
        now = parse_time(f"2030-01-01T{time}Z")
        blocker = forbidden_blocker(status, "May not.", now)
        before, status = status, summarise(Instance(status=status), status, Findings(blocker), now)
        stalled.append(bool(status.condition("Stalled")))
        warnings += [event.reason for event in events_between(before, status) if event.warning]
    assert stalled == [False, False, True]
    assert warnings == ["Forbidden"]
