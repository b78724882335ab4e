"""The objects of one run of a plan, with the context and the metadata of each step."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kudo_py.api.base import Json
from kudo_py.api.instance import Instance
from kudo_py.api.progress import ObjectRef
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


@dataclass(frozen=True)
class Rendering:
    renderer: Renderer
    instance: Instance
    target: Target
    plan: str
    run_number: int = 1
    run_uid: str = ""
    _rendered: dict[tuple[Position, tuple[str, ...]], list[Manifest]] = field(default_factory=dict)

    async def objects(self, position: Position, templates: Sequence[str]) -> list[Manifest]:
        key = position, tuple(templates)
        if templates and key not in self._rendered:
            self._rendered[key] = await self._render(position, templates)
        return self._rendered.get(key, [])

    async def _render(self, position: Position, templates: Sequence[str]) -> list[Manifest]:
        blueprint, metadata = self.target.blueprint, self.instance.metadata
        phase, step = declared_at(blueprint.plans[self.plan], position)
        completed = self.instance.status.completed
        context = Context(
            name=metadata.name,
            namespace=metadata.namespace,
            params=self.target.revision.parameters,
            previous=completed.parameters if completed else None,
            operator_name=blueprint.spec.operator.name,
            operator_version=blueprint.spec.version,
            app_version=blueprint.spec.app_version,
            plan=self.plan,
            phase=phase.name,
            step=step.name,
            run=self.run_number,
        )
        stamp = Stamp(
            instance=metadata.name,
            operator=blueprint.spec.operator.name,
            operator_version=blueprint.spec.version,
            plan=self.plan,
            phase=phase.name,
            step=step.name,
            run=self.run_uid,
        )
        manifests = await self.renderer.render(
            template_set(blueprint), templates, context, tenant=metadata.namespace
        )
        if not blueprint.conventions.lenient:
            _refuse_namesakes(manifests)
        return [Manifest(each.template, stamped(each.body, stamp)) for each in manifests]


def _refuse_namesakes(manifests: list[Manifest]) -> None:
    """The second would silently undo the first."""
    keys = set()
    for manifest in manifests:
        if (ref := ref_of(manifest.body)).key in keys:
            raise RenderError(manifest.template, None, f"the task has {ref} twice. Rename one.")
        keys.add(ref.key)
