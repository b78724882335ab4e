"""Starts and stops an Instance's probes, and returns their latest results."""

import time
from functools import partial

from kudo_py.api import well_known
from kudo_py.api.base import Json
from kudo_py.api.status import InstanceStatus
from kudo_py.controller.context.reconcile_context import ReconcileContext, tenant_client
from kudo_py.controller.probes.attempt import result_of_refusal
from kudo_py.controller.probes.instance_probes import Assignment, InstanceProbes
from kudo_py.controller.probes.pod_client import PodClient
from kudo_py.engine.base.outcome import Retry
from kudo_py.engine.probes import reports
from kudo_py.engine.probes.limits import Load
from kudo_py.engine.probes.pods import Targets, targets_among
from kudo_py.engine.probes.rendered import RenderedProbe
from kudo_py.engine.probes.results import NOT_ASKED, ProbeResults, Reason, Result
from kudo_py.engine.runs.step_progress.commands import selector_of
from kudo_py.engine.spec.declarations import probes
from kudo_py.engine.spec.desired_state import DesiredState
from kudo_py.kube import ApiError
from kudo_py.kube.kinds import POD
from kudo_py.render import RenderError
from kudo_py.tasks.rendering.probes import render_probe

PROBE_FAILED = "ProbeFailed"


async def sync(ctx: ReconcileContext, installed: DesiredState | None) -> ProbeResults:
    """Run the probes of the last completed revision, and no others. It waits for no pod."""
    if not (installed and installed.parsed_version.spec.probes):
        ctx.manager.probes.stop(ctx.key)
        return ProbeResults()
    instance = ctx.state.as_read
    identity = instance.metadata.uid, instance.spec.service_account_name
    own = ctx.manager.probes.for_instance(ctx.key, identity)
    ctx.redactor.add(map(installed.revision.parameters.get, installed.revision.secret))
    own.assign(await _assignments(ctx, installed, own), partial(_pod_client, ctx))
    results = reports.redacted(own.results, ctx.redactor.redact)
    # Without its secret values, nothing could be redacted.
    for report in () if ctx.values.is_locked_out else own.reporter.news(results, time.monotonic()):
        ctx.events.warn(PROBE_FAILED, report)
    return results


def ask_again(ctx: ReconcileContext) -> None:
    """Forget the results so far, as when a run may have changed what the application would say."""
    own = ctx.manager.probes.by_instance.get(ctx.key)
    for prober in own.probers.values() if own else ():
        prober.ask_again()


async def _assignments(
    ctx: ReconcileContext, installed: DesiredState, own: InstanceProbes
) -> dict[str, Assignment | Result]:
    """Decide what each probe asks and where, or why it cannot run."""
    spec = installed.parsed_version.spec
    if own.rendered_for != (sources := (installed.revision.digest, ctx.state.outputs)):
        own.rendered_for, own.rendered, own.found = sources, {}, {}
        # An earlier controller may have let a version complete without checking its probes.
        if fault := next(probes.declaration_problems(spec), None):
            own.rendered_for = None
            return {each.name: _invalid(fault[1]) for each in spec.probes[: probes.MAX_PROBES]}
    assignments: dict[str, Assignment | Result] = {}
    load = Load()
    for index, probe in enumerate(spec.probes):
        assignment = await _assignment(ctx, installed, own, index)
        if isinstance(assignment, Assignment):
            with_it = load.plus(assignment.query, len(assignment.targets))
            if with_it.problem:
                assignment = _invalid(with_it.problem)
            else:
                load = with_it
        assignments[probe.name] = assignment
    return assignments


async def _assignment(
    ctx: ReconcileContext, installed: DesiredState, own: InstanceProbes, index: int
) -> Assignment | Result:
    name = installed.parsed_version.spec.probes[index].name
    as_before = own.assignments.get(name, NOT_ASKED)
    try:
        if name not in own.rendered:
            if ctx.values.is_locked_out:
                return as_before
            renderer, instance = ctx.manager.renderer, ctx.state.instance
            own.rendered[name] = await render_probe(renderer, instance, installed, index)
        probe = own.rendered[name]
        targets = await _targets(ctx, own, name, probe)
    except RenderError as error:
        return _invalid(str(error))
    except ApiError as error:
        ctx.findings.retries.append(Retry(f'Probe "{name}": {error}'))
        if not error.outage:
            return result_of_refusal(error)
        is_same = isinstance(as_before, Assignment) and as_before.query == own.rendered[name].query
        return as_before if is_same else NOT_ASKED
    if not targets:
        selector = selector_of(probe.selector or {}, ctx.key[1])
        return Result(reason=Reason.NOT_RUNNING, message=f"no pod has the labels {selector}")
    return Assignment(probe.query, targets)


async def _targets(
    ctx: ReconcileContext, own: InstanceProbes, name: str, probe: RenderedProbe
) -> Targets:
    """Find a probe's pods as the tenant, with no request unless one of them may have changed."""
    namespace, instance = ctx.key
    owner = (probe.selector or {}).get(well_known.INSTANCE, instance)
    epoch = await ctx.manager.caches.pod_changes.epoch((namespace, owner), ctx.key)
    if name not in own.found or own.found[name][0] is not epoch:
        if probe.selector is not None:
            pods = await ctx.cluster.select(POD, selector_of(probe.selector, instance))
            own.found[name] = epoch, targets_among(pods, probe)
        else:
            pod = await ctx.cluster.read(POD, probe.pod)
            is_own = pod and pod["metadata"].get("labels", {}).get(well_known.INSTANCE) == instance
            own.found[name] = epoch, _target_in(probe, pod) if is_own else None
    if (targets := own.found[name][1]) is not None:
        return targets
    what = _targets, probe.container
    return await ctx.cluster.read_watched(POD, probe.pod, what, partial(_target_in, probe))


def _target_in(probe: RenderedProbe, pod: Json | None) -> Targets:
    return targets_among([pod] if pod else [], probe)


def _pod_client(ctx: ReconcileContext, pod: str) -> PodClient:
    # The client outlives this reconcile, and should not keep the status in memory.
    instance = ctx.state.as_read.replace(status=InstanceStatus())
    return PodClient(tenant_client(ctx.manager, instance), pod)


def _invalid(problem: str) -> Result:
    return Result(reason=Reason.INVALID, message=problem)
