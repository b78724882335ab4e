"""Renews the certificates that are due, and requests the plans that follow a renewal.

It needs only `status.certificates` and the Secrets, so it goes on whatever the spec or a run does.
A Secret is written before its record: after a crash it is found to be fresh, and only recorded.
"""

from kudo_py.api import well_known
from kudo_py.api.base import Json, Metadata
from kudo_py.api.certificates import CertificateStatus
from kudo_py.api.status import InstanceStatus
from kudo_py.controller.cache.plan_runs import PLAN_RUNS
from kudo_py.controller.context.reconcile_context import ReconcileContext
from kudo_py.engine.base import times
from kudo_py.engine.base.outcome import Blocked, Done, Failed, Outcome, Retry, worst
from kudo_py.engine.data import certificates
from kudo_py.engine.data.certificates import CertificateRequest
from kudo_py.engine.objects.authorship import authorship_of
from kudo_py.engine.objects.ownership import owner_reference, ownership_of
from kudo_py.engine.runs.step_progress.calls import plan_run_name
from kudo_py.engine.scheduling import plan_runs
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import SECRET
from kudo_py.tasks import api_errors
from kudo_py.tasks.kinds.certificate import authority, issuing

_NOT_RENEWED = "CertificateNotRenewed"
_LABELS = (well_known.HERITAGE, well_known.OPERATOR, well_known.INSTANCE)
_ANNOTATIONS = (well_known.PLAN, well_known.PHASE, well_known.STEP, well_known.RUN)


async def renew(ctx: ReconcileContext) -> Outcome:
    """Renew what is due, and set the timer for the rest. If nothing is, it makes no request."""
    _forget_unused(ctx)
    if not ctx.state.status.certificates:
        return Done()
    outcomes = [await _check_authority(ctx)]
    for record in ctx.state.status.certificates:
        if certificates.is_due(record, ctx.clock.now()):
            outcomes.append(await _renew_or_report(ctx, record))
    for plan, records in certificates.unannounced(ctx.state.status).items():
        outcomes.append(await _announce(ctx, plan, records))
    for record in ctx.state.status.certificates:
        for moment in filter(None, (record.renew_at, record.not_after)):
            if not times.has_passed(moment, ctx.clock.now()):
                ctx.clock.requeue_at(times.parse_time(moment))
    return worst([each for each in outcomes if isinstance(each, Retry)])


def _forget_unused(ctx: ReconcileContext) -> None:
    state = ctx.state
    if (records := certificates.in_use(state.status, state.inventory)) != state.status.certificates:
        state.update(InstanceStatus.replace, certificates=records)
    entry = state.inventory.get(certificates.authority_ref(state.metadata.name).key)
    if entry and not (records or entry.optional):  # It stays, but `Ready` no longer needs it.
        state.record_object(entry.replace(optional=True))


async def _check_authority(ctx: ReconcileContext) -> Outcome:
    """Report at once that the authority is gone or replaced, and not only at the next renewal."""
    entry = ctx.state.inventory.get(certificates.authority_ref(ctx.state.metadata.name).key)
    if entry is None or ctx.state.as_read.spec.suspend:
        return Done()
    seen = await ctx.cluster.get_cached(SECRET, entry.name)
    if seen and not seen.gone and seen.uid == entry.uid:
        return Done()
    operator = ctx.parsed_version.spec.operator.name if ctx.parsed_version else ""
    try:
        issuer = await authority.load(ctx, operator)
    except ApiError as error:
        return api_errors.retry_for(error, str(entry))
    if isinstance(issuer, Blocked):
        ctx.findings.blocker = ctx.findings.blocker or Blocker(issuer.reason, issuer.message)
    return Done()


async def _renew_or_report(ctx: ReconcileContext, record: CertificateStatus) -> Outcome:
    try:
        outcome = await _renew(ctx, record)
    except ApiError as error:
        outcome = api_errors.retry_for(error)
    if not isinstance(outcome, Done):
        has_expired = times.has_passed(record.not_after, ctx.clock.now())
        message = (
            f"The certificate in Secret {record.secret} {'expired' if has_expired else 'expires'} "
            f"at {record.not_after}, and cannot be renewed: {outcome.message}"
        )
        ctx.events.warn(_NOT_RENEWED, message)
        if has_expired:
            ctx.findings.blocker = ctx.findings.blocker or Blocker(_NOT_RENEWED, message)
    return outcome


async def _renew(ctx: ReconcileContext, record: CertificateStatus) -> Outcome:
    if ctx.state.as_read.spec.suspend:
        return Blocked(_NOT_RENEWED, "the Instance is suspended. Set its spec.suspend to false.")
    live = await ctx.cluster.read(SECRET, record.secret)
    present = authority.key_pair_in(live)
    altered = Failed(
        _NOT_RENEWED, "the Secret was deleted or edited. Run the plan that issued it again."
    )
    if live is None or present is None or ownership_of(live).instance != ctx.key:
        return altered
    issuer = await authority.load(ctx, ownership_of(live).operator)
    if isinstance(issuer, Blocked):
        return issuer
    # Whoever may edit the Secret must not get other names signed.
    names = tuple(present.hosts)
    if not (issuer.has_issued(present) or certificates.names_digest(names) == record.names):
        return altered
    request = CertificateRequest(
        record.secret, names, record.duration, record.renew_before, record.on_renew
    )
    body = _as_applied(request, live, ctx.state.metadata)
    issued = issuing.completed(request, body, present, issuer, ctx.clock.now())
    if isinstance(issued, Failed):
        return issued
    if issued.pair is not present:
        live = await ctx.cluster.apply(SECRET, issued.body)
        ctx.events.inform("CertificateRenewed", f"Secret {record.secret} has a new certificate.")
    issued.record(ctx)
    entry = ctx.state.inventory[certificates.secret_ref(record.secret).key]
    if entry.fields:  # Or the renewal would count as drift.
        ctx.state.record_object(entry.replace(fields=authorship_of(live).fields))
    return Done()


def _as_applied(request: CertificateRequest, live: Json, instance: Metadata) -> Json:
    """Return the Secret with the metadata that its task gave it, to apply over this version."""
    body, was = request.manifest(), live["metadata"]
    labels, notes = was.get("labels", {}), was.get("annotations", {})
    metadata = body["metadata"]
    metadata["resourceVersion"] = was["resourceVersion"]
    metadata["labels"] = {key: labels[key] for key in _LABELS if key in labels}
    metadata["annotations"] |= {key: notes[key] for key in _ANNOTATIONS if key in notes}
    if ownership_of(live).owner_uid == instance.uid:
        metadata["ownerReferences"] = [owner_reference(instance)]
    return body


async def _announce(ctx: ReconcileContext, plan: str, records: list[CertificateStatus]) -> Outcome:
    """Create one PlanRun for these renewals. Its name follows from them, so none is made twice."""
    instance = ctx.state.metadata
    if plan:
        identity = [instance.uid, [each.fingerprint for each in records]]
        name = plan_run_name(f"{instance.name}-{plan}", identity)
        body = plan_runs.owned_manifest(instance, name, plan, {}, {})
        try:
            created = await ctx.manager.client.create(PLAN_RUNS.path(instance.namespace), body)
            ctx.manager.caches.plan_runs.put(created)
        except ApiError as error:
            if not error.conflict:
                message = f'Plan "{plan}" cannot be requested after a renewal: {error}'
                ctx.events.warn("PlanRunRefused", message)
                return Retry(message, error.retry_after)
        ctx.manager.queue.add(ctx.key)
    for each in records:
        ctx.state.update(certificates.with_record, each.replace(announced=each.renewals))
    return Done()
