"""Every field of a status that can hold text or values is sealed, redacted or declared public.

The tests fill each field with a marker of its own, at every place where its model is used, and see
which markers are left after sealing and redaction. To add a field to a status, handle it in
kudo_py/engine/secrets/sealing.py and list it in SEALED or REDACTED, or say below why it is safe.
"""

import json
from datetime import UTC, datetime
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import pytest

from kudo_py.api.base import Model
from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun, PlanRunSpec, PlanRunStatus
from kudo_py.api.progress import State
from kudo_py.api.revisions import Revision
from kudo_py.api.runs import Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.scheduling import plan_runs
from kudo_py.engine.secrets import sealing

SEALED = "Revision.parameters Run.inputs FixedValue.value InstanceStatus.generated"
REDACTED = """
    Run.message Failure.message Attempt.failure RevisionHistoryEntry.message
    CheckStatus.message TriggerStatus.message
    PlanStatus.message PhaseStatus.message StepStatus.message ItemFailure.message
"""

CHECKED_AT_THE_SOURCE = {
    "It is derived from redacted messages, or redacted when it is found.": "Condition.message",
    "A command's output is redacted before it is recorded.": "StepStatus.log",
    "An output that holds a secret fails its task.": "InstanceStatus.outputs ItemProgress.outputs",
    "A `forEach` item that holds a secret fails its step.": "ItemProgress.value Origin.item",
    "Additions that hold a secret stop the replacement.": "Replacement.additions",
    "It is copied from the Instance's redacted status, or is fixed text.": """
        PlanRunStatus.message PlanRunStatus.outputs
    """,
}

PUBLIC = {
    "It names an object. A rendered name that holds a secret is rejected.": """
        ObjectRef.api_version ObjectRef.kind ObjectRef.name ObjectRef.namespace
        EnvironmentBaseline.kind EnvironmentBaseline.name ClaimStatus.name TaskProgress.pod
        Run.plan_run Run.operator_version Revision.operator_version Revision.namespace
        TriggerStatus.plan_run
        InventoryEntry.plan_run ScheduleStatus.last_plan_run InstanceStatus.restored_from
    """,
    "It is a name from the package or from the spec.": """
        InstanceStatus.plan_status InstanceStatus.immutable_parameters
        InstanceStatus.derived_outputs PlanStatus.name PhaseStatus.name StepStatus.name
        Run.plan Run.secret_inputs Revision.explicit Revision.secret Edit.plans Request.plan_name
        CheckStatus.name InstanceStatus.triggers
        Attempt.remaining Attempt.unsettled Attempt.done ScheduleStatus.name FailedRun.plan
        Run.failed_step Run.on_failure Run.finally_plan Failure.step
    """,
    "It is a UID.": """
        Run.uid PlanStatus.uid Request.uid InventoryEntry.uid Replacement.uid ClaimStatus.uid
        InstanceStatus.retained
    """,
    "It is a digest.": """
        Revision.digest Revision.content Run.digest Run.previous Attempt.digest
        StepStatus.previous ItemProgress.previous Origin.previous Origin.mounts
        InventoryEntry.hash InventoryEntry.fields EnvironmentBaseline.hash ScheduleStatus.digest
        InstanceStatus.spent_requests
    """,
    "It is a time.": """
        Condition.last_transition_time PlanStatus.last_updated_timestamp StepStatus.deadline
        StepStatus.retry_at TaskProgress.until Run.started_at Run.finished_at Run.deadline
        Run.paused_at Run.cancelled_at Revision.completed_at Edit.time
        CheckStatus.since TriggerStatus.last_fired_at TriggerStatus.last_ended_at
        ScheduleStatus.next_at ScheduleStatus.last_at ScheduleStatus.last_success_at
        ScheduleStatus.overdue_at FailedRun.finished_at
        ItemProgress.deadline Run.stuck_since PlanRunStatus.started_at PlanRunStatus.finished_at
    """,
    "It is a valid duration, which says no more than the deadline beside it.": """
        Run.timeout StepStatus.timeout ItemProgress.timeout TaskProgress.duration
    """,
    "It is one of a fixed set of words.": """
        Condition.type Condition.reason Run.reason ScheduleStatus.reason Request.stale_status
        FailedRun.reason PlanRunStatus.reason TriggerStatus.reason Failure.reason ItemFailure.reason
    """,
    "It describes a certificate, which is public and may hold no secret.": """
        CertificateStatus.secret CertificateStatus.duration CertificateStatus.renew_before
        CertificateStatus.on_renew CertificateStatus.names CertificateStatus.authority
        CertificateStatus.fingerprint CertificateStatus.not_before CertificateStatus.not_after
        CertificateStatus.renew_at
    """,
    "It is the name of a field manager.": "Edit.manager",
    "It is about a schedule, which is in the spec or the package, and reads no secret.": """
        ScheduleStatus.message ScheduleStatus.plan ScheduleStatus.cron ScheduleStatus.time_zone
    """,
    "It names fields and objects, and quotes no value.": "Replacement.cause",
    "It is a claim's size, or a workload's replicas.": "InventoryEntry.size Replacement.carried",
    "It is our labels, and digests and annotations of the pods that Helm left.": """
        Replacement.adopted_pods
    """,
}

KEY = "a-key"
"""The key of each map of values, which is declared secret wherever a status can say so."""


def filled(model: type[Model], places: dict[str, str], path: str) -> Any:
    """Return the model with every field set. `places` gets the field that each marker is in."""
    values = {}
    for name, info in model.model_fields.items():
        declarer = next(each for each in model.__mro__ if name in each.__annotations__)
        field = f"{declarer.__name__}.{name}"
        values[name] = sample(info.annotation, places, f"{path}.{name}", field)
    declared_secret = {Revision: "secret", Run: "secret_inputs"}.get(model)
    if declared_secret:
        values[declared_secret] += (KEY,)
    return model(**values)


def sample(kind: Any, places: dict[str, str], path: str, field: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType, Annotated):
        [inner] = arguments[:1] if origin is Annotated else set(arguments) - {NoneType}
        return sample(inner, places, path, field)
    if origin is Literal:
        return arguments[0]
    if origin in (tuple, list):
        return (sample(arguments[0], places, path, field),)
    if origin is dict:
        key = KEY if arguments[1] is Any else sample(str, places, f"{path}:key", field)
        return {key: sample(arguments[1], places, path, field)}
    if kind in (str, Any):
        places[f"<{path}>"] = field
        return f"<{path}>"
    if kind in (bool, int, float):
        return kind(1)
    return next(iter(kind)) if issubclass(kind, Enum) else filled(kind, places, path)


def markers_in(model: Model, places: dict[str, str]) -> set[str]:
    text = json.dumps(model.to_json())
    return {marker for marker in places if marker in text}


def markers_of(fields: str, places: dict[str, str]) -> set[str]:
    return {marker for marker, field in places.items() if field in fields.split()}


def as_stored(status: InstanceStatus) -> InstanceStatus:
    return sealing.sealed(sealing.with_messages(status, lambda _: "[redacted]"), b"key")[0]


@pytest.fixture
def places() -> dict[str, str]:
    return {}


@pytest.fixture
def status(places: dict[str, str]) -> InstanceStatus:
    return filled(InstanceStatus, places, "status")


def test_each_field_that_can_hold_text_is_classified_once(status, places):
    filled(PlanRunStatus, places, "planRun.status")
    groups = (SEALED, REDACTED, *CHECKED_AT_THE_SOURCE.values(), *PUBLIC.values())
    listed = [field for group in groups for field in group.split()]
    fields = set(places.values())
    assert fields - set(listed) == set(), "Seal or redact these, or declare why they are public."
    assert sorted(listed) == sorted(fields)


def test_sealing_hides_the_sealed_fields_wherever_they_occur_and_no_others(status, places):
    stored, _ = sealing.sealed(status, b"key")
    assert markers_in(status, places) == set(places)
    assert set(places) - markers_in(stored, places) == markers_of(SEALED, places)


def test_the_redactor_learns_every_sealed_value(status, places):
    assert set(sealing.secrets_in(status)) == markers_of(SEALED, places)


def test_redaction_reaches_the_redacted_fields_wherever_they_occur_and_no_others(status, places):
    redacted = sealing.with_messages(status, lambda _: "[redacted]")
    assert set(places) - markers_in(redacted, places) == markers_of(REDACTED, places)


@pytest.mark.parametrize("state", [State.IN_PROGRESS, State.FATAL_ERROR])
def test_a_plan_run_copies_nothing_that_its_instance_hides(status, places, state):
    run = status.run.replace(status=state, cancelled_at="")
    [plan] = status.plan_status.values()
    status = status.replace(run=run, plan_status={run.plan: plan.replace(uid=run.uid)})
    plan_run = PlanRun(metadata={"uid": run.uid}, spec=PlanRunSpec(instance="db", plan=run.plan))

    def copied(status: InstanceStatus) -> set[str]:
        instance = Instance().replace(status=status)
        return markers_in(plan_runs.status_of(plan_run, instance, datetime.now(UTC)), places)

    assert copied(status) & markers_of(REDACTED, places)
    assert not copied(status) & markers_of(SEALED, places)
    assert not copied(as_stored(status)) & markers_of(f"{SEALED} {REDACTED}", places)
