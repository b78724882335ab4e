"""What must be true of triggers, checks and runs at the same time. Each yields what is wrong.

They set what the users did to their applications against what the audit log shows. Only those of
checks read a status, since what it says is their subject.
"""

import json
from collections import defaultdict
from itertools import pairwise

from tests.chaos.packages import PLANS, PREEMPTING, SHARED
from tests.chaos.reactive_package import MUTE_MEMBER, QUORUM


def one_exclusive_run(evidence):
    """No run begins a step once a later one has, unless either is shared."""
    history = evidence.history
    for runs in history.exclusive_runs().values():
        for earlier, later in pairwise(runs):
            if max(history.began[earlier].values()) > history.start_of(later):
                yield f"{earlier} went on after {later} had begun"


def no_false_alarm(evidence):
    """The members of a deleted Instance go before the controller need know of the deletion."""
    for firing in evidence.history.firings.values():
        is_deleted = evidence.history.deletions.get(firing.owner, firing.at) < firing.at
        if not (is_deleted or any(_is_during(each, firing) for each in evidence.incidents)):
            yield f"The trigger of {firing.instance} made {firing.name} while all was well"


def no_second_failover(evidence):
    history = evidence.history
    for incident in evidence.incidents:
        firings = sum(_is_during(incident, each) for each in history.firings.values())
        if (count := max(firings, len(_failovers(history, incident)))) > 1:
            yield f"{incident.instance} had {count} failovers for {incident.name}"


def no_incident_missed(evidence):
    for incident in evidence.incidents:
        if not _failovers(evidence.history, incident):
            yield f"{incident.instance} had no failover for {incident.name}"


def quorum_heard(evidence):
    """A promotion rests on enough answers, all from members that gave one in this incident."""
    history = evidence.history
    for incident in evidence.incidents:
        for run in _failovers(history, incident):
            for _, body in history.versions.get(run, {}).get("promote", ())[:1]:
                answers = json.loads(body["data"]["answers"])
                is_sound = set(answers.values()) == {incident.name}
                if not is_sound or len(answers) < QUORUM or str(MUTE_MEMBER) in answers:
                    yield f"{run} promoted on the answers {answers}"


def no_finally_twice(evidence):
    """Only one that was preempted starts again."""
    history = evidence.history
    for ticket, runs in _finally_runs(history).items():
        if not all(map(history.precedes_failover, runs[:-1])):
            yield f"The finally of {ticket} ran {len(runs)} times"


def no_finally_lost(evidence):
    history, runs = evidence.history, _finally_runs(evidence.history)
    for ticket in evidence.tickets:
        if not any(_has_finished(history, run) for run in runs[ticket][-1:]):
            yield f"The finally of {ticket} did not run to its end"


def preempted_run_resumed(evidence):
    history = evidence.history
    for runs in history.exclusive_runs().values():
        deploys = [each for each in runs if each.plan == "deploy"]
        for index, run in enumerate(deploys):
            is_made_up_for = any(_has_finished(history, each) for each in deploys[index:])
            if history.precedes_failover(run) and not is_made_up_for:
                yield f"{run} was preempted, and no later one has finished"


def no_shared_run_cut_short(evidence):
    for run in evidence.history.began:
        if run.plan == SHARED and not _has_finished(evidence.history, run):
            yield f"{run} is shared, and did not reach its last step"


def failed_check_shown(evidence):
    """From when the user saw it fail until the cure, whatever became of the controller."""
    for lag in evidence.lags:
        written = evidence.history.readiness[lag.instance]
        said = {lag.ready, *(ready for at, ready in written if lag.seen < at < lag.cured)}
        if "True" in said:
            yield f"{lag.instance} was Ready while it lagged"


def failed_check_cleared(evidence):
    for name, instance in evidence.instances.items():
        for each in instance.get("status", {}).get("checks", ()):
            if each["state"] != "Passed":
                yield f"The check {each['name']} of {name} is still {each['state']}"


ALWAYS = (
    one_exclusive_run,
    no_false_alarm,
    no_second_failover,
    quorum_heard,
    no_finally_twice,
    failed_check_shown,
)
AT_REST = (
    no_incident_missed,
    no_finally_lost,
    preempted_run_resumed,
    no_shared_run_cut_short,
    failed_check_cleared,
)


def _is_during(incident, firing):
    return firing.instance == incident.instance and incident.began < firing.at < incident.cured


def _failovers(history, incident):
    runs = (run for run in history.began if run.instance == incident.instance)
    failovers = (run for run in runs if run.plan == PREEMPTING)
    return [run for run in failovers if incident.began < history.start_of(run) < incident.cured]


def _finally_runs(history):
    """By the ticket of the run that they follow, oldest first."""
    runs = defaultdict(list)
    for run in sorted(history.tickets, key=history.start_of):
        runs[history.tickets[run]].append(run)
    return runs


def _has_finished(history, run):
    last = PLANS[run.plan][-1]
    return last in history.began[run] or bool(history.attempts_at(run, last))
