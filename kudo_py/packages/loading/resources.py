"""Builds the Operator and the OperatorVersion from a package's parsed files."""

from typing import Any

from kudo_py.api.automation import Check, Probe, Trigger
from kudo_py.api.base import Metadata, Reference
from kudo_py.api.operator import Operator, OperatorSpec
from kudo_py.api.operator_version import (
    OperatorVersion,
    OperatorVersionSpec,
    Output,
    TemplateEngine,
    operator_version_name,
)
from kudo_py.api.parameters import Parameter
from kudo_py.api.plans import Phase, Plan, Step
from kudo_py.api.tasks import Task
from kudo_py.durations import with_unit
from kudo_py.engine.spec.conventions import CONVENTIONS
from kudo_py.engine.spec.task_declaration import FieldType, declaration_of
from kudo_py.packages.loading import kudo_compat
from kudo_py.packages.loading.parameters import as_written, plain_value, stored_value
from kudo_py.packages.loading.schema import OperatorFile, ParameterEntry, ParamsFile, PlanEntry
from kudo_py.tasks.registry import KINDS


def build_operator(file: OperatorFile) -> Operator:
    spec = OperatorSpec(
        description=file.description,
        kudo_version=file.kudo_version,
        kubernetes_version=file.kubernetes_version,
        url=file.url,
        namespace_manifest=file.namespace_manifest,
        maintainers=file.maintainers,
    )
    return Operator(metadata=Metadata(name=file.name), spec=spec)


def build_operator_version(
    file: OperatorFile, params: ParamsFile, templates: dict[str, str], engine: TemplateEngine
) -> OperatorVersion:
    conventions = CONVENTIONS[engine]
    spec = OperatorVersionSpec(
        operator=Reference(name=file.name, kind=Operator.KIND),
        version=file.operator_version,
        app_version=file.app_version,
        usage=file.usage,
        # A KUDO package stays as KUDO would store it.
        template_engine=engine if conventions.stores_guessed_engine else file.template_engine,
        templates=templates,
        imports=file.imports,
        patches=file.patches,
        parameters=tuple(_parameter(entry, engine) for entry in params.parameters),
        validations=tuple(each.replace(ok=plain_value(each.ok)) for each in file.validations),
        tasks=tuple(map(_task, file.tasks)),
        plans={name: _plan(entry, engine) for name, entry in file.plans.items()},
        outputs=tuple(map(_output, file.outputs)),
        health=file.health,
        probes=tuple(map(_probe, file.probes)),
        checks=tuple(map(_check, file.checks)),
        triggers=tuple(map(_trigger, file.triggers)),
        schedules=tuple(each.replace(inputs=plain_value(each.inputs)) for each in file.schedules),
        drift=file.drift,
        prune=file.prune,
        custom_resource=file.custom_resource,
        recovery=file.recovery and file.recovery.replace(after=with_unit(file.recovery.after)),
    )
    name = operator_version_name(file.name, file.app_version, file.operator_version)
    return OperatorVersion(metadata=Metadata(name=name), spec=spec)


def _parameter(entry: ParameterEntry, engine: TemplateEngine) -> Parameter:
    parameter = Parameter(
        name=entry.name,
        display_name=entry.display_name,
        description=entry.description,
        value_type=entry.type,
        required=entry.required,
        immutable=entry.immutable,
        minimum=entry.minimum,
        maximum=entry.maximum,
        pattern=entry.pattern,
        json_schema=plain_value(entry.json_schema),
        merge=entry.merge,
        trigger=entry.trigger,
        secret=entry.secret,
        generate=entry.generate,
        chart_value=entry.chart_value,
    )
    default = stored_value(parameter, entry.default, engine)
    if default is None and CONVENTIONS[engine].values_are_text:
        default = kudo_compat.implied_default(entry)
    enum = tuple(stored_value(parameter, member, engine) for member in entry.enum)
    return parameter.replace(default=default, enum=enum)


def _plan(entry: PlanEntry, engine: TemplateEngine) -> Plan:
    return Plan(
        description=entry.description,
        inputs=tuple(_parameter(each, engine) for each in entry.inputs),
        timeout=with_unit(entry.timeout),
        concurrency=entry.concurrency,
        on_failure=_names(entry.on_failure),
        finally_plan=entry.finally_plan,
        strategy=entry.strategy,
        phases=entry.phases and tuple(map(_phase, entry.phases)),
    )


def _names(written: Any) -> Any:
    """Return a name or a list of names as text, whatever else YAML could read them as."""
    return list(map(as_written, written)) if isinstance(written, list) else as_written(written)


def _phase(phase: Phase) -> Phase:
    return phase.replace(steps=tuple(map(_step, phase.steps)))


def _step(step: Step) -> Step:
    return step.replace(
        when=plain_value(step.when),
        for_each=plain_value(step.for_each),
        args=plain_value(step.args),
        need=plain_value(step.need),
        timeout=with_unit(step.timeout),
        item_timeout=with_unit(step.item_timeout),
    )


def _task(task: Task) -> Task:
    is_cel = declaration_of(task, KINDS).fields.get("value") is FieldType.CEL
    outputs = tuple(
        each.replace(default=stored_value(Parameter(value_type=each.type), each.default, "jinja"))
        for each in task.spec.outputs
    )
    return task.replace(
        spec=task.spec.replace(
            duration=with_unit(task.spec.duration),
            every=with_unit(task.spec.every),
            outputs=outputs,
            value=(as_written if is_cel else plain_value)(task.spec.value),
            default=plain_value(task.spec.default),
            inputs=plain_value(task.spec.inputs),
        )
    )


def _probe(probe: Probe) -> Probe:
    return probe.replace(every=with_unit(probe.every), timeout=with_unit(probe.timeout))


def _check(check: Check) -> Check:
    return check.replace(ok=plain_value(check.ok), for_duration=with_unit(check.for_duration))


def _trigger(trigger: Trigger) -> Trigger:
    return trigger.replace(
        when=plain_value(trigger.when),
        inputs=plain_value(trigger.inputs),
        for_duration=with_unit(trigger.for_duration),
        cooldown=with_unit(trigger.cooldown),
    )


def _output(output: Output) -> Output:
    return output.replace(value=plain_value(output.value), default=plain_value(output.default))
