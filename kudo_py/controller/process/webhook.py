"""The validating webhook. It reports early what a reconcile would, with the same checks."""

from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus

from aiohttp import web

from kudo_py.api.base import Json
from kudo_py.api.custom_resource import TYPED_API_VERSION
from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.api.plan_run import PlanRun
from kudo_py.controller.cache.stores import INSTANCES
from kudo_py.controller.manager import Manager
from kudo_py.controller.process import kudo_compat
from kudo_py.controller.typed import admission as typed
from kudo_py.decoding import decode
from kudo_py.engine.base.limits import clipped
from kudo_py.engine.spec import validation
from kudo_py.engine.spec.declarations import schedules, unread_settings
from kudo_py.engine.spec.desired_state import INVALID_SPEC, Blocker, resolve
from kudo_py.engine.spec.inputs import why_rejected
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.errors import KudoError, listing
from kudo_py.kube.kinds import is_name
from kudo_py.tasks.registry import KINDS, check_task
from kudo_py.tasks.rendering.parameter_rules import validated
from kudo_py.tasks.rendering.template_context import template_set


@dataclass(frozen=True)
class _Admission:
    """The answer to an admission request. It is allowed unless there is a refusal."""

    refusal: str = ""
    warning: str = ""


def routes(manager: Manager, is_secret_path: Callable[[str], bool]) -> list[web.RouteDef]:
    async def validate(request: web.Request) -> web.Response:
        # An answer tells of the namespace that the request names, so only the API server gets one.
        if not is_secret_path(request.path):
            raise web.HTTPNotFound
        try:
            review = await request.json(loads=decode)
            uid, admission = review["request"]["uid"], await _review(manager, review["request"])
        except ConnectionError:  # The API server has stopped waiting, which is no fault of ours.
            raise web.HTTPBadRequest from None
        except (ValueError, KeyError, TypeError):
            raise web.HTTPBadRequest(text="Expected an AdmissionReview.\n") from None
        response: Json = {"uid": uid, "allowed": not admission.refusal}
        if admission.refusal:
            response["status"] = {
                "code": HTTPStatus.BAD_REQUEST,
                "message": clipped(admission.refusal),
            }
        if admission.warning:
            response["warnings"] = [" ".join(clipped(admission.warning).split())]
        answer = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
        return web.json_response(answer | {"response": response})

    return [web.post("/validate/{secret}", validate)]


async def _review(manager: Manager, request: Json) -> _Admission:
    new, old = request["object"], request.get("oldObject")
    # What is already stored must never keep a label or a finalizer from changing.
    if old and old.get("spec") == new.get("spec"):
        return _Admission()
    try:
        if new["apiVersion"] == TYPED_API_VERSION:
            pair = typed.instances_for(manager, new, old)
            if isinstance(pair, Blocker):
                return _Admission(warning=pair.message)
            return await _review_instance(manager, *pair)
        if new["kind"] == OperatorVersion.KIND:
            return await _review_operator_version(manager, ParsedVersion(new, KINDS))
        if new["kind"] == PlanRun.KIND:
            return await _review_plan_run(manager, PlanRun.model_validate(new))
        earlier = Instance.model_validate(old) if old else None
        return await _review_instance(manager, Instance.model_validate(new), earlier)
    except KudoError as error:
        return _Admission(warning=f"Not checked: {error}")


async def _review_operator_version(manager: Manager, parsed_version: ParsedVersion) -> _Admission:
    # One that is only ever upgraded to needs no deploy plan.
    tolerated = [
        *validation.deploy_faults(parsed_version),
        *validation.tolerated_faults(parsed_version),
    ]
    warnings = [fault.message for fault in tolerated]
    warnings += (message for _, message in unread_settings.problems(parsed_version))
    faults = [fault.message for fault in validation.all_faults(parsed_version, check_task)]
    errors = await manager.renderer.check(
        template_set(parsed_version), tenant=parsed_version.namespace
    )
    if parsed_version.conventions.ignores_unused_templates:
        warnings += map(str, kudo_compat.errors_in_unused_templates(parsed_version, errors))
    problems = [each for each in (*faults, *map(str, errors)) if each not in warnings]
    if not problems and (why := await typed.why_rejected(manager, parsed_version)):
        return _Admission(refusal=why)
    return _Admission(
        listing(problems, limit=5, separator=" "), listing(warnings, limit=5, separator=" ")
    )


async def _review_instance(
    manager: Manager, instance: Instance, earlier: Instance | None
) -> _Admission:
    if manager.tenancy.namespace not in ("", instance.metadata.namespace):
        return _Admission()
    if blocker := manager.tenancy.blocker_for(instance):
        return _Admission(warning=blocker.message)
    key, namespace = instance.operator_version_key, instance.metadata.namespace
    admission = await _check(
        manager,
        instance,
        earlier,
        await manager.caches.operator_versions.peek(key, namespace, fresh=False),
    )
    if admission == _Admission():
        return admission
    # The OperatorVersion may have been applied a moment before.
    return await _check(
        manager,
        instance,
        earlier,
        await manager.caches.operator_versions.peek(key, namespace, fresh=True),
    )


async def _check(
    manager: Manager,
    instance: Instance,
    earlier: Instance | None,
    parsed_version: ParsedVersion | None,
) -> _Admission:
    desired = await validated(manager.renderer, instance, resolve(instance, parsed_version))
    plan = instance.spec.plan_execution.plan_name
    if isinstance(desired, Blocker):
        is_new = earlier is None or _desired_inputs(earlier) != _desired_inputs(instance)
        if desired.reason == INVALID_SPEC and is_new:
            return _Admission(refusal=desired.message)
        return _Admission(_check_schedules(instance, earlier, None).refusal, desired.message)
    is_asked = earlier is None or earlier.spec.plan_execution != instance.spec.plan_execution
    if plan and is_asked and (why := validation.why_not_runnable(desired.parsed_version, plan)):
        return _Admission(refusal=why)
    return _check_schedules(instance, earlier, desired.parsed_version)


def _check_schedules(
    instance: Instance, earlier: Instance | None, parsed_version: ParsedVersion | None
) -> _Admission:
    """Reject new problems of the schedules. One already stored must not block other edits."""
    problems = schedules.problems(instance.spec.schedules, parsed_version)
    stored = schedules.problems(earlier.spec.schedules, parsed_version) if earlier else []
    if earlier and earlier.operator_version_key != instance.operator_version_key:
        stored = schedules.problems(earlier.spec.schedules, None)
    if new := [problem for problem in problems if problem not in stored]:
        return _Admission(refusal=listing(new, limit=5, separator=" "))
    return _Admission(warning=listing(problems, limit=5, separator=" "))


def _desired_inputs(instance: Instance) -> object:
    return instance.operator_version_key, instance.spec.parameters, instance.spec.parameters_from


async def _review_plan_run(manager: Manager, plan_run: PlanRun) -> _Admission:
    key = namespace, name = plan_run.metadata.namespace, plan_run.spec.instance
    if manager.tenancy.namespace not in ("", namespace):
        return _Admission()
    if not is_name(name):
        return _Admission(refusal="Set spec.instance to the name of an Instance in this namespace.")
    admission = await _check_plan_run(
        manager, plan_run, manager.caches.instances.get(key), fresh=False
    )
    if admission == _Admission():
        return admission
    # The Instance or its OperatorVersion may have been applied a moment before.
    body = await manager.client.find(INSTANCES.path(*key))
    instance = Instance.model_validate(body) if body else None
    return await _check_plan_run(manager, plan_run, instance, fresh=True)


async def _check_plan_run(
    manager: Manager, plan_run: PlanRun, instance: Instance | None, *, fresh: bool
) -> _Admission:
    spec = plan_run.spec
    if instance is None:
        return _Admission(warning=f'There is no Instance "{spec.instance}" yet. The run will wait.')
    key, namespace = instance.operator_version_key, instance.metadata.namespace
    parsed_version = await manager.caches.operator_versions.peek(key, namespace, fresh=fresh)
    if parsed_version is None:
        return _Admission(warning=f'Not checked: OperatorVersion "{key[1]}" was not found.')
    if spec.retry_of:  # It takes the inputs of the run that failed.
        why = validation.why_not_runnable(parsed_version, spec.plan)
    else:
        why = why_rejected(parsed_version, spec.plan, spec.inputs)
    # Until an upgrade completes, the run may work from the version before it.
    completed = instance.status.completed
    is_certain = completed is None or completed.content == parsed_version.content
    return _Admission(refusal=why) if is_certain else _Admission(warning=why)
