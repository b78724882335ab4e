"""Chooses the spec and the values that a cleanup plan runs with.

A deletion often takes the sources of the values along, and may follow a mistake in the spec.
Neither is a reason to skip the plan, or to start it again.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from kudo_py.api.instance import Instance
from kudo_py.api.revisions import Revision
from kudo_py.api.runs import Cause, Run
from kudo_py.api.status import InstanceStatus
from kudo_py.engine.base.abridging import is_stand_in, restored
from kudo_py.engine.base.canonical import digest_of, same
from kudo_py.engine.runs import revision_history
from kudo_py.engine.secrets.sealing import is_sealed
from kudo_py.engine.spec.desired_state import Blocker, DesiredState, public_digest, resolve
from kudo_py.engine.spec.external_values import ExternalValues, names_to_generate
from kudo_py.engine.spec.parsed_version import CLEANUP, ParsedVersion


def cleanup_run(status: InstanceStatus) -> Run | None:
    """Return the latest run if the deletion started it."""
    return status.run if status.run and status.run.cause is Cause.DELETION else None


def earlier_specs(instance: Instance) -> list[Revision]:
    """Return the specs to fall back on, best first: the plan's own, then what is installed."""
    status, run = instance.status, cleanup_run(instance.status)
    installed = status.completed
    if installed is None and (tried := revision_history.unfinished(status) or status.trials):
        revision = tried[0].revision
        values = restored(revision.parameters, [instance.spec.parameters])
        installed = revision.replace(parameters=values)
    return [each for each in (run and run.revision, installed) if each]


def cleanup_target(
    instance: Instance,
    wanted: ParsedVersion | None,
    earlier: Sequence[DesiredState] = (),
    external_values: ExternalValues | Blocker | None = None,
) -> DesiredState | None:
    """Return the spec, if need be with recorded values, or else the best of the `earlier_specs`.

    `earlier` pairs each of those with its OperatorVersion as it is now, if that still exists.
    """
    desired = resolve(instance, wanted, external_values)
    target = (
        desired
        if isinstance(desired, DesiredState)
        else _with_recorded_values(resolve(instance, wanted), instance)
        or next(map(_with_present_content, earlier), None)
    )
    if target is None or CLEANUP not in target.parsed_version.plans:
        return None
    run = cleanup_run(instance.status)
    return _continuing(run, target) if run else target


def lacks_values(target: DesiredState) -> bool:
    """Return whether a value is lost, so that only its digest or a placeholder is left."""
    return any(map(_is_lost, target.revision.parameters.values()))


def _with_recorded_values(spec: DesiredState | Blocker, instance: Instance) -> DesiredState | None:
    """Fill in each value that could not be read with the one that was used last."""
    if isinstance(spec, Blocker):
        return None
    run = cleanup_run(instance.status)
    own = [run.revision] if run and run.revision else []
    records = [*own, *reversed(instance.status.engaged), *earlier_specs(instance)]
    values, secret = dict(spec.revision.parameters), set(spec.revision.secret)
    generated = instance.status.generated.keys() & names_to_generate(instance, spec.parsed_version)
    values |= {name: instance.status.generated[name] for name in generated}
    for name in spec.unread - generated:
        if not (known := [each for each in records if name in each.parameters]):
            return None
        values[name] = _first_known(each.parameters[name] for each in known)
        secret.update(name for each in known if name in each.secret)
    revision = spec.revision.replace(parameters=values, secret=tuple(sorted(secret)))
    return replace(spec, revision=revision, unread=frozenset())


def _with_present_content(target: DesiredState) -> DesiredState:
    """Give the target a new digest if its OperatorVersion was edited, so a failed plan reruns."""
    revision, content = target.revision, target.parsed_version.content
    if content == revision.content:  # A spec that never completed is stored without its nulls.
        values = dict.fromkeys(target.parsed_version.parameters) | revision.parameters
        return replace(target, revision=revision.replace(parameters=values))
    digest = digest_of([revision.digest, content])
    return replace(target, revision=revision.replace(content=content, digest=digest))


def _continuing(run: Run, target: DesiredState) -> DesiredState:
    """Return the target as the run's own revision, unless something has really changed.

    Digests cannot tell. A foreground deletion removes their key with the Secret that holds it.
    """
    wanted = target.revision
    if (own := run.revision) is None:  # KUDO or an earlier release started it.
        is_alike = public_digest(run.digest) == public_digest(wanted.digest)
        return replace(target, revision=wanted.replace(digest=run.digest)) if is_alike else target
    if (own.operator_version_key, own.content) != (wanted.operator_version_key, wanted.content):
        return target
    pairs = {name: (own.parameters.get(name), value) for name, value in wanted.parameters.items()}
    changed = {
        name for name, pair in pairs.items() if not (any(map(_is_lost, pair)) or same(*pair))
    }
    if not run.status.terminal:  # A change that comes only from a source waits for the run.
        changed -= target.supplied
    if changed:
        return target
    values = {name: _first_known(pair) for name, pair in pairs.items()}
    return replace(target, revision=own.replace(parameters=values))


def _first_known(values: Iterable[Any]) -> Any:
    return min(values, key=_is_lost)


def _is_lost(value: Any) -> bool:
    return is_sealed(value) or is_stand_in(value)
