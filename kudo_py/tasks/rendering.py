"""The objects of one run of a plan, with the context and the metadata of each step."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.progress import ObjectRef
from kudo_py.engine import pipes
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.progress import Position, declared_at
from kudo_py.engine.stamping import Stamp, stamped
from kudo_py.engine.target import Target
from kudo_py.render import Context, Manifest, Renderer, RenderError, TemplateSet


def template_set(blueprint: Blueprint) -> TemplateSet:
    # The digest is short, so the name keeps one tenant from colliding with another's.
    key = f"{blueprint.namespace}/{blueprint.name}/{blueprint.content}"
    return TemplateSet(key, blueprint.conventions.engine, blueprint.spec.templates)


def ref_of(body: Json) -> ObjectRef:
    name = body["metadata"]["name"]
    return ObjectRef(api_version=body["apiVersion"], kind=body["kind"], name=name)


async def _as_written(manifest: Manifest) -> Manifest:
    return manifest


@dataclass(frozen=True)
class Rendering:
    renderer: Renderer
    instance: Instance
    target: Target
    plan: str
    run_number: int = 1
    run_uid: str = ""
    adapt: Callable[[Manifest], Awaitable[Manifest]] = _as_written
    """Fits an object to the cluster, where there is one."""
    _steps: dict[Position, "StepRendering"] = field(default_factory=dict)

    def at(self, position: Position) -> "StepRendering":
        if position not in self._steps:
            self._steps[position] = StepRendering(self, position)
        return self._steps[position]

    @cached_property
    def pipes(self) -> dict[str, str]:
        return pipes.artifact_names(self.target.blueprint, self.instance.metadata.name, self.plan)


class StepRendering:
    def __init__(self, rendering: Rendering, position: Position) -> None:
        self.target = rendering.target
        self.instance = rendering.instance
        blueprint, metadata = self.target.blueprint, self.instance.metadata
        phase, step = declared_at(blueprint.plans[rendering.plan], position)
        self.stamp = Stamp(
            instance=metadata.name,
            operator=blueprint.spec.operator.name,
            operator_version=blueprint.spec.version,
            plan=rendering.plan,
            phase=phase.name,
            step=step.name,
            run=rendering.run_uid,
        )
        completed = self.instance.status.completed
        self._context = Context(
            name=metadata.name,
            namespace=metadata.namespace,
            params=self.target.revision.parameters,
            previous=completed.parameters if completed else None,
            operator_name=blueprint.spec.operator.name,
            operator_version=blueprint.spec.version,
            app_version=blueprint.spec.app_version,
            plan=rendering.plan,
            phase=phase.name,
            step=step.name,
            run=rendering.run_number,
            pipes=rendering.pipes,
            maps=blueprint.map_parameters,
        )
        self._renderer = rendering.renderer
        self._adapt = rendering.adapt
        self._templates = template_set(blueprint)
        self._rendered: dict[tuple[str, ...], list[Manifest]] = {}

    async def objects(self, templates: Sequence[str]) -> list[Manifest]:
        key = tuple(templates)
        if key not in self._rendered:
            rendered = await self._renderer.render(
                self._templates, key, self._context, tenant=self._context.namespace
            )
            manifests = [await self._adapt(each) for each in rendered]
            if not self.target.blueprint.conventions.lenient:
                _refuse_namesakes(manifests)
            self._rendered[key] = [self.stamped(each.template, each.body) for each in manifests]
        return self._rendered[key]

    async def document(self, template: str) -> Any:
        """For a template that holds something other than whole objects."""
        return await self._renderer.document(
            self._templates, template, self._context, tenant=self._context.namespace
        )

    def stamped(self, template: str, body: Json) -> Manifest:
        return Manifest(template, stamped(body, self.stamp))


def _refuse_namesakes(manifests: list[Manifest]) -> None:
    """The second would silently undo the first."""
    keys = set()
    for manifest in manifests:
        if (ref := ref_of(manifest.body)).key in keys:
            raise RenderError(manifest.template, None, f"the task has {ref} twice. Rename one.")
        keys.add(ref.key)
