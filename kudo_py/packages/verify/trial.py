"""Renders every template with the defaults, in each step that uses it.

A required parameter has no default, so it gets a made-up value. A failure that such a value may
have caused is no proof of a mistake.
"""

import re
from collections.abc import Awaitable
from typing import Any

from kudo_py.api.base import Json, Metadata
from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import Parameter, Phase, Plan, Step, Task, TaskSpec
from kudo_py.api.status import InstanceStatus, Revision
from kudo_py.engine import children, pipes
from kudo_py.engine.blueprint import DEPLOY, Blueprint
from kudo_py.engine.progress import steps_of
from kudo_py.engine.stamping import dig
from kudo_py.engine.target import Target
from kudo_py.engine.values import BadValueError
from kudo_py.errors import listing
from kudo_py.packages.templates import templates_of
from kudo_py.packages.verify.references import MAKES_A_NAMESPACE
from kudo_py.packages.verify.survey import Fault, Survey
from kudo_py.render import Manifest, Renderer, RenderError
from kudo_py.render.uses import ANY
from kudo_py.tasks import check_task
from kudo_py.tasks.foresight import foresee_outputs
from kudo_py.tasks.rendering import Rendering, StepRendering, ref_of
from kudo_py.tasks.table import KINDS

_FIRST_GUESS: Json = {
    "string": "example",
    "integer": 1,
    "number": 1,
    "boolean": True,
    "array": ["example"],
    "map": {"example": "example"},
}
_SECOND_GUESS: Json = {
    "string": "10000000",
    "integer": 3,
    "number": 3,
    "boolean": False,
    "array": [],
    "map": {},
}
_SPARE = "(in no plan)"
_NAMESPACE_KIND = re.compile(r"""kind["']?: *["']?Namespace\b""")
_GIVEN = ("parameter", "optional")


async def faults(survey: Survey, renderer: Renderer) -> list[Fault]:
    blueprint = _with_spare_plan(survey)
    first, second = (_values(survey, guess) for guess in (_FIRST_GUESS, _SECOND_GUESS))
    made_up = first.keys() - _real_values(blueprint).keys()
    trial = _Trial(survey, renderer, blueprint, first)
    failures = again = await trial.failures()
    suspects = {template: _read_by(survey, template, made_up) for template in failures}
    if any(suspects.values()):
        again = await _Trial(survey, renderer, blueprint, second).failures()
    return trial.merges + [
        _doubted(fault, suspects[template])
        if _may_come_from(suspects[template], fault, again[template], survey)
        else fault
        for template, fault in failures.items()
        if template in again
    ]


class _Trial:
    def __init__(
        self, survey: Survey, renderer: Renderer, blueprint: Blueprint, values: Json
    ) -> None:
        self._survey = survey
        self._renderer = renderer
        self._blueprint = blueprint
        self._revision = Revision(
            digest="", namespace="", operator_version="", content="", parameters=values
        )
        self._failures: dict[str, Fault] = {}
        self.merges: list[Fault] = []

    async def failures(self) -> dict[str, Fault]:
        """The first of each template. It may lie in a file that the template includes."""
        blueprint = self._blueprint
        manifest = self._survey.contents.operator.content.namespace_manifest
        for plan in sorted(blueprint.plans, key=lambda name: name != DEPLOY):
            rendering = self._rendering(plan)
            await foresee_outputs(rendering)
            for position, _, step in steps_of(blueprint.plans[plan]):
                here = rendering.at(position)
                for task in filter(None, map(blueprint.tasks.get, step.tasks)):
                    await self._task(task, here)
                if plan == _SPARE and manifest in self._survey.uses:
                    self._note(manifest, plan, await _failure_of(_namespace(manifest, here)))
        return self._failures

    def _rendering(self, plan: str) -> Rendering:
        name = f"{self._blueprint.spec.operator.name}-instance"
        status = InstanceStatus(completed=None if plan == DEPLOY else self._revision)
        instance = Instance(metadata=Metadata(name=name, namespace="default"), status=status)
        target = Target(self._blueprint, self._revision)
        return Rendering(self._renderer, instance, target, plan, adapt=self._note_merges)

    async def _note_merges(self, manifest: Manifest) -> Manifest:
        for merge in manifest.merges:
            problem = f"In {ref_of(manifest.body)}, {merge}"
            self.merges.append(Fault(manifest.template, 0, problem, certain=False))
        return manifest

    async def _task(self, task: Task, step: StepRendering) -> None:
        """Also a Toggle that is off, since its objects are rendered to be deleted."""
        names = [name for name in templates_of(task) if name in self._survey.uses]
        names = [name for name in names if name not in self._failures]
        plan = step.stamp.plan
        if task.kind in (pipes.KIND, children.KIND):
            if names and not any(check_task(task, self._blueprint)):
                self._note(names[0], plan, await _failure_of(KINDS[task.kind].applies(task, step)))
        elif together := await _failure_of(_objects(names, step)):
            for name in names if len(names) > 1 else ():
                self._note(name, plan, await _failure_of(_objects([name], step)))
            if not self._failures.keys() & names:
                self._note(names[0], plan, together)

    def _note(self, template: str, plan: str, error: RenderError | None) -> None:
        if error:
            problem = error.problem.replace(f" (Reached from {template}.)", "")
            problem += "" if plan in (DEPLOY, _SPARE) else f' (In plan "{plan}".)'
            self._failures[template] = Fault(error.template, error.line or 0, problem)


async def _failure_of(rendering: Awaitable[Any]) -> RenderError | None:
    try:
        await rendering
    except RenderError as error:
        return error
    return None


async def _objects(templates: list[str], step: StepRendering) -> None:
    """Also finds the Namespaces that reading misses, such as those in a List."""
    blueprint = step.target.blueprint
    for manifest in await step.objects(templates):
        if blueprint.conventions.engine == "go" and _is_namespace(manifest.body):
            text = blueprint.spec.templates[manifest.template]
            found = _NAMESPACE_KIND.search(text)
            line = text.count("\n", 0, found.start()) + 1 if found else None
            raise RenderError(manifest.template, line, MAKES_A_NAMESPACE)


def _is_namespace(body: Any) -> bool:
    return (dig(body, ("apiVersion",)), dig(body, ("kind",))) == ("v1", "Namespace")


async def _namespace(template: str, step: StepRendering) -> None:
    if not _is_namespace(await step.document(template)):
        problem = "a `namespaceManifest` must be exactly one Namespace, with apiVersion v1."
        raise RenderError(template, None, problem)


def _with_spare_plan(survey: Survey) -> Blueprint:
    """One more plan runs the tasks and templates that no other does, and sees every pipe."""
    version, blueprint = survey.contents.version, survey.contents.blueprint
    steps = (step for plan in blueprint.plans.values() for _, _, step in steps_of(plan))
    in_steps = {name for step in steps for name in step.tasks}
    # An unused Jinja file may be a partial, which cannot be rendered alone.
    strays = sorted(survey.uses.keys() - survey.used) if blueprint.conventions.lenient else []
    spare = Task(name=_SPARE, kind="Apply", spec=TaskSpec(resources=tuple(strays)))
    tasks = (*version.spec.tasks, spare)
    names = tuple(task.name for task in tasks if task.name not in in_steps or task.spec.pipe)
    plan = Plan(phases=(Phase(name="main", steps=(Step(name="main", tasks=names),)),))
    spec = version.spec.but(tasks=tasks, plans=blueprint.plans | {_SPARE: plan})
    return Blueprint(
        version.but(spec=spec).manifest(), engine_is_guessed=blueprint.engine_is_guessed
    )


def _real_values(blueprint: Blueprint) -> Json:
    """What an Instance that gives no value gets."""
    return {
        name: value
        for name, value in blueprint.defaults.items()
        if blueprint.parameters[name].default is not None or not blueprint.parameters[name].required
    }


def _values(survey: Survey, guess: Json) -> Json:
    """With the undeclared ones too, which are reported already and must not hide other faults."""
    blueprint = survey.contents.blueprint
    names = {use.name for uses in survey.uses.values() for use in uses if use.kind == "parameter"}
    return {
        **dict.fromkeys(sorted(names - {ANY}), guess["string"]),
        **{name: _made_up(each, blueprint, guess) for name, each in blueprint.parameters.items()},
        **_real_values(blueprint),
    }


def _made_up(parameter: Parameter, blueprint: Blueprint, guess: Json) -> Any:
    value = guess.get(parameter.value_type, guess["string"])
    try:
        return blueprint.value(parameter, parameter.enum[0] if parameter.enum else value)
    except BadValueError:
        return value


def _read_by(survey: Survey, template: str, parameters: set[str]) -> set[str]:
    uses = (use for name in survey.reached_from([template]) for use in survey.uses.get(name, ()))
    read = {use.name for use in uses if use.kind in _GIVEN}
    return parameters if ANY in read else parameters & read


def _may_come_from(made_up: set[str], fault: Fault, second_fault: Fault, survey: Survey) -> bool:
    """Other values gave another fault, or the line reads one of them, or it is a guard."""
    on_its_line = [use for use in survey.uses.get(fault.template, ()) if use.line == fault.line]
    return bool(made_up) and (
        fault != second_fault
        or any(use.kind in _GIVEN and use.name in made_up for use in on_its_line)
        or any(use.kind == "fail" for use in on_its_line)
    )


def _doubted(fault: Fault, made_up: set[str]) -> Fault:
    names = listing(f'"{name}"' for name in sorted(made_up))
    note = f"(With a made-up value for {names}. Try a real one with `kudo package render -p`.)"
    return fault._replace(problem=f"{fault.problem} {note}", certain=False)
