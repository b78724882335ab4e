"""The validating webhook. It says early what the controller would say, with the same checks."""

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
from kudo_py.controller.typed import admission as typed
from kudo_py.engine.base.limits import clipped
from kudo_py.engine.spec import unread_settings, validation
from kudo_py.engine.spec.desired_state import INVALID_SPEC, Blocker, resolve
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.requests import why_refused
from kudo_py.engine.triggers import schedules
from kudo_py.errors import KudoError, listing
from kudo_py.kube.kinds import is_name
from kudo_py.packages.loading.templates import task_templates
from kudo_py.tasks.registry import check_task
from kudo_py.tasks.rendering.plans import template_set


@dataclass(frozen=True)
class _Verdict:
    refusal: str = ""
    warning: str = ""


def routes(manager: Manager, is_secret_path: Callable[[str], bool]) -> list[web.RouteDef]:
    async def validate(request: web.Request) -> web.Response:
        # An answer tells of the namespace that the request names, so only the API server gets one.
        if not is_secret_path(request.path):
            raise web.HTTPNotFound
        try:
            review = await request.json()
            uid, verdict = review["request"]["uid"], await _judge(manager, review["request"])
        except ConnectionError:  # The API server has stopped waiting, which is no fault of ours.
            raise web.HTTPBadRequest from None
        except (ValueError, KeyError, TypeError):
            raise web.HTTPBadRequest(text="Expected an AdmissionReview.\n") from None
        response: Json = {"uid": uid, "allowed": not verdict.refusal}
        if verdict.refusal:
            response["status"] = {
                "code": HTTPStatus.BAD_REQUEST,
                "message": clipped(verdict.refusal),
            }
        if verdict.warning:
            response["warnings"] = [" ".join(clipped(verdict.warning).split())]
        answer = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
        return web.json_response(answer | {"response": response})

    return [web.post("/validate/{secret}", validate)]


async def _judge(manager: Manager, request: Json) -> _Verdict:
    new, old = request["object"], request.get("oldObject")
    # What is already stored must never keep a label or a finalizer from changing.
    if old and old.get("spec") == new.get("spec"):
        return _Verdict()
    try:
        if new["apiVersion"] == TYPED_API_VERSION:
            pair = typed.instances_for(manager, new, old)
            if isinstance(pair, Blocker):
                return _Verdict(warning=pair.message)
            return await _judge_instance(manager, *pair)
        if new["kind"] == OperatorVersion.KIND:
            return await _judge_operator_version(manager, ParsedVersion(new))
        if new["kind"] == PlanRun.KIND:
            return await _judge_plan_run(manager, PlanRun.model_validate(new))
        earlier = Instance.model_validate(old) if old else None
        return await _judge_instance(manager, Instance.model_validate(new), earlier)
    except KudoError as error:
        return _Verdict(warning=f"Not checked: {error}")


async def _judge_operator_version(manager: Manager, parsed_version: ParsedVersion) -> _Verdict:
    # One that is only ever upgraded to needs no deploy plan.
    bearable = [
        *validation.deploy_faults(parsed_version),
        *validation.tolerated_faults(parsed_version),
    ]
    doubts = [fault.message for fault in bearable]
    doubts += (message for _, message in unread_settings.problems(parsed_version))
    faults = [fault.message for fault in validation.all_faults(parsed_version, check_task)]
    errors = await manager.renderer.check(
        template_set(parsed_version), tenant=parsed_version.namespace
    )
    if parsed_version.conventions.lenient:
        # In KUDO a file that no task names is never read.
        named = {name for task in parsed_version.spec.tasks for name in task_templates(task)}
        named |= {patch.template for patch in parsed_version.spec.patches}
        doubts += (str(error) for error in errors if error.template not in named)
    mistakes = [each for each in (*faults, *map(str, errors)) if each not in doubts]
    if not mistakes and (why := await typed.why_refused(manager, parsed_version)):
        return _Verdict(refusal=why)
    return _Verdict(
        listing(mistakes, most=5, separator=" "), listing(doubts, most=5, separator=" ")
    )


async def _judge_instance(
    manager: Manager, instance: Instance, earlier: Instance | None
) -> _Verdict:
    if manager.tenancy.namespace not in ("", instance.metadata.namespace):
        return _Verdict()
    if blocker := manager.tenancy.objection(instance):
        return _Verdict(warning=blocker.message)
    key, namespace = instance.operator_version_key, instance.metadata.namespace
    verdict = _check(
        instance, earlier, await manager.operator_versions.peek(key, namespace, fresh=False)
    )
    if verdict == _Verdict():
        return verdict
    # The OperatorVersion may have been applied a moment before.
    return _check(
        instance, earlier, await manager.operator_versions.peek(key, namespace, fresh=True)
    )


def _check(
    instance: Instance, earlier: Instance | None, parsed_version: ParsedVersion | None
) -> _Verdict:
    desired, plan = resolve(instance, parsed_version), instance.spec.plan_execution.plan_name
    if isinstance(desired, Blocker):
        is_new = earlier is None or _wishes(earlier) != _wishes(instance)
        if desired.reason == INVALID_SPEC and is_new:
            return _Verdict(refusal=desired.message)
        return _Verdict(_check_schedules(instance, earlier, None).refusal, desired.message)
    is_asked = earlier is None or earlier.spec.plan_execution != instance.spec.plan_execution
    if plan and is_asked and (why := validation.why_not_runnable(desired.parsed_version, plan)):
        return _Verdict(refusal=why)
    return _check_schedules(instance, earlier, desired.parsed_version)


def _check_schedules(
    instance: Instance, earlier: Instance | None, parsed_version: ParsedVersion | None
) -> _Verdict:
    """A mistake that is already stored must not keep the rest from being edited."""
    problems = list(filter(None, schedules.problems(instance.spec.schedules, parsed_version)))
    stored = schedules.problems(earlier.spec.schedules, parsed_version) if earlier else []
    if earlier and earlier.operator_version_key != instance.operator_version_key:
        stored = schedules.problems(earlier.spec.schedules, None)
    if new := [problem for problem in problems if problem not in stored]:
        return _Verdict(refusal=listing(new, most=5, separator=" "))
    return _Verdict(warning=listing(problems, most=5, separator=" "))


def _wishes(instance: Instance) -> object:
    return instance.operator_version_key, instance.spec.parameters, instance.spec.parameters_from


async def _judge_plan_run(manager: Manager, plan_run: PlanRun) -> _Verdict:
    key = namespace, name = plan_run.metadata.namespace, plan_run.spec.instance
    if manager.tenancy.namespace not in ("", namespace):
        return _Verdict()
    if not is_name(name):
        return _Verdict(refusal="Set spec.instance to the name of an Instance in this namespace.")
    verdict = await _check_plan_run(manager, plan_run, manager.instances.get(key), fresh=False)
    if verdict == _Verdict():
        return verdict
    # The Instance or its OperatorVersion may have been applied a moment before.
    body = await manager.client.find(INSTANCES.path(*key))
    instance = Instance.model_validate(body) if body else None
    return await _check_plan_run(manager, plan_run, instance, fresh=True)


async def _check_plan_run(
    manager: Manager, plan_run: PlanRun, instance: Instance | None, *, fresh: bool
) -> _Verdict:
    spec = plan_run.spec
    if instance is None:
        return _Verdict(warning=f'There is no Instance "{spec.instance}" yet. The run will wait.')
    key, namespace = instance.operator_version_key, instance.metadata.namespace
    parsed_version = await manager.operator_versions.peek(key, namespace, fresh=fresh)
    if parsed_version is None:
        return _Verdict(warning=f'Not checked: OperatorVersion "{key[1]}" was not found.')
    if spec.retry_of:  # It takes the inputs of the run that failed.
        why = validation.why_not_runnable(parsed_version, spec.plan)
    else:
        why = why_refused(parsed_version, spec.plan, spec.inputs)
    # Until an upgrade completes, the run may work from the version before it.
    completed = instance.status.completed
    is_certain = completed is None or completed.content == parsed_version.content
    return _Verdict(refusal=why) if is_certain else _Verdict(warning=why)
