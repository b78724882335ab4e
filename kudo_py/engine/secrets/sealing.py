"""Seals the secret values in a status, and redacts its messages.

The controller works with the real values, and stores a keyed digest of each. A value that is still
sealed is one that its reader may not read, or that has been lost.
tests/unit/engine/secrets/test_status_secrets.py fails for a status field that is neither
handled here nor declared public.
"""

import hmac
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from kudo_py.api.automation_status import CheckStatus, TriggerStatus
from kudo_py.api.base import Json
from kudo_py.api.progress import ItemProgress, PlanStatus, StepStatus
from kudo_py.api.revisions import Revision
from kudo_py.api.runs import Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.canonical import canonical
from kudo_py.engine.base.plan_steps import map_steps

_MARK = "kudo.dev/secret-digest"
_Entry = TypeVar("_Entry", CheckStatus, TriggerStatus)


def keyed_digest(key: bytes, value: Any) -> str:
    return hmac.new(key, canonical(value).encode(), "sha256").hexdigest()[:32]


def is_sealed(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {_MARK}


def sealed(status: InstanceStatus, key: bytes) -> tuple[InstanceStatus, Json]:
    """Return the status as it is stored, and the values that it needs, by digest.

    Nothing is rendered from `status.trials`, so an abandoned password is not kept for them.
    """
    values: Json = {}

    def seal(value: Any) -> Any:
        if value is None or is_sealed(value):
            return value
        values[digest := keyed_digest(key, value)] = value
        return {_MARK: digest}

    stored = _with_each_secret(status.replace(trials=()), seal)
    needed = dict(values)
    trials = _with_each_secret(InstanceStatus(trials=status.trials), seal).trials
    return stored.replace(trials=trials), needed


def unsealed(status: InstanceStatus, values: Mapping[str, Any]) -> InstanceStatus:
    """Replace each digest with its value, where `values` has that."""
    return _with_each_secret(
        status, lambda value: values.get(value[_MARK], value) if is_sealed(value) else value
    )


def secrets_in(status: InstanceStatus) -> list[Any]:
    """Return every secret value in the status, sealed or not."""
    found: list[Any] = []
    _with_each_secret(status, found.append)
    return [value for value in found if value is not None]


def with_secret_names(status: InstanceStatus, names: Collection[str]) -> InstanceStatus:
    """Flag these parameters as secret throughout, so that their earlier values are sealed too."""

    def marked(revision: Revision) -> Revision:
        secret = {*revision.secret, *(name for name in names if name in revision.parameters)}
        return revision.replace(secret=tuple(sorted(secret)))

    fixed = {
        name: each.replace(secret=each.secret or name in names)
        for name, each in status.immutable_parameters.items()
    }
    return _with_each_revision(status, marked).replace(immutable_parameters=fixed)


def with_messages(status: InstanceStatus, change: Callable[[str], str]) -> InstanceStatus:
    """Apply `change` to every message, except those of conditions, which are derived afterwards."""

    def of_item(item: ItemProgress) -> ItemProgress:
        failure = item.failure
        return item.replace(failure=failure and failure.replace(message=change(failure.message)))

    def of_step(step: StepStatus) -> StepStatus:
        items = step.items and tuple(map(of_item, step.items))
        return step.replace(message=change(step.message), items=items)

    def of_plan(plan: PlanStatus) -> PlanStatus:
        plan = map_steps(plan, of_step)
        phases = tuple(phase.replace(message=change(phase.message)) for phase in plan.phases)
        return plan.replace(message=change(plan.message), phases=phases)

    def of_run(run: Run) -> Run:
        failure = run.failure and run.failure.replace(message=change(run.failure.message))
        return run.replace(message=change(run.message), failure=failure)

    def of_entry(entry: _Entry) -> _Entry:
        return entry.replace(message=change(entry.message))

    attempt = status.attempted
    return _with_each_run(status, of_run).replace(
        plan_status={name: of_plan(plan) for name, plan in status.plan_status.items()},
        attempted=attempt and attempt.replace(failure=change(attempt.failure)),
        trials=tuple(each.replace(message=change(each.message)) for each in status.trials),
        checks=tuple(map(of_entry, status.checks)),
        triggers={name: of_entry(each) for name, each in status.triggers.items()},
        recovery=status.recovery and of_entry(status.recovery),
    )


def _with_each_secret(status: InstanceStatus, change: Callable[[Any], Any]) -> InstanceStatus:
    def among(values: Json, names: Collection[str]) -> Json:
        return {name: change(value) if name in names else value for name, value in values.items()}

    status = _with_each_revision(
        status, lambda each: each.replace(parameters=among(each.parameters, each.secret))
    )
    status = _with_each_run(
        status, lambda run: run.replace(inputs=among(run.inputs, run.secret_inputs))
    )
    fixed = {
        name: each.replace(value=change(each.value)) if each.secret else each
        for name, each in status.immutable_parameters.items()
    }
    generated = among(status.generated, status.generated)
    return status.replace(immutable_parameters=fixed, generated=generated)


def _with_each_revision(
    status: InstanceStatus, change: Callable[[Revision], Revision]
) -> InstanceStatus:
    status = _with_each_run(
        status, lambda run: run.replace(revision=run.revision and change(run.revision))
    )
    return status.replace(
        completed=status.completed and change(status.completed),
        revisions=tuple(map(change, status.revisions)),
        engaged=tuple(map(change, status.engaged)),
        trials=tuple(each.replace(revision=change(each.revision)) for each in status.trials),
    )


def _with_each_run(status: InstanceStatus, change: Callable[[Run], Run]) -> InstanceStatus:
    return status.replace(
        run=status.run and change(status.run),
        shared_runs=tuple(map(change, status.shared_runs)),
        parked_runs=tuple(map(change, status.parked_runs)),
        history=tuple(map(change, status.history)),
        sources=tuple(map(change, status.sources)),
    )
