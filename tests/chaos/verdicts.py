"""What must be true, judged from the audit log and the objects. No status of ours is read.

Each verdict yields what is wrong. Health is judged here afresh, not by the controller's rules.
"""

from bisect import bisect
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter

from kudo_py.api import well_known
from tests.chaos import reaction_verdicts
from tests.chaos.audit import Fate, History
from tests.chaos.packages import (
    COMMAND_SECONDS,
    COMMANDS,
    GATED,
    IDEMPOTENT_COMMANDS,
    JOBS,
    PLANS,
    REQUESTED,
    run_of,
    spec_of,
)


@dataclass
class Evidence:
    history: History
    objects: list
    """All that the cluster now holds of the kinds that matter."""
    strangers: list
    blocked: set
    """The names of the Instances that a stranger's object holds up."""
    cut_short: set
    preempted: set
    restores: list
    incidents: list
    lags: list
    tickets: list
    unchecked: list
    """The names of the Instances whose user could just now have stored a mistake."""

    def __post_init__(self):
        self.instances = {_name(each): each for each in self.objects if each["kind"] == "Instance"}
        self.by_place = {_place(each): each for each in self.objects}


def last_spec_reached(evidence):
    for name, instance in evidence.instances.items():
        if name in evidence.blocked or _is_deleted(instance):
            continue
        spec = spec_of(instance)
        edition = f"edition-{spec.partition('.')[0]}"
        needed = [("ConfigMap", step) for step in ("config", edition, "done")]
        needed += [("Deployment", "server"), ("Job", "migration")]
        needed += [("PersistentVolumeClaim", "data"), ("Secret", "login")]
        if instance["spec"]["operatorVersion"]["name"].startswith("full"):
            needed += [("ClusterRole", "reader"), ("ClusterRole", edition)]
        for kind, step in needed:
            namespace = "" if kind == "ClusterRole" else instance["metadata"]["namespace"]
            body = evidence.by_place.get((kind, namespace, f"{name}-{step}"))
            if body is None:
                yield f"{name} is at spec {spec}, and has no {kind} {step}"
            elif kind != "PersistentVolumeClaim" and run_of(body).spec != spec:
                yield f"{name} is at spec {spec}, and its {kind} {step} at {run_of(body).spec}"
            elif not _is_healthy(body):
                yield f"{name} is at spec {spec}, and its {kind} {step} is not healthy"


def steps_in_order(evidence):
    history = evidence.history
    for run in {*history.versions, *history.commands}:
        for earlier, step in pairwise(PLANS[run.plan]):
            began = min(_times_of(history, run, step), default=None)
            if began and not any(at < began for at in _healthy_times_of(history, run, earlier)):
                yield f"In {run}, step {step} began before {earlier} was healthy"


def no_job_twice(evidence):
    """Nor may a repeat pass for another run: there are no more of those than users asked for."""
    history, runs = evidence.history, Counter()
    for run, step, versions in _jobs(history):
        if (count := len({each.body["metadata"]["uid"] for each in versions})) > 1:
            yield f"In {run}, the Job {step} was created {count} times"
        if run.plan == "deploy" and history.precedes_failover(run):
            continue  # If it was preempted, it starts again.
        cause = _request_of(versions) if run.plan in REQUESTED else run.spec
        runs[run.instance, _owner_of(versions[0].body)[1], run.plan, cause] += 1
    for (instance, uid, plan, cause), count in runs.items():
        if plan == "deploy":
            asked = sum(each == uid for each, _ in history.generations.get((instance, cause), ()))
        elif plan == "cleanup":
            # In a foreground deletion the Job has no owner, and a restored copy has the same spec.
            asked = 1 if uid else max(1, len(history.owed_cleanups.get((instance, cause), ())))
        else:
            asked = int(cause in history.requests or cause in history.plan_runs)
        if count > asked:
            yield f"{instance} ran the Job of {plan} {count} times for {cause}, not {asked}"


def no_command_twice(evidence):
    for run, steps in evidence.history.commands.items():
        for step, started in steps.items():
            if step in COMMANDS and len(started) > 1:
                yield f"In {run}, the command {step} was started {len(started)} times"


def no_request_lost(evidence):
    history = evidence.history
    runs = _runs_by_request(history)
    failed_over = {each.instance for each in evidence.incidents}
    for request, instance in history.requests.items():
        if request in evidence.preempted and instance in failed_over:
            continue
        if not (began := runs.get(history.plan_runs.get(request, request))):
            yield f"The request {request} to {instance} never ran"
            continue
        _, run = began[0]
        steps = PLANS[run.plan][:1] if request in evidence.cut_short else PLANS[run.plan]
        if left := [each for each in steps if not _came_to(history, run, each)]:
            yield f"The request {request} to {instance} never came to step {left[0]}"


def no_request_repeated(evidence):
    """Only a backup from before a request began can bring it back as one that has yet to run."""
    for request, runs in _runs_by_request(evidence.history).items():
        for (first, run), (second, _) in pairwise(runs):
            restores = (each for each in evidence.restores if each.instance == run.instance)
            if not any(each.backed_up_at < first < each.at < second for each in restores):
                yield f"The request {request} to {run.instance} ran again"


def no_gate_skipped(evidence):
    """An approval counts only for the Instance that it was given to, not for a restored one."""
    for run, step, versions in _jobs(evidence.history):
        approval = _request_of(versions), _owner_of(versions[0].body)[1]
        if step == GATED and approval not in evidence.history.approvals:
            yield f"In {run}, step {step} began without an approval"


def no_claim_deleted(evidence):
    for name, fates in evidence.history.claims.items():
        if any(fate is Fate.DELETED for _, fate in fates):
            yield f"The claim of {name} was deleted, and not by its user"


def no_claim_made_again(evidence):
    for name, fates in evidence.history.claims.items():
        for (_, before), (_, fate) in pairwise(sorted(fates, key=itemgetter(0))):
            if fate is Fate.MADE and before is not Fate.GIVEN_UP:
                yield f"The claim of {name} was made again, though its user had not given it up"


def no_password_changed(evidence):
    """Nor a kept output, until the user deletes the Secret that retains them."""
    for instance, writes in evidence.history.kept.items():
        purges, values = sorted(evidence.history.purges.get(instance, ())), defaultdict(set)
        for at, name, value in writes:
            values[name, bisect(purges, at)].add(value)
        for (name, _), seen in values.items():
            if len(seen) > 1:
                yield f"The {name} of {instance} has had {len(seen)} values"


def no_definition_removed(evidence):
    """The suite tries that only while Instances exist."""
    for name in sorted(evidence.history.removed_definitions):
        yield f"The CRD {name} was deleted, and all its objects with it"


def right_shard(evidence):
    for name, instance in evidence.instances.items():
        labels = instance["metadata"].get("labels", {})
        if (key := labels.get(well_known.SHARD_KEY)) != (
            holder := labels.get(well_known.SHARD_HOLDER)
        ):
            yield f"{name} is meant for shard {key}, and is held by {holder}"


def webhook_answers(evidence):
    """It fails open, so nothing else would show that it has stopped."""
    for name in evidence.unchecked:
        yield f"The webhook did not refuse a mistake by the user of {name}"


def nothing_orphaned(evidence):
    strangers = set(map(_place, evidence.strangers))
    for body in evidence.objects:
        name, uid = _owner_of(body)
        if not name or _place(body) in strangers or body["kind"] == "PersistentVolumeClaim":
            continue
        instance, subject = evidence.instances.get(name), f"{body['kind']} {_name(body)}"
        is_beside = instance and _place(body)[1] in ("", _place(instance)[1])
        if not is_beside or uid not in ("", instance["metadata"]["uid"]):
            yield f"{subject} has outlived its Instance"
        elif "-edition-" in _name(body) and _name(body)[-1] != spec_of(instance)[0]:
            yield f"{subject} is of a version that its Instance has left"


def nothing_foreign_touched(evidence):
    for stranger in evidence.strangers:
        kind, namespace, name = _place(stranger)
        present = evidence.by_place.get(_place(stranger))
        if verb := evidence.history.touched.get((f"{kind.lower()}s", namespace, name)):
            yield f"The controller made a {verb} of the foreign {kind} {name}"
        elif present != stranger:
            yield f"The foreign {kind} {name} has been {'changed' if present else 'deleted'}"


def no_finalizer_stuck(evidence):
    for body in filter(_is_deleted, evidence.objects):
        yield f"{body['kind']} {_name(body)} is held by {body['metadata'].get('finalizers')}"


def no_cleanup_skipped(evidence):
    """A finalizer that is let go at once is never stuck."""
    history = evidence.history
    cleanups = (run for run in history.versions if run.plan == "cleanup")
    ended = Counter(run[:2] for run in cleanups if _came_to(history, run, "goodbye"))
    for (name, spec), uids in history.owed_cleanups.items():
        if ended[name, spec] < len(uids):
            yield f"{name} was deleted at spec {spec}, and its cleanup plan did not end"


# Once broken, these stay broken. The others need the controller to be given its time.
ALWAYS = (
    steps_in_order,
    no_job_twice,
    no_command_twice,
    nothing_foreign_touched,
    no_gate_skipped,
    no_claim_deleted,
    no_password_changed,
    no_request_repeated,
    no_claim_made_again,
    no_definition_removed,
    *reaction_verdicts.ALWAYS,
)
AT_REST = (
    last_spec_reached,
    no_request_lost,
    nothing_orphaned,
    no_finalizer_stuck,
    no_cleanup_skipped,
    right_shard,
    webhook_answers,
    *reaction_verdicts.AT_REST,
)


def judge(evidence, verdicts):
    """What each verdict that fails has found, by its name."""
    findings = {verdict.__name__: list(verdict(evidence)) for verdict in verdicts}
    return {name: found for name, found in findings.items() if found}


def _times_of(history, run, step):
    if step in (*COMMANDS, *IDEMPOTENT_COMMANDS):
        return list(history.commands.get(run, {}).get(step, {}).values())
    return [each.at for each in history.versions.get(run, {}).get(step, ())]


def _came_to(history, run, step):
    return bool(_times_of(history, run, step) or history.attempts_at(run, step))


def _healthy_times_of(history, run, step):
    if step in COMMANDS:
        return [at + COMMAND_SECONDS for at in _times_of(history, run, step)]
    if step in IDEMPOTENT_COMMANDS:  # A change of the script may end one early.
        return _times_of(history, run, step)
    versions = history.versions.get(run, {}).get(step, ())
    needs_status = step in (*JOBS, "server")
    attempts = history.attempts_at(run, step)
    unrecorded = [each.at for each in attempts if each.is_of_status == needs_status]
    return [each.at for each in versions if _is_healthy(each.body)] + unrecorded


def _is_healthy(body):
    status = body.get("status", {})
    if body["kind"] == "Job":
        # Kubernetes' Job controller may run a second pod, when it has just been restarted.
        return status.get("succeeded", 0) >= 1
    if body["kind"] == "Deployment":
        counts = {status.get(each) for each in ("replicas", "updatedReplicas", "availableReplicas")}
        return counts == {1} and status["observedGeneration"] == body["metadata"]["generation"]
    return body["kind"] != "PersistentVolumeClaim" or status["phase"] == "Bound"


def _runs_by_request(history):
    """By the name of each PlanRun and the uid of each `planExecution`, when each run began."""
    runs = defaultdict(list)
    for run, _, versions in _jobs(history):
        if run.plan in REQUESTED:
            request = _request_of(versions)
            runs[history.plan_runs.get(request, request)].append((versions[0].at, run))
    return {request: sorted(each) for request, each in runs.items()}


def _jobs(history):
    for run, steps in history.versions.items():
        yield from ((run, step, steps[step]) for step in JOBS if step in steps)


def _request_of(versions):
    return versions[0].body["metadata"]["annotations"][well_known.RUN]


def _owner_of(body):
    """An Instance's name, and its uid if the object tells it."""
    metadata = body["metadata"]
    for owner in metadata.get("ownerReferences", ()):
        if owner["kind"] == "Instance":
            return owner["name"], owner["uid"]
    if body["kind"] == "PlanRun":
        return body["spec"]["instance"], ""
    return metadata.get("labels", {}).get(well_known.INSTANCE), ""


def _is_deleted(body):
    return "deletionTimestamp" in body["metadata"]


def _name(body):
    return body["metadata"]["name"]


def _place(body):
    return body["kind"], body["metadata"].get("namespace", ""), _name(body)
