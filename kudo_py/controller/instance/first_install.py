"""Looks for an earlier Instance's data before the first run, if the package asks about it."""

from collections.abc import Awaitable, Sequence
from typing import TypeVar

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.status import InstanceStatus
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.engine.data import checkpoints, first_install
from kudo_py.engine.objects.metadata import ref_of
from kudo_py.engine.spec.desired_state import Blocker, DesiredState
from kudo_py.engine.spec.external_values import retained_secret_name
from kudo_py.engine.spec.validation import INVALID_OPERATOR_VERSION
from kudo_py.engine.status.conditions import FORBIDDEN
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import CLAIM, SECRET, is_name
from kudo_py.render import Renderer
from kudo_py.tasks import api_errors
from kudo_py.tasks.cluster import Cluster
from kudo_py.tasks.context import InstanceContext
from kudo_py.tasks.simulation.first_install import installed_objects, restart_error

T = TypeVar("T")


async def prepare(ctx: ReconcileContext, target: DesiredState) -> DesiredState | Blocker:
    """Decide before the first run. An Instance that may not look for its data must wait."""
    try:
        result = await decide(ctx, ctx.manager.renderer, target)
    except ApiError as error:
        if not error.forbidden:
            raise
        retry = api_errors.retry_for(error, "Cannot look for the data of an earlier Instance")
        ctx.findings.retries.append(retry)
        return Blocker(FORBIDDEN, retry.message, stalled=False)
    if isinstance(result, Blocker):
        return result
    if result:
        ctx.events.inform("NotFirstInstall", result)
    return target


async def decide(ctx: InstanceContext, renderer: Renderer, target: DesiredState) -> Blocker | str:
    """Set `status.firstInstall`. Return a blocker, or else a note if it has just become false.

    It is decided anew until a run has started, since data may be restored while the Instance waits.
    """
    instance, parsed_version = ctx.state.instance, target.parsed_version
    if checkpoints.has_run(instance.status) or not parsed_version.reads_first_install:
        return ""
    if error := await restart_error(renderer, instance, target):
        return Blocker(INVALID_OPERATOR_VERSION, f"{parsed_version} is invalid. {error}")
    why = first_install.earlier_life(instance)
    if not why:
        planned = [
            each.body
            for value in (True, False)
            for each in (
                await installed_objects(renderer, instance, target, first_install=value)
            ).values()
        ]
        found = await _kept_object(ctx.cluster, instance, planned)
        why = f"{found} is there already" if found else ""
    ctx.state.update(InstanceStatus.replace, first_install=not why)
    is_news = why and instance.status.first_install is not False
    return f"`first_install` is false, since {why}." if is_news else ""


async def _kept_object(cluster: Cluster, instance: Instance, planned: Sequence[Json]) -> str:
    """Return an object that holds an earlier Instance's data, if there is one."""
    for namespace in sorted({"", *(ref_of(each).namespace for each in planned)}):
        listing = cluster.within(namespace).select(CLAIM, "")
        is_needed = any(
            first_install.makes_claims(each) and ref_of(each).namespace == namespace
            for each in planned
        )
        for claim in await (listing if is_needed else _unless_forbidden(listing)) or ():
            if first_install.holds_earlier_data(claim, instance, planned):
                return f"{CLAIM.name} {claim['metadata']['name']}"
    for owner in (instance.metadata.name, *first_install.children_among(planned)):
        name = retained_secret_name(owner)
        secret = await _unless_forbidden(cluster.read(SECRET, name)) if is_name(name) else None
        if secret and first_install.is_earlier_secret(secret, instance):
            return f"{SECRET.name} {name}"
    refs = {
        ref_of(each).key: ref_of(each)
        for each in planned
        if first_install.may_outlive_an_instance(each)
    }
    for ref in refs.values():
        kind = await cluster.kind_in_any_version(ref) if is_name(ref.name) else None
        live = await cluster.within(ref.namespace).read(kind, ref.name) if kind else None
        if live and first_install.is_left_over(live):
            return str(ref)
    return ""


async def _unless_forbidden(request: Awaitable[T]) -> T | None:
    """Pass over what the Instance may not read, and so could not have made."""
    try:
        return await request
    except ApiError as error:
        if not error.forbidden:
            raise
        return None
