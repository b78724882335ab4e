"""The objects of one run of a plan, with the context and the metadata of each step."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.inventory import Origin
from kudo_py.api.progress import ObjectRef
from kudo_py.api.status import Revision, Run
from kudo_py.engine import inline, pipes, steps
from kudo_py.engine.blueprint import DEPLOY, Blueprint
from kudo_py.engine.canonical import canonical
from kudo_py.engine.duplicates import LostName, Merge, names_a_port, with_port_numbers
from kudo_py.engine.inputs import resolve_inputs
from kudo_py.engine.progress import Position, declared_at
from kudo_py.engine.run_ids import run_id
from kudo_py.engine.sealing import is_sealed
from kudo_py.engine.stamping import Stamp, stamped
from kudo_py.engine.target import Target
from kudo_py.engine.text_values import as_declared
from kudo_py.render import Context, Manifest, Renderer, RenderError, TemplateSet
from kudo_py.render.helm import CHART
from kudo_py.tasks.charting import Chart, Keeper, afresh, order_for
from kudo_py.tasks.patching import Patcher


def template_set(blueprint: Blueprint) -> TemplateSet:
    # The digest is short, so the name keeps one tenant from colliding with another's.
    key = f"{blueprint.namespace}/{blueprint.name}/{blueprint.content}"
    engine = blueprint.conventions.engine
    jinja = blueprint.spec.jinja_templates
    return TemplateSet(key, engine, blueprint.templates, blueprint.engine_is_guessed, jinja)


def ref_of(body: Json) -> ObjectRef:
    name = body["metadata"]["name"]
    return ObjectRef(api_version=body["apiVersion"], kind=body["kind"], name=name)


async def as_written(manifest: Manifest) -> Manifest:
    return manifest


@dataclass(frozen=True)
class Occasion:
    """What templates know of the run."""

    number: int
    uid: str
    inputs: Json
    previous: Revision | None
    started_at: str = ""

    @classmethod
    def of(cls, run: Run, previous: Revision | None) -> Self:
        return cls(run.number, run.uid, run.inputs, previous, run.started_at)

    @classmethod
    def imagined(cls, instance: Instance, target: Target, plan: str) -> Self:
        """The Instance's next run, with the default of each input."""
        status = instance.status
        inputs, _ = resolve_inputs(target.blueprint, plan, {})
        return cls(status.run.number + 1 if status.run else 1, "", inputs, status.completed)


class Rendering:
    def __init__(
        self,
        renderer: Renderer,
        instance: Instance,
        target: Target,
        plan: str,
        occasion: Occasion | None = None,
        *,
        outputs: Callable[[], Json] | None = None,
        adapt: Callable[[Manifest], Awaitable[Manifest]] = as_written,
        keeper: Keeper = afresh,
    ) -> None:
        """`outputs` may change as the run goes on. `adapt` fits an object to the cluster."""
        self.renderer = renderer
        self.instance = instance
        self.target = target
        self.plan = plan
        self.occasion = occasion or Occasion.imagined(instance, target, plan)
        self.adapt = adapt
        self._keeper = keeper
        self.pipes = pipes.artifact_names(target.blueprint, instance.metadata.name, plan)
        self._outputs = outputs or (lambda: instance.status.outputs)
        self._steps: dict[tuple[Position, str], StepRendering] = {}

    def at(self, position: Position, item: Any = None) -> "StepRendering":
        outputs = self._outputs()
        key = position, canonical([item, outputs]) if outputs or item is not None else ""
        if key not in self._steps:
            self._steps[key] = StepRendering(self, position, item, outputs)
        return self._steps[key]

    async def turns(self, position: Position) -> list["StepRendering"]:
        """One for each item of the step's `forEach`, or just one. `when` is not asked."""
        items = await self.at(position).items()
        return [self.at(position, item) for item in ([None] if items is None else items)]

    async def filled_in(self, path: inline.Path, written: Any) -> Any:
        """A value of the spec that belongs to no step, with the Jinja in it worked out."""
        blueprint, metadata = self.target.blueprint, self.instance.metadata
        installed = (
            pipes.artifact_names(blueprint, metadata.name, DEPLOY)
            if DEPLOY in blueprint.plans
            else {}
        )
        context = replace(self.context(self._outputs()), pipes=installed | self.pipes)
        paths = [each.path for each in inline.texts_in(written, path)]
        values = await self.renderer.evaluate(
            template_set(blueprint),
            list(map(inline.name_of, paths)),
            context,
            tenant=metadata.namespace,
        )
        by_path = dict(zip(paths, values, strict=True))
        return inline.with_texts(written, lambda at, _: by_path[at], path)

    def context(self, outputs: Json, phase: str = "", step: str = "", item: Any = None) -> Context:
        blueprint, metadata, occasion = self.target.blueprint, self.instance.metadata, self.occasion
        return Context(
            name=metadata.name,
            namespace=metadata.namespace,
            params=self.target.revision.parameters,
            previous=_previous(occasion.previous, self.target.revision),
            operator_name=blueprint.spec.operator.name,
            base_name=blueprint.spec.base_name,
            operator_version=blueprint.spec.version,
            app_version=blueprint.spec.app_version,
            plan=self.plan,
            phase=phase,
            step=step,
            run=occasion.number,
            run_id=run_id(occasion.started_at, occasion.number, occasion.uid),
            pipes=self.pipes,
            maps=blueprint.map_parameters,
            inputs=occasion.inputs,
            outputs=outputs,
            item=item,
            typed=self._typed,
        )

    @cached_property
    def chart(self) -> Chart:
        occasion, metadata = self.occasion, self.instance.metadata
        run = occasion.number, occasion.uid
        order = order_for(self.renderer, metadata, self.target, self.plan, run, occasion.previous)
        return Chart(order, self._keeper)

    @cached_property
    def _typed(self) -> Json:
        blueprint, revision = self.target.blueprint, self.target.revision
        spec, plan = blueprint.spec, blueprint.plans.get(self.plan)
        is_wanted = spec.jinja_templates or any(name.endswith(".star") for name in spec.templates)
        if not (is_wanted and blueprint.conventions.values_are_text):
            return {}
        previous = _previous(self.occasion.previous, revision)
        return {
            "params": as_declared(spec.parameters, revision.parameters),
            "previous": previous and as_declared(spec.parameters, previous),
            "inputs": as_declared(plan.inputs if plan else (), self.occasion.inputs),
        }


class StepRendering:
    def __init__(self, rendering: Rendering, position: Position, item: Any, outputs: Json) -> None:
        self.target = rendering.target
        self.instance = rendering.instance
        blueprint, metadata = self.target.blueprint, self.instance.metadata
        occasion = rendering.occasion
        phase, self.declared = declared_at(blueprint.plans[rendering.plan], position)
        self.origin = Origin(
            run=occasion.number, phase=position.phase, step=position.step, item=item
        )
        self.stamp = Stamp(
            instance=metadata.name,
            operator=blueprint.spec.operator.name,
            operator_version=blueprint.spec.version,
            plan=rendering.plan,
            phase=phase.name,
            step=self.declared.name,
            run=occasion.uid,
        )
        self._full_context = rendering.context(outputs, phase.name, self.declared.name, item)
        self._path = inline.step_path(rendering.plan, *position)
        self._whole = rendering
        self._renderer = rendering.renderer
        self._adapt = rendering.adapt
        self._templates = template_set(blueprint)
        self._rendered: dict[tuple[str, ...], list[Manifest]] = {}
        self.patcher = Patcher(blueprint.spec.patches)

    @property
    def _context(self) -> Context:
        self._require_secrets()
        return self._full_context

    def _require_secrets(self) -> None:
        context = self._full_context
        for name, value in (*context.params.items(), *context.inputs.items()):
            if is_sealed(value):
                problem = f'the secret value that "{name}" had for this run is no longer kept.'
                raise RenderError(inline.name_of(self._path), None, f"{problem} Run a plan anew.")

    async def is_wanted(self) -> bool:
        condition = await self._field("when", self.declared.when)
        return self.declared.when is None or steps.holds(condition)

    async def items(self) -> list[Any] | None:
        if self.declared.for_each is None:
            return None
        items: list[Any] | None = await self._field("forEach", self.declared.for_each)
        items = [] if items is None else items  # A list parameter that is not set.
        if problem := steps.why_not_items(items):
            raise RenderError(inline.name_of((*self._path, "forEach")), None, problem)
        return items

    async def evaluate(self, paths: Sequence[inline.Path], *, as_text: bool = False) -> list[Any]:
        """The Jinja in these fields of the spec."""
        names, tenant = list(map(inline.name_of, paths)), self._context.namespace
        return await self._renderer.evaluate(
            self._templates, names, self._context, as_text=as_text, tenant=tenant
        )

    @property
    def variables(self) -> Json:
        """What a condition knows besides its object."""
        names = ("params", "inputs", "outputs", "item")
        return {name: getattr(self._context, name) for name in names}

    async def ask(self, path: inline.Path, body: Json) -> bool | str:
        """Whether the CEL in this field holds of an object, or why that cannot be told yet."""
        variables, tenant = {"self": body, **self.variables}, self._context.namespace
        if (name := inline.name_of(path)) in self._templates.jinja:
            variables |= {
                key: each for key, each in self._context.typed.items() if key in variables
            }
        return await self._renderer.ask(self._templates, name, variables, tenant=tenant)

    async def objects(self, templates: Sequence[str]) -> list[Manifest]:
        key = tuple(templates)
        if key not in self._rendered:
            rendered = await self._renderer.render(
                self._templates, key, self._context, tenant=self._context.namespace
            )
            self._rendered[key] = await self.finished(rendered)
        return self._rendered[key]

    async def unwanted(self, templates: Sequence[str]) -> list[Manifest]:
        """Objects to delete. They may be little more than names, which no patch would fit."""
        tenant = self._context.namespace
        rendered = await self._renderer.render(
            self._templates, templates, self._context, tenant=tenant
        )
        return await self.finished(rendered, patch=False)

    async def chart(self, part: str) -> list[Manifest]:
        if (key := (CHART, part)) not in self._rendered:
            self._require_secrets()
            self._rendered[key] = await self.finished(await self._whole.chart.part(part))
        return self._rendered[key]

    async def finished(self, rendered: list[Manifest], *, patch: bool = True) -> list[Manifest]:
        """Patched, fit to be applied, and stamped."""
        if self.target.blueprint.conventions.lenient:
            rendered = await self._without_duplicates(rendered)
        if patch:
            rendered = await self.patcher.applied(rendered, self)
        manifests = [await self._adapt(each) for each in rendered]
        if not self.target.blueprint.conventions.lenient:
            _refuse_namesakes(manifests)
        return [self.stamped(each.template, each.body) for each in manifests]

    async def document(self, template: str) -> Any:
        """For a template that holds something other than whole objects."""
        return await self._renderer.document(
            self._templates, template, self._context, tenant=self._context.namespace
        )

    def stamped(self, template: str, body: Json) -> Manifest:
        return Manifest(template, stamped(body, self.stamp))

    async def _without_duplicates(self, manifests: list[Manifest]) -> list[Manifest]:
        merges = [Merge(each.body) for each in manifests]
        lost = [name for merge in merges for name in merge.lost_names]
        if any(names_a_port(each.body) for each in manifests):
            lost += await self._names_lost_outside({each.template for each in manifests})
        return [
            replace(manifest, body=with_port_numbers(merge.body, lost), merges=merge.notes)
            for manifest, merge in zip(manifests, merges, strict=True)
        ]

    async def _names_lost_outside(self, templates: set[str]) -> list[LostName]:
        """A Service and its pods are often in different tasks."""
        lost: list[LostName] = []
        for name, text in self.target.blueprint.spec.templates.items():
            if name not in templates and "containerPort" in text:
                with suppress(RenderError):  # Its own task will report that.
                    others = await self._renderer.render(
                        self._templates, [name], self._context, tenant=self._context.namespace
                    )
                    lost += (each for other in others for each in Merge(other.body).lost_names)
        return lost

    async def _field(self, name: str, written: Any) -> Any:
        if not isinstance(written, str):
            return written
        (value,) = await self.evaluate([(*self._path, name)])
        return value


def _previous(previous: Revision | None, present: Revision) -> Json | None:
    """A secret value that is lost counts as unchanged, or no plan could ever run again."""
    if previous is None:
        return None
    values = previous.parameters
    lost = (name for name in previous.secret if is_sealed(values.get(name)))
    return values | {name: present.parameters.get(name) for name in lost}


def _refuse_namesakes(manifests: list[Manifest]) -> None:
    """The second would silently undo the first."""
    keys = set()
    for manifest in manifests:
        if (ref := ref_of(manifest.body)).key in keys:
            raise RenderError(manifest.template, None, f"the task has {ref} twice. Rename one.")
        keys.add(ref.key)
